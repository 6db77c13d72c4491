"""The core's ports on native DuckDB and pyarrow."""
