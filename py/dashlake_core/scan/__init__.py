"""Reads the least of a Parquet table that a query needs."""
