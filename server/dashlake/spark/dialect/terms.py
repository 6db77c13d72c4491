"""A translated expression with its type, and how constants are written."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from dashlake.spark.dialect.types import Node, Type, type_of
from dashlake.spark.failures import Refused

DAY = 86_400_000_000  # in microseconds
_LONG_LIST = 32
_INFINITE = {"date": 2**31 - 1, "stamp": 2**63 - 1, "nanos": 2**63 - 1}


@dataclass(frozen=True)
class SparkTerm:
    sql: str  # needs no parentheses around it
    type: Type
    constant: bool = False
    # Of a constant: a number, a string, (months, days, microseconds), a tuple of terms, or None for NULL.
    value: Any = None

    def __str__(self) -> str:
        return self.sql


def typed(sql: str, result: Type) -> SparkTerm:
    return SparkTerm(
        f"({sql})" if result.id in ("BOOLEAN", "NULL") else f"CAST({sql} AS {result.spark})", result
    )


def text(value: str) -> str:
    """A string literal. Spark would replace `${…}` in it with a setting or an environment variable."""
    return "'" + re.sub(r"[\x00-\x1f'\\$]", lambda found: f"\\u{ord(found[0]):04x}", value) + "'"


def fail(message: str) -> str:
    return f"raise_error({text(message)})"


def constant(node: Node) -> SparkTerm:
    kind = type_of(node["type"])
    if node["is_null"]:
        return SparkTerm(typed("NULL", kind).sql, kind, True)
    value = node["value"]
    if kind.family in _INFINITE and abs(value) >= _INFINITE[kind.family]:
        raise Refused(f"An infinite {kind.id}")
    match kind.family:
        case "bool":
            sql = str(value).upper()
        case "int" | "time" | "nanos":
            sql = f"{value}L"
        case "wide" | "decimal":
            unscaled = (value["upper"] << 64) + value["lower"] if isinstance(value, dict) else value
            if abs(unscaled) >= 10**38:
                raise Refused("An integer of 39 digits")
            value = Decimal(f"{unscaled}e-{kind.scale}")
            sql = f"'{value:f}'"
        case "float" | "double":
            sql = f"'{value!r}'"
        case "text" | "json":
            return SparkTerm(text(value), kind, True, value)
        case "blob":
            octets = re.sub(r"\\x(..)", lambda found: chr(int(found[1], 16)), value).encode("latin-1")
            sql = f"X'{octets.hex()}'"
        case "date":
            sql = f"date_from_unix_date({value})"
        case "stamp":
            sql = f"timestamp_micros({value}L)"
        case "interval":
            value = (value["months"], value["days"], value["micros"])
            sql = "struct({}, {}, {}L)".format(*value)
        case "list" if kind.item.family == "int" and _is_long(value["children"]):
            return _long_list(kind, tuple(child["value"] for child in value["children"]))
        case "list" | "struct":
            value = tuple(constant(child) for child in value["children"])
            sql = f"{'array' if kind.id == 'LIST' else 'struct'}({', '.join(map(str, value))})"
        case _:
            raise Refused(f"A constant of type {kind.id}")
    return SparkTerm(typed(sql, kind).sql, kind, True, value)


def _is_long(items: list[Node]) -> bool:
    return len(items) > _LONG_LIST and not any(item["is_null"] for item in items)


@lru_cache(maxsize=32)
def _long_list(kind: Type, numbers: tuple[int, ...]) -> SparkTerm:
    """A zone's offsets are such a list, and one formula may have them hundreds of times.

    It is written as text, because Spark's planner would copy a node for each number, again and again.
    """
    items = tuple(
        SparkTerm(typed(f"{number}L", kind.item).sql, kind.item, True, number) for number in numbers
    )
    return SparkTerm(typed(f"split('{','.join(map(str, numbers))}', ',')", kind).sql, kind, True, items)


def comparable(term: SparkTerm) -> str:
    """SQL that Spark compares and sorts as DuckDB does the term."""
    if term.type.nested:
        raise Refused(f"Comparing or sorting values of type {term.type.id}")
    if term.type.id == "INTERVAL":
        # DuckDB carries towards zero and then compares field by field, so signs may stay mixed.
        days = f"({term}.days + {term}.micros div {DAY}L)"
        fields = f"'m', {term}.months + {days} div 30, 'd', {days} % 30, 'u', {term}.micros % {DAY}L"
        return f"IF({term} IS NULL, NULL, named_struct({fields}))"
    return term.sql


def groupable(term: SparkTerm) -> str:
    """The term, if Spark finds the same values of it equal as DuckDB does."""
    if term.type.id in ("INTERVAL", "MAP"):
        raise Refused(f"Grouping by values of type {term.type.id}")
    return term.sql


@dataclass(frozen=True)
class Order:
    term: SparkTerm
    descending: bool
    nulls_first: bool

    @property
    def direction(self) -> str:
        return f"{'DESC' if self.descending else 'ASC'} NULLS {'FIRST' if self.nulls_first else 'LAST'}"

    def __str__(self) -> str:
        return f"{comparable(self.term)} {self.direction}"
