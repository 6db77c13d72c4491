"""Point the Spark tables that no rollup has replaced at their published rows."""

from sqlglot import exp

from dashlake_core.catalog import Catalog
from dashlake_core.errors import NotPublished
from dashlake_core.language.sql import column, identifier
from dashlake_core.manifest import Dataset
from dashlake_core.planner import trees
from dashlake_core.planner.outcome import Declined, Rewritten
from dashlake_core.planner.pushdown import columns_read, own_conditions


def read_published_rows(
    tree: exp.Expr, catalog: Catalog, datasets: dict[str, Dataset], qualified: bool, miss: str
) -> exp.Expr:
    """Raises `NotPublished`, with `miss` as the reason why no rollup served."""
    if not any(each.name in catalog["tables"] for each in trees.named_tables(tree)):
        return tree
    result = tree.copy()
    for table in trees.named_tables(result):
        known = catalog["tables"].get(table.name) if table.meta.get("relation") else None
        if known is None:
            continue
        if "dataset" not in known:
            what = "nothing" if known["publish"] == "nothing" else "only aggregates"
            raise NotPublished(
                f'The site publishes {what} of "{table.name}", and {miss}',
                hint="Put the query in the script and build again, publish = 'rows', or use --hybrid.",
            )
        stored = {each["name"].lower() for each in datasets[known["dataset"]]["columns"]}
        names = [each["name"] for each in known["columns"]]
        if missing := [name for name in columns_read(table, names, qualified) if name.lower() not in stored]:
            raise NotPublished(
                f'The column "{missing[0]}" of "{table.name}" is not published',
                hint="Add it to the LOAD's columns.",
            )
        conditions = (
            {trees.key(trees.unqualified(each)) for each in own_conditions(table)} if qualified else set()
        )
        alternatives = known.get("filters") or [list[str]()]
        if not any(
            all(trees.key(trees.parsed(each)) in conditions for each in needed) for needed in alternatives
        ):
            shown = " OR ".join(" AND ".join(needed) for needed in alternatives)
            raise NotPublished(
                f'The site has only the rows of "{table.name}" where {shown}',
                hint="Add that condition to the query.",
            )
        table.set("this", identifier(known["dataset"]))
        table.meta["columns"] = names
    return result


def use_calculated_fields(tree: exp.Expr, catalog: Catalog) -> Rewritten | Declined:
    """regexp_extract(url, …) -> the column in which the build stored it."""
    stored = {
        (table.alias, trees.key(trees.parsed(sql))): name
        for table in trees.named_tables(tree)
        for known in catalog["tables"].values()
        if known.get("dataset") == table.name
        for name, sql in known.get("calculated", {}).items()
    }
    used: list[str] = []

    def replacement(node: exp.Expr) -> exp.Expr | None:
        owners = {each.table for each in trees.columns(node)} if isinstance(node, exp.Anonymous) else set()
        name = stored.get((min(owners), trees.key(trees.unqualified(node)))) if len(owners) == 1 else None
        used.extend([trees.describe_expression(node)] if name else [])
        return column(name, min(owners)) if name else None

    result = trees.substitute(tree, replacement) if stored else tree
    return (
        Rewritten(result, f"reads the stored {used[0]}") if used else Declined("it has no stored expression")
    )
