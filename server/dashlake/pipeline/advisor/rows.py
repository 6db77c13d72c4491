"""How the script uses each Spark table, and the extract of its rows that follows from that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlglot import exp

from dashlake.pipeline.advisor.rollups import file_name
from dashlake.pipeline.extract import Extract
from dashlake_core.aggregates.calls import aggregates_in, group_keys, has_window
from dashlake_core.aggregates.summary import is_summarizable
from dashlake_core.catalog import SparkTable
from dashlake_core.errors import DashlakeError
from dashlake_core.language.options import Options
from dashlake_core.language.sql import call_name, column, quote, to_sql
from dashlake_core.language.suggest import did_you_mean
from dashlake_core.planner import trees
from dashlake_core.planner.pushdown import columns_read, own_conditions
from dashlake_core.workflow.demands import Demand

if TYPE_CHECKING:
    from dashlake.spark.warehouse import Warehouse

_COSTLY = (
    "regexp_",
    "strptime",
    "try_strptime",
    "strftime",
    "md5",
    "sha",
    "levenshtein",
    "split_part",
    "string_split",
)


@dataclass
class Use:
    """Columns are in lower case."""

    columns: set[str] = field(default_factory=set)
    conditions: list[list[exp.Expr]] = field(default_factory=list)  # the constant ones, for each reader
    filtered: list[str] = field(default_factory=list)  # by inputs
    keys: set[str] = field(default_factory=set)
    ordered: list[str] = field(default_factory=list)
    costly: dict[str, exp.Expr] = field(default_factory=dict)


def uses_of(demands: Iterable[Demand], tables: Mapping[str, SparkTable]) -> dict[str, Use]:
    uses = {name: Use() for name in tables}
    for demand in demands:
        for table in trees.named_tables(demand.bound.tree):
            if table.meta.get("relation") and table.name in uses:
                _note(
                    uses[table.name], table, demand, [each["name"] for each in tables[table.name]["columns"]]
                )
    return uses


def _note(use: Use, table: exp.Table, demand: Demand, names: list[str]) -> None:
    opaque, select = demand.bound.opaque, table.parent_select
    use.columns |= {name.lower() for name in columns_read(table, names, not opaque)}
    tests = [] if opaque else own_conditions(table)
    if not demand.is_choices:  # they have a rollup of their own
        use.conditions.append([trees.unqualified(each) for each in tests if not trees.has_slot(each)])
    if opaque or select is None:
        return
    use.filtered += [
        each.name.lower() for test in tests if trees.has_slot(test) for each in trees.columns(test)
    ]
    keys = group_keys(select) or (
        [item.this for item in select.expressions] if is_summarizable(select) else []
    )
    use.keys |= {
        each.name.lower() for each in keys if isinstance(each, exp.Column) and each.table == table.alias
    }
    first = (
        select.args["order"].expressions[0].this
        if select.args.get("order") and not is_summarizable(select)
        else None
    )
    use.ordered += (
        [first.name.lower()] if isinstance(first, exp.Column) and first.table == table.alias else []
    )
    for node in trees.own(select):
        is_fixed = (
            not (trees.has_slot(node) or aggregates_in(node) or has_window(node))
            if (call_name(node) or "").startswith(_COSTLY)
            else False
        )
        if (
            is_fixed
            and trees.reads_only(node, [table.alias])
            and not node.find_ancestor(exp.Case, exp.Lambda)
        ):
            use.costly[trees.key(trees.unqualified(node))] = trees.unqualified(node)


def named_columns(options: Options, key: str, table: SparkTable) -> list[str]:
    """The columns that an option lists, spelt as the table has them."""
    known = {each["name"].lower(): each["name"] for each in table["columns"]}
    names = options.names(key)
    for name in names:
        if name != "*" and name.lower() not in known:
            raise DashlakeError(
                f'There is no column "{name}"', options.span_of(key), did_you_mean(name, known.values())
            )
    return list(known.values()) if "*" in names else [known[name.lower()] for name in names]


def rows_extract(
    name: str,
    table: SparkTable,
    use: Use,
    options: Options,
    rows: int,
    warehouse: "Warehouse",
    calculate: bool,
) -> Extract | None:
    """Also records in `table` what the extract holds."""
    sort_by = named_columns(options, "sort_by", table)
    wanted = use.columns | {each.lower() for each in (*named_columns(options, "columns", table), *sort_by)}
    spelt = {
        each["name"].lower(): each["name"] for each in table["columns"] if each["name"].lower() in wanted
    }
    if not spelt:
        return None

    def accepted(node: exp.Expr) -> bool:
        return warehouse.refusal(f"SELECT {to_sql(node)} AS value FROM {quote(name)}") is None

    alternatives = {
        tuple(sorted(to_sql(each) for each in tests if accepted(each))) for tests in use.conditions
    }
    filters = sorted(
        list(each) for each in alternatives if not any(set(other) < set(each) for other in alternatives)
    )
    computed = {
        f"__calculated{index}": node
        for index, node in enumerate(filter(accepted, use.costly.values()))
        if calculate
    }
    items = [column(each) for each in spelt.values()] + [
        trees.named(node.copy(), key) for key, node in computed.items()
    ]
    where = (
        [trees.any_of(trees.all_of(trees.parsed(each).copy() for each in tests) for tests in filters)]
        if any(filters)
        else []
    )
    source = trees.select_from([exp.Literal.number(1)], trees.table(name), where)
    sql = to_sql(source.select(*items, append=False))
    identity = file_name([name, "rows"], trees.digest(sql))
    table["dataset"] = identity
    if any(filters):
        table["filters"] = filters
    if computed:
        table["calculated"] = {key: to_sql(node) for key, node in computed.items()}
    filtered = [
        spelt[each]
        for each in sorted(set(use.filtered), key=lambda each: (-use.filtered.count(each), each))
        if each in spelt
    ]
    texts = {
        each["name"].lower()
        for each in table["columns"]
        if each["type"] == "VARCHAR" and "*" in options.names("columns")
    }
    return Extract(
        id=identity,
        kind="rows",
        tables=(name,),
        columns=tuple(warehouse.columns(sql)),
        sql=sql,
        merge_sql="SELECT * FROM parts",
        totals=(
            to_sql(source.select("count(*) AS n", append=False)),
            f"SELECT count(*) AS n FROM {quote(identity)}",
        ),
        sort_by=tuple(sort_by or filtered[:1] or [spelt[each] for each in use.ordered[:1]]),
        cluster_by=tuple(filtered[:4]) if len(filtered) > 1 and not sort_by else (),
        domains=tuple(
            spelt[each] for each in spelt if each in use.keys or each in use.filtered or each in texts
        ),
        estimated_rows=rows,
        labels={key: trees.describe_expression(node) for key, node in computed.items()},
    )
