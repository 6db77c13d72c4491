"""Share a large extract's rows among tasks, in the same way each time.

`repartitionByRange` samples at random, so equal data would give other files. Here the sample is the rows with
the least hashes, and the boundaries are the splits of a search tree, written out as one Spark expression.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

_SAMPLE_PER_BUCKET = 64
_MOST_KEYS = 3
# Forms in the same order whose values pass through Python unchanged.
_COMPARABLE = {
    "date": "unix_date({})",
    "timestamp": "unix_micros({})",
    "timestamp_ntz": "unix_micros(CAST({} AS TIMESTAMP))",
    "boolean": "CAST({} AS INT)",
    **dict.fromkeys(("byte", "short", "integer", "long", "float", "double"), "{}"),
    **dict.fromkeys(("decimal", "string", "binary"), "{}"),
}

Key = tuple[tuple[int, Any], ...]


def sortable(frame: DataFrame, name: str) -> str:
    """Spark can neither order nor hash a map or a variant, but it can their text."""
    spelt = frame.schema[name].dataType.simpleString()
    return f"to_json({name})" if "map<" in spelt or "variant" in spelt else name


def bucket_expression(frame: DataFrame, order: Sequence[str], clustered: int, count: int) -> str:
    """Spark SQL for a number below `count`. Column names must need no quotes.

    The numbers rise with `order`; or, if its first `clustered` columns are filtered independently, each
    number is a box in their space.
    """
    keys = []
    for name in order[: clustered or _MOST_KEYS]:
        if (form := _COMPARABLE.get(frame.schema[name].dataType.typeName())) is None:
            break
        keys.append(form.format(name))
    if not keys:
        return "0"
    hashed = sf.expr(f"xxhash64({', '.join(sortable(frame, name) for name in frame.columns)})")
    rows = frame.orderBy(hashed).limit(count * _SAMPLE_PER_BUCKET).selectExpr(*keys).collect()
    return split_tree([tuple(row) for row in rows], keys, bool(clustered), range(count))


def split_tree(rows: Sequence[Sequence[Any]], keys: Sequence[str], clustered: bool, numbers: range) -> str:
    """Nested IFs that halve the sample until each leaf has one of the numbers."""
    places = range(len(keys))
    return _split(rows, keys, [[place] for place in places] if clustered else [list(places)], numbers)


def _split(rows: Sequence[Sequence[Any]], keys: Sequence[str], axes: list[list[int]], numbers: range) -> str:
    half = len(numbers) // 2
    for turn, axis in enumerate(axes if half and rows else []):
        rows = sorted(rows, key=lambda row: _key(row, axis))
        values = [_key(row, axis) for row in rows]
        pivot = values[len(rows) * half // len(numbers)]
        cut = bisect_left(values, pivot) or bisect_right(values, pivot)
        if cut == len(rows):
            continue
        needed = 1 + next(at for at in range(len(axis)) if values[cut - 1][at] != values[cut][at])
        test = _before([(keys[place], rows[cut][place]) for place in axis[:needed]])
        share = min(max(round(len(numbers) * cut / len(rows)), 1), len(numbers) - 1)
        following = axes[turn + 1 :] + axes[: turn + 1]
        left = _split(rows[:cut], keys, following, numbers[:share])
        return f"IF({test}, {left}, {_split(rows[cut:], keys, following, numbers[share:])})"
    return str(numbers[0])


def _key(row: Sequence[Any], axis: Sequence[int]) -> Key:
    return tuple(_rank(row[place]) for place in axis)


def _rank(value: Any) -> tuple[int, Any]:
    """NaN after every number, and NULL last, as both engines sort."""
    if value is None:
        return 2, 0
    return (1, 0) if isinstance(value, float) and math.isnan(value) else (0, value)


def _before(bound: Sequence[tuple[str, Any]]) -> str:
    """True for the rows that sort before this one. For a NULL key it is NULL, which IF takes as false."""
    (key, value), *rest = bound
    less = f"{key} IS NOT NULL" if value is None else f"{key} < {_literal(value)}"
    return f"({less} OR {key} <=> {_literal(value)} AND {_before(rest)})" if rest else less


def _literal(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"CAST('{'NaN' if math.isnan(value) else value}' AS DOUBLE)"
    if isinstance(value, Decimal):
        return f"{value:f}BD"
    if isinstance(value, str):
        return f"CAST(X'{value.encode().hex()}' AS STRING)"
    return f"X'{value.hex()}'" if isinstance(value, bytes | bytearray) else f"{value}L"
