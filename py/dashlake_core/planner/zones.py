"""Zoned timestamps without ICU, which the browser's DuckDB lacks.

    hour(at)                 -> hour(<at as a wall-clock TIMESTAMP in the script's zone>)
    date_trunc('day', at)    -> <that of the wall clock, as a moment again>

A wall-clock time that a clock change skips counts with the offset before it, and one that it repeats with
the offset after it, as in DuckDB.
"""

import bisect
import datetime
import itertools
from collections.abc import Callable, Mapping

from sqlglot import exp

from dashlake_core.aggregates.calendar import DAY_OR_COARSER
from dashlake_core.catalog import Zone
from dashlake_core.errors import DashlakeError, NotPublished
from dashlake_core.language.sql import call_name, cast
from dashlake_core.language.values import ZONED
from dashlake_core.planner import trees
from dashlake_core.protocol import Column

_WALL_CLOCK = DAY_OR_COARSER | {
    "hour", "minute", "second", "millisecond", "microsecond", "date", "date_part", "datepart", "strftime",
    "date_diff", "datediff", "date_sub", "datesub", "age",
}  # fmt: skip
_ROUNDING = ("date_trunc", "datetrunc", "time_bucket")
_PASSING = (
    "coalesce",
    "ifnull",
    "nullif",
    "min",
    "max",
    "least",
    "greatest",
    "any_value",
    "first",
    "last",
    "lag",
    "lead",
    "first_value",
    "last_value",
    "arg_min",
    "arg_max",
    "median",
    "mode",
    "quantile_disc",
    "quantile_cont",
)
_CLOCK_UNITS = ("hour", "minute", "second", "millisecond", "microsecond")
_COMPARISONS = (
    exp.EQ,
    exp.NEQ,
    exp.GT,
    exp.GTE,
    exp.LT,
    exp.LTE,
    exp.Between,
    exp.In,
    exp.NullSafeEQ,
    exp.NullSafeNEQ,
)


def lower_zones(tree: exp.Expr, tables: Mapping[str, list[Column]], name: str, zone: Zone | None) -> exp.Expr:
    """Changes one statement's own SQL in place. `tables` has what it reads, by the names that it uses."""
    zones = _Zones(tables, name, zone)
    in_tables = any(each["type"] == ZONED for columns in tables.values() for each in columns)
    makers = trees.find(tree, exp.Cast, exp.Anonymous, exp.Placeholder, exp.AtTimeZone)
    return zones.lower(tree) if in_tables or any(map(_makes_zoned, makers)) else tree


