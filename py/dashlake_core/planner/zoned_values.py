"""Which expressions of a statement are zoned timestamps, told before DuckDB has typed it."""

from collections.abc import Mapping

from sqlglot import exp

from dashlake_core.errors import DashlakeError
from dashlake_core.language.sql import call_name
from dashlake_core.language.values import ZONED, is_timestamp
from dashlake_core.planner import trees
from dashlake_core.protocol import Column

# These give a value of the type of their first argument.
_PASSING = frozenset({
    "nullif", "min", "max", "any_value", "arbitrary", "first", "last", "lag", "lead", "first_value",
    "last_value", "nth_value", "arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by", "avg", "mean",
    "median", "mode", "quantile", "quantile_disc", "quantile_cont", "approx_quantile",
})  # fmt: skip


class ZonedValues:
    def __init__(self, tables: Mapping[str, list[Column]], is_utc: bool) -> None:
        self.tables = tables
        self.is_utc = is_utc
        self.aliases: dict[str, bool] = {}

    def define(self, item: exp.Alias) -> None:
        self.aliases[item.alias.lower()] = self.is_zoned(item.this)

    def is_zoned(self, node: exp.Expr) -> bool:
        node = trees.bare(node)
        if isinstance(node, exp.Column):
            return self._column_is_zoned(node)
        if isinstance(node, exp.Window | exp.Filter | exp.IgnoreNulls | exp.Order | exp.Alias | exp.Subquery):
            return node.this is not None and self.is_zoned(node.this)
        if isinstance(node, exp.Select):
            return (
                node.arg_key == "this" and len(node.expressions) == 1 and self.is_zoned(node.expressions[0])
            )
        if call_name(node) in _PASSING:
            return bool(node.expressions) and self.is_zoned(node.expressions[0])
        return makes_zoned(node) or any(map(self.is_zoned, trees.alternatives(node)))

    def is_local(self, node: exp.Expr) -> bool:
        """It is known to be text, a date or a timestamp without a zone."""
        node = trees.bare(node)
        if isinstance(node, exp.Cast):
            return node.to.is_type("date", "timestamp", "timestampntz")
        if isinstance(node, exp.Column):
            types = set() if self._column_is_zoned(node) else self._types_of(node)
        else:
            types = {node.meta.get("type") or ""} - {ZONED}
        return node.is_string or any(each == "DATE" or is_timestamp(each) for each in types)

    def _types_of(self, node: exp.Column) -> set[str]:
        name, owner = node.name.lower(), node.table.lower()
        tables = [self.tables[owner]] if owner in self.tables else list(self.tables.values())
        return {each["type"] for columns in tables for each in columns if each["name"].lower() == name}

    def _column_is_zoned(self, node: exp.Column) -> bool:
        name, owner = node.name.lower(), node.table.lower()
        meanings = {each == ZONED for each in self._types_of(node)}
        select = node.parent_select
        reads_subquery = select is not None and any(
            each.alias_or_name.lower() not in self.tables for each in trees.sources(select)
        )
        if owner not in self.tables and name in self.aliases and (reads_subquery or not meanings):
            return self.aliases[name]
        if len(meanings) > 1 and not self.is_utc:
            raise DashlakeError(
                f'"{node.name}" has a time zone in one table and none in another',
                hint="Write the table's name before it.",
            )
        return True in meanings


def makes_zoned(node: exp.Expr) -> bool:
    """It is zoned whatever its operands are."""
    if isinstance(node, exp.Cast):
        return node.to.is_type("timestamptz")
    if call_name(node) in ("strptime", "try_strptime"):
        return any(each.is_string and "%z" in each.name for each in node.expressions[1:])
    return call_name(node) == "to_timestamp" or (
        isinstance(node, exp.Placeholder) and node.meta.get("type") == ZONED
    )


def has_offset(node: exp.Expr) -> bool:
    """Text such as '2024-03-01 10:00+02', which names its own zone."""
    text = node.name.strip() if node.is_string else ""
    return len(text) > 11 and (
        text[-1] in "Zz" or text.upper().endswith("UTC") or "+" in text[11:] or "-" in text[11:]
    )
