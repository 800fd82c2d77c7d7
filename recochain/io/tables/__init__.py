"""CSV and Parquet files, whose columns are read as leaves."""