def _makes_zoned(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type("timestamptz")
    return (
        isinstance(node, exp.AtTimeZone)
        or call_name(node) == "to_timestamp"
        or node.meta.get("type") == ZONED
    )


class _Zones:
    def __init__(self, tables: Mapping[str, list[Column]], name: str, zone: Zone | None) -> None:
        self.tables = tables
        self.name = name
        self.zone = zone
        self.is_utc = name.upper() in ("UTC", "ETC/UTC", "GMT")
        self.aliases: dict[str, bool] = {}

    def lower(self, node: exp.Expr) -> exp.Expr:
        if node.meta.get("origin") and isinstance(node, exp.Subquery):
            return node  # a view, which has been lowered as its own statement
        # Sources come first, since they define the names that the rest uses.
        for child in sorted(
            node.iter_expressions(), key=lambda each: each.arg_key not in ("with_", "from_", "joins")
        ):
            if (lowered := self.lower(child)) is not child:
                is_item = (
                    isinstance(node, exp.Select) and child.arg_key == "expressions" and "text" in child.meta
                )
                child.replace(trees.named(lowered, child.meta["text"]) if is_item else lowered)
        if isinstance(node, exp.Alias):
            self.aliases[node.alias.lower()] = self._is_zoned(node.this)
        return self._rewrite(node) or node

    def _rewrite(self, node: exp.Expr) -> exp.Expr | None:
        name = call_name(node)
        if isinstance(node, exp.AtTimeZone):
            return self._at_time_zone(node)
        if isinstance(node, exp.Cast):
            return self._cast(node)
        zoned = [each for each in node.iter_expressions() if self._is_zoned(each)]
        if not zoned:
            return None
        if name in ("epoch", "epoch_ms", "epoch_us") or (
            name == "date_part" and node.expressions[0].name == "epoch"
        ):
            return self._mapped(node, lambda each: cast(each, "TIMESTAMP"))
        if name in ("date_diff", "datediff") and node.expressions[0].name.lower().rstrip("s") in _CLOCK_UNITS:
            return self._mapped(node, lambda each: cast(each, "TIMESTAMP"))
        if name in _WALL_CLOCK:
            return self._mapped(node, self._wall)
        if name in _ROUNDING:
            return self._moment(self._mapped(node, self._wall))
        if isinstance(node, exp.Add | exp.Sub):
            if len(zoned) == 2:
                return self._mapped(node, lambda each: cast(each, "TIMESTAMP"))
            step = trees.bare(node.expression if zoned[0] is node.this else node.this)
            if step.text("unit").lower().rstrip("s") in _CLOCK_UNITS:
                return self._moment_of(self._mapped(node, lambda each: cast(each, "TIMESTAMP")))
            # Adding days keeps the offset where that gives the right wall-clock time.
            plain, wall = (
                self._mapped(node, lambda each: cast(each, "TIMESTAMP")),
                self._mapped(node, self._wall),
            )
            choice = "CASE WHEN $lands = $wall THEN $plain ELSE $other END"
            other = cast(self._moment(wall.copy()), "TIMESTAMP")
            return self._moment_of(
                plain
                if self.is_utc
                else trees.formula(
                    choice, lands=self._wall(plain.copy()), wall=wall, plain=plain, other=other
                )
            )
        if isinstance(node, _COMPARISONS) or name == "matches":
            return self._compared(node)
        return None

    def _compared(self, node: exp.Expr) -> exp.Expr | None:
        others = [each for each in node.iter_expressions() if not self._is_zoned(each)]
        if call_name(node) == "matches":
            return (
                None
                if ZONED in (node.expressions[1].meta.get("type") or "")
                else self._mapped(node, self._wall)
            )
        for each in others:
            if not (self.is_utc or _has_offset(each) or isinstance(each, exp.Query | exp.Null)):
                each.replace(self._moment(each.copy()))
        return None

    def _cast(self, node: exp.Cast) -> exp.Expr | None:
        if node.to.is_type("timestamptz"):
            stays = self.is_utc or self._is_zoned(node.this) or _has_offset(node.this)
            return None if stays else self._moment(node.this.copy())
        if self._is_zoned(node.this) and node.to.is_type("date", "time", "timestamp", "timestampntz"):
            wall = self._wall(node.this.copy())
            return (
                wall
                if node.to.is_type("timestamp", "timestampntz")
                else exp.Cast(this=wall, to=node.to.copy())
            )
        if self._is_zoned(node.this) and node.to.is_type("text", "varchar") and not self.is_utc:
            raise DashlakeError(
                "A zoned timestamp cannot be cast to text", hint="Use strftime(value, '%Y-%m-%d %H:%M:%S')."
            )
        return None

    def _at_time_zone(self, node: exp.AtTimeZone) -> exp.Expr:
        asked, value = node.args["zone"].name, node.this.copy()
        if asked.upper() == "UTC":
            return cast(value, "TIMESTAMP") if self._is_zoned(node.this) else self._moment_of(value)
        if asked.lower() != self.name.lower():
            raise DashlakeError(
                f"AT TIME ZONE knows only UTC and the script's zone, not '{asked}'",
                hint=f"Write SET time_zone = '{asked}';",
            )
        return self._wall(value) if self._is_zoned(node.this) else self._moment(value)

    def _mapped(self, node: exp.Expr, convert: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
        copy = node.copy()
        for each in list(copy.iter_expressions()):
            if self._is_zoned(each):
                each.replace(convert(each.copy()))
        return trees.wrap(copy)

    def _wall(self, moment: exp.Expr) -> exp.Expr:
        utc = cast(moment, "TIMESTAMP")
        return (
            utc
            if self.is_utc
            else trees.formula(
                "CAST($t + to_seconds($offset) AS TIMESTAMP)", t=utc, offset=self._offset(utc, False)
            )
        )

    def _moment(self, wall: exp.Expr) -> exp.Expr:
        plain = cast(wall, "TIMESTAMP")
        return self._moment_of(
            plain
            if self.is_utc
            else trees.formula("$t - to_seconds($offset)", t=plain, offset=self._offset(plain, True))
        )

    def _moment_of(self, utc: exp.Expr) -> exp.Expr:
        return cast(cast(utc, "TIMESTAMP"), "TIMESTAMPTZ")

    def _offset(self, moment: exp.Expr, is_wall: bool) -> exp.Expr:
        if self.zone is None or self.zone["name"] != self.name:
            raise NotPublished(
                f"The site has no table of offsets for the zone {self.name}", hint="Build it again."
            )
        changes, offsets = self.zone["changes"], self.zone["offsets"]
        limits = (
            [at + offset for at, offset in zip(changes, offsets[1:], strict=True)] if is_wall else changes
        )
        return trees.formula(_search(limits, offsets), t=trees.formula("epoch($t)", t=moment))

    def _is_zoned(self, node: exp.Expr) -> bool:
        node = trees.bare(node)
        if isinstance(node, exp.Column):
            return self._column_is_zoned(node)
        if isinstance(node, exp.Cast):
            return node.to.is_type("timestamptz")
        if isinstance(node, exp.Case):
            return any(self._is_zoned(each.args["true"]) for each in node.args["ifs"])
        if isinstance(node, exp.Window | exp.Filter | exp.Alias | exp.Subquery):
            return self._is_zoned(node.this)
        if isinstance(node, exp.Select):
            return (
                node.arg_key == "this" and len(node.expressions) == 1 and self._is_zoned(node.expressions[0])
            )
        if call_name(node) in _PASSING:
            return bool(node.expressions) and self._is_zoned(node.expressions[0])
        return call_name(node) == "to_timestamp" or (
            isinstance(node, exp.Placeholder) and node.meta.get("type") == ZONED
        )

    def _column_is_zoned(self, node: exp.Column) -> bool:
        name, owner = node.name.lower(), node.table.lower()
        tables = [self.tables[owner]] if owner in self.tables else list(self.tables.values())
        meanings = {
            each["type"] == ZONED for columns in tables for each in columns if each["name"].lower() == name
        }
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


def _search(limits: list[int], offsets: list[int]) -> str:
    """SQL for the offset at `$t` seconds, with a few mentions of `$t` however many changes there are.

    Time is cut into slots so short that none has two changes. A list gives each slot's change, and
    another the offsets before and after it.
    """
    if not limits:
        return str(offsets[0])
    width = min((later - earlier for earlier, later in itertools.pairwise(limits)), default=86400)
    starts = range(limits[0], limits[-1] + 1, width)
    firsts = [bisect.bisect_left(limits, start) for start in starts]
    index = (
        f"CAST(least(greatest(floor(($t - ({limits[0]})) / {width}), 0), {len(firsts) - 1}) AS INTEGER) + 1"
    )
    change = f"list_extract({_numbers(firsts)}, {index}) + 1"
    passed = f"CASE WHEN $t >= list_extract({_numbers(limits)}, {change}) THEN 1 ELSE 0 END"
    return f"list_extract({_numbers(offsets)}, {change} + {passed})"


def _numbers(values: list[int]) -> str:
    """One node in a tree, where an array would be hundreds."""
    return f"CAST('{values}' AS BIGINT[])"


def _has_offset(node: exp.Expr) -> bool:
    """Text such as '2024-03-01 10:00+02', which names its own zone."""
    text = node.name.strip() if node.is_string else ""
    return len(text) > 11 and (
        text[-1] in "Zz" or text.upper().endswith("UTC") or "+" in text[11:] or "-" in text[11:]
    )


def wall_clock(moment: datetime.datetime, zone: Zone | None) -> datetime.datetime:
    offset = zone["offsets"][bisect.bisect_right(zone["changes"], moment.timestamp())] if zone else 0
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) + datetime.timedelta(seconds=offset)
