"""Reading delimited text, Excel and Parquet files."""
