"""The parser of R's serialization format."""
