"""Compares an Arrow result with DuckDB's own."""

import math

import pyarrow as pa


def plain_values(column):
    """Python values, with nanoseconds as numbers because `datetime` has no room for them."""
    return (column.cast(pa.int64()) if column.type == pa.timestamp("ns") else column).to_pylist()


def same_value(actual, expected, tolerance=0.0):
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(
            same_value(a, b, tolerance) for a, b in zip(actual, expected, strict=True)
        )
    if isinstance(actual, float) and isinstance(expected, float):
        return math.isclose(actual, expected, rel_tol=tolerance) or (
            math.isnan(actual) and math.isnan(expected)
        )
    return actual == expected


def assert_same_table(actual, expected, *, ordered=True, tolerance=1e-9):
    assert [(field.name, field.type) for field in actual.schema] == [
        (field.name, field.type) for field in expected.schema
    ]
    assert actual.num_rows == expected.num_rows
    if ordered and actual.equals(expected):
        return
    ours, theirs = (
        [list(row) for row in zip(*map(plain_values, table.columns), strict=True)]
        for table in (actual, expected)
    )
    if not ordered:
        ours, theirs = (sorted(rows, key=_rounded) for rows in (ours, theirs))
    assert [(a, b) for a, b in zip(ours, theirs, strict=True) if not same_value(a, b, tolerance)][:3] == []


def _rounded(row):
    return [f"{value + 0.0:.6g}" if isinstance(value, float) else repr(value) for value in row]
