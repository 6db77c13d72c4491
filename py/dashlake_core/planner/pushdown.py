"""Tell each scan its columns, its filter, and how much of the rest it may leave out.

SELECT a FROM big WHERE day = $d LIMIT 10
-> SELECT a FROM $read LIMIT 10        read: columns (a), predicate day = $d, limit 10
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from sqlglot import exp

from dashlake_core.aggregates.calls import (
    aggregate_of,
    aggregates_in,
    group_keys,
    has_grouping_sets,
    has_window,
    is_grouped,
    is_plain,
)
from dashlake_core.aggregates.summary import is_summarizable
from dashlake_core.language.settings import Settings
from dashlake_core.language.sql import call_name, column
from dashlake_core.planner import trees
from dashlake_core.planner.repairs import keep_nulls
from dashlake_core.planner.specialize import slot
from dashlake_core.planner.template import Template

MAX_KEYS = 1000


@dataclass(frozen=True)
class KeyFilter:
    """`query` gives the values that another, filtered table leaves for `column`."""

    column: str
    type: str
    source: str  # that table's slot
    query: Template


@dataclass(frozen=True)
class Read:
    slot: str
    relation: str
    lazy: bool
    columns: tuple[str, ...] = ()
    predicate: Template | None = None  # for the scan to prune by
    test: Template | None = None  # the same, for the engine to apply
    need: Literal["rows", "distinct", "extremes", "count"] = "rows"
    offset: int = 0
    limit: int | None = None
    order: tuple[str, bool] | None = None
    key_filters: tuple[KeyFilter, ...] = ()

    @property
    def left_out(self) -> str:
        return f"{self.slot}:left_out"


def push_down(
    tree: exp.Expr,
    lazy: Mapping[str, list[str]],
    eager: Collection[str],
    qualified: bool,
    settings: Settings,
    foreign: Collection[str] = (),
) -> tuple[Read, ...]:
    """Puts a slot in the place of each table, in the tree itself.

    `lazy` has the columns of each table that is scanned; `eager` tables are in the engine. A condition that
    calls one of the `foreign` functions stays above the scan.
    """
    filtering = qualified and settings.enabled("predicate_pushdown")
    if filtering and lazy:
        _push_into_subqueries(tree)
    tables = [each for each in trees.named_tables(tree) if each.name in lazy or each.name in eager]
    slots = {id(table): f"@{index}" for index, table in enumerate(tables)}
    keys = {
        id(table): _key_filters(table, slots, lazy) for table in tables if table.name in lazy and filtering
    }
    reads = []
    for table in tables:
        read = Read(slots[id(table)], table.name, table.name in lazy, key_filters=keys.get(id(table), ()))
        if read.lazy:
            moved = _take_conditions(table, foreign) if filtering else []
            if moved:
                test = trees.all_of(map(trees.unqualified, moved))
                read = replace(read, predicate=Template.of(test))
                read = replace(read, test=Template.of(keep_nulls(test), copy=False))
            names = lazy[table.name] if qualified else table.meta.get("columns", lazy[table.name])
            read = replace(read, columns=tuple(columns_read(table, names, qualified)))
            read = _reduce(read, table) if qualified else read
        reads.append(read)
    for table, read in zip(tables, reads, strict=True):
        table.set("this", slot(read.slot))
    return tuple(reads)


def columns_read(table: exp.Table, names: list[str], qualified: bool) -> list[str]:
    root = table.parent_select if qualified and table.parent_select else table.root()
    if qualified:
        used = {each.name.lower() for each in trees.columns(root) if each.table == table.alias}
        return [name for name in names if name.lower() in used]
    # Without resolved names, any mention counts, and whatever could mean "all columns" does.
    used = {each.name.lower() for each in root.find_all(exp.Identifier)}
    stars = any(call_name(each.parent) != "count" for each in root.find_all(exp.Star))
    whole = (
        any(each.name.lower() == table.alias.lower() for each in trees.columns(root))
        or table.alias_column_names
    )
    positional = any(join.method for join in root.find_all(exp.Join)) or root.find(
        exp.Pivot, exp.Columns, exp.PositionalColumn
    )
    everything = (
        stars
        or whole
        or positional
        or any(call_name(each) == "columns" for each in root.find_all(exp.Anonymous))
    )
    return [name for name in names if everything or name.lower() in used]


def own_conditions(source: exp.Expr) -> list[exp.Expr]:
    """The conditions that every row of this FROM item must meet to count."""
    select, holder = source.parent_select, source.parent
    if select is None or not trees.keeps_left_rows(select):
        return []
    padded = isinstance(holder, exp.Join) and not trees.is_inner(holder)
    tests = trees.conjuncts(holder.args.get("on")) if padded and holder else trees.where_of(select)
    own, implied = [], []
    for test in tests:
        if trees.reads_only(test, [source.alias]):
            own.append(test)
        elif weaker := _implied(test, source.alias):
            implied.append(weaker)
    return own + implied


def _implied(test: exp.Expr, alias: str) -> exp.Expr | None:
    """`(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` implies `a.x = 1 OR a.x = 3`."""
    if not isinstance(test, exp.Or):
        return None
    sides = [
        [each.copy() for each in trees.conjuncts(side) if trees.reads_only(each, [alias])]
        for side in test.flatten()
    ]
    return trees.any_of(map(trees.all_of, sides)) if all(sides) else None


def _take_conditions(table: exp.Table, foreign: Collection[str]) -> list[exp.Expr]:
    taken = [each for each in own_conditions(table) if not (foreign and trees.calls(each, foreign))]
    select, holder, ids = table.parent_select, table.parent, {id(each) for each in taken}
    if taken and isinstance(holder, exp.Join) and not trees.is_inner(holder):
        holder.set(
            "on", trees.all_of(each for each in trees.conjuncts(holder.args.get("on")) if id(each) not in ids)
        )
    elif taken and select:
        trees.set_where(select, [each for each in trees.where_of(select) if id(each) not in ids])
    return taken


def _push_into_subqueries(tree: exp.Expr) -> None:
    """Copy conditions into unions, and into grouped subqueries where they test only keys."""
    for source in trees.find(tree, exp.Subquery):
        tests = own_conditions(source) if source.alias else []
        if not tests or any(
            node.args.get("limit") or node.args.get("offset") for node in source.this.find_all(exp.Query)
        ):
            continue
        parts = trees.branches(source.this)
        names = [item.alias.lower() for item in parts[0].expressions]
        for test in tests:
            indexes = [
                names.index(each.name.lower()) for each in trees.columns(test) if each.name.lower() in names
            ]
            if len(indexes) == len(trees.columns(test)) and all(
                _passes_through(parts, index) for index in indexes
            ):
                for part in parts:
                    assert isinstance(part, exp.Select)
                    values = dict(zip(names, part.expressions, strict=True))
                    copy = test.copy()
                    for each in trees.columns(copy):
                        copy = trees.replace_within(
                            copy, each, trees.wrap(values[each.name.lower()].this.copy())
                        )
                    trees.set_where(part, [*trees.where_of(part), copy])


def _passes_through(parts: list[exp.Expr], index: int) -> bool:
    values = [trees.bare(part.expressions[index].this) for part in parts]
    types = {each.meta.get("type") for each in values}
    if len(parts) > 1 and (len(types) > 1 or None in types):
        return False  # the union would compare after a cast
    for part, value in zip(parts, values, strict=True):
        distinct = part.args.get("distinct")
        if (
            not isinstance(part, exp.Select)
            or has_window(part)
            or has_grouping_sets(part)
            or (distinct and distinct.args.get("on"))
        ):
            return False
        is_key = not is_grouped(part) or trees.key(value) in map(trees.key, group_keys(part))
        if not is_key or trees.has_query(value) or any(call_name(each) == "unnest" for each in value.walk()):
            return False
    return True


def _key_filters(table: exp.Table, slots: Mapping[int, str], lazy: Collection[str]) -> tuple[KeyFilter, ...]:
    select, holder = table.parent_select, table.parent
    if (
        select is None
        or not trees.keeps_left_rows(select)
        or (isinstance(holder, exp.Join) and not trees.is_inner(holder))
    ):
        return ()
    inner = trees.sources(select)[:1] + [join.this for join in trees.joins_of(select) if trees.is_inner(join)]
    others = {
        each.alias: each
        for each in inner
        if id(each) in slots and each is not table and (own_conditions(each) or each.name not in lazy)
    }
    found = []
    for test in trees.where_of(select):
        sides = [trees.bare(test.this), trees.bare(test.expression)] if isinstance(test, exp.EQ) else []
        for mine, theirs in (sides, sides[::-1]) if sides else ():
            if not (isinstance(mine, exp.Column) and isinstance(theirs, exp.Column)):
                continue
            kind = theirs.meta.get("type") or ""
            exact = kind in ("VARCHAR", "DATE") and kind == mine.meta.get("type")
            whole = all((each.meta.get("type") or "").endswith(("INT", "INTEGER")) for each in sides)
            if mine.table == table.alias and theirs.table in others and (exact or whole):
                other = others[theirs.table]
                source = exp.Table(this=slot(slots[id(other)]), alias=trees.table_alias(other.alias))
                # A scanned table has had its conditions applied by the time that it is read.
                tests = [] if other.name in lazy else [each.copy() for each in own_conditions(other)]
                query = (
                    trees.select_from([column(theirs.name, other.alias)], source, tests)
                    .distinct()
                    .limit(MAX_KEYS + 1)
                )
                found.append(KeyFilter(mine.name, kind, slots[id(other)], Template.of(query)))
    return tuple(found)


def _reduce(read: Read, table: exp.Table) -> Read:
    select = table.parent_select
    assert select is not None
    alone = len(trees.sources(select)) == 1 and not trees.where_of(select)
    if alone and is_plain(select):
        if select.args.get("limit"):
            return _limited(read, select)
        if isinstance(select.parent, exp.Subquery) and not _is_membership_test(select):
            return read
    calls = [aggregate for each in aggregates_in(select) if (aggregate := aggregate_of(each))]
    only_aggregates = alone and calls and not select.args.get("group")
    if only_aggregates and all(
        each.name == "count" and not each.arguments and not each.condition for each in calls
    ):
        for node in aggregates_in(select):
            node.replace(trees.wrap(trees.formula("count(*) + CAST($n AS BIGINT)", n=slot(read.left_out))))
        return replace(read, need="count")
    if only_aggregates and all(
        each.name in ("min", "max")
        and len(each.arguments) == 1
        and isinstance(each.arguments[0], exp.Column)
        and not each.condition
        for each in calls
    ):
        return replace(read, need="extremes")
    as_set = is_summarizable(select) or (is_plain(select) and _is_membership_test(select))
    return (
        replace(read, need="distinct") if as_set and all(each.ignores_duplicates for each in calls) else read
    )


def _is_membership_test(select: exp.Select) -> bool:
    holder = select.parent.parent if isinstance(select.parent, exp.Subquery) else select.parent
    return (
        isinstance(holder, exp.In | exp.Exists)
        and not select.args.get("limit")
        and not select.args.get("offset")
    )


def _limited(read: Read, select: exp.Select) -> Read:
    limit, offset, order = (select.args.get(part) for part in ("limit", "offset", "order"))
    numbers = [each.expression if each else exp.Literal.number(0) for each in (limit, offset)]
    if not all(each and each.is_int and isinstance(each, exp.Literal) for each in numbers) or (
        limit and limit.args.get("limit_options")
    ):
        return read
    first = order.expressions[0] if order else None
    if first and (not isinstance(first.this, exp.Column) or first.args.get("nulls_first")):
        return read
    if offset:
        offset.set(
            "expression", trees.wrap(trees.formula("$offset - $n", offset=numbers[1], n=slot(read.left_out)))
        )
    by = (first.this.name, bool(first.args.get("desc"))) if first else None
    return replace(read, limit=int(numbers[0].name), offset=int(numbers[1].name), order=by)
