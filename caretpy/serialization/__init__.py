"""Tagged encoding, archives and checksums. Nothing stored depends on a name in the code."""
