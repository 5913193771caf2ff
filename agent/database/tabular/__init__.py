"""CSV, Excel and Parquet files, as people save them, copied into a DuckDB file."""
