"""From a path or an address to lines and tables: archives, downloads, CSV and Parquet."""
