"""Spark as a source of DuckDB's answers."""
