"""From a path to lines and tables: archives, CSV and Parquet."""
