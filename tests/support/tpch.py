"""TPC-H data, its 22 queries, and 18 queries on `lineitem` that are heavy on aggregates and windows."""

import re
from pathlib import Path

import duckdb

from tests.benchmarks.datasets import tpch as tpch_folder

TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
CASES = Path(__file__).parents[1] / "cases" / "tpch"


def _queries(name):
    _, *parts = re.split(r"^-- (\w+)\n", (CASES / name).read_text(), flags=re.MULTILINE)
    return {label: sql.strip().rstrip(";") for label, sql in zip(parts[::2], parts[1::2], strict=True)}


TPCH_QUERIES = _queries("tpch.sql")  # q1 to q22
AGGREGATE_QUERIES = _queries("aggregates.sql")  # a1 to a18


def tpch_database(scale_factor=0.01):
    """Native DuckDB on the raw rows, for the expected answers."""
    connection = duckdb.connect()
    for table in TABLES:
        connection.read_parquet(str(tpch_folder(scale_factor) / f"{table}.parquet")).create(table)
    return connection


def tpch_script(scale_factor=0.01, options="publish = 'rows', columns = '*'"):
    """The statements that load each table from Spark."""
    folder = tpch_folder(scale_factor)
    return "".join(
        f"IMPORT {table}_source FROM SPARK (path = '{folder / table}.parquet');\n"
        f"LOAD {table} FROM {table}_source ({options});\n"
        for table in TABLES
    )
