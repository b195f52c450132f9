"""R's own behaviour, each rule once: generator, sums, collation, number formats and RDS files."""
