"""The catalog of a script's Spark tables, before anything is exported."""

import asyncio
import bisect
import datetime
import zoneinfo
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from dashlake.native.engine import NativeEngine
from dashlake.pipeline.advisor.policy import policy_of
from dashlake_core.catalog import Catalog, SparkTable, Zone
from dashlake_core.errors import DashlakeError, ScriptErrors
from dashlake_core.language import syntax
from dashlake_core.language.sql import to_sql
from dashlake_core.planner import trees
from dashlake_core.planner.binder import Binder, kind_of, spark_name
from dashlake_core.workflow.database import empty_catalog
from dashlake_core.workflow.program import Node, Program

if TYPE_CHECKING:
    from dashlake.spark.warehouse import Warehouse

Result = TypeVar("Result")
ZONE_YEARS = (1900, 2100)


def run_sync(work: Coroutine[Any, Any, Result]) -> Result:
    """On a thread of its own, since a notebook's already runs an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def spark_catalog(script: syntax.Script, path: Path, warehouse: "Warehouse | None") -> Catalog:
    """Registers the tables in the warehouse. Without one, it has the sources whose columns need no JVM."""
    program, catalog, faults = Program(script), empty_catalog(), []
    try:
        if zone := zone_of(program):
            catalog["zone"] = zone
    except DashlakeError as error:
        faults.append(error)
    for node in program.nodes:
        if (
            node.is_spark_source
            and isinstance(node.statement, syntax.Load)
            and node.imported
            and not node.error
        ):
            from dashlake.spark.schemas import source_columns  # it loads PySpark

            try:
                columns = (
                    warehouse.add_source(node.statement, node.imported)
                    if warehouse
                    else source_columns(node.statement, node.imported, path.resolve().parent)
                )
                if columns is not None:
                    catalog["tables"][spark_name(node)] = SparkTable(
                        columns=columns, publish=policy_of(node).publish
                    )
            except DashlakeError as error:
                faults.append(error.at(node.span))
    if faults:
        raise ScriptErrors(faults, str(path), script.text)
    if warehouse:
        run_sync(_define_tables(program, catalog, warehouse))
    return catalog


async def _define_tables(program: Program, catalog: Catalog, warehouse: "Warehouse") -> None:
    """A table that Spark cannot compute stays out: its readers then see through it, as through a view."""

    async def no_files(node: Node) -> None:
        return None

    with closing(NativeEngine()) as engine:
        for node in dict.fromkeys(each for root in program.nodes for each in root.closure()):
            if not _is_derived(node, catalog):
                continue
            try:
                bound = await Binder(catalog, engine).bind(node, program, no_files)
            except DashlakeError:
                continue  # the check reports it, with all the others
            if bound.columns and all(each.kind == "spark" for each in bound.relations.values()):
                rows = trees.subquery(bound.tree.copy(), "rows", [each["name"] for each in bound.columns])
                sql = to_sql(trees.select_from([trees.parsed("*").copy()], rows))
                if warehouse.refusal(sql) is None:
                    warehouse.define(spark_name(node), sql)
                    catalog["tables"][spark_name(node)] = SparkTable(
                        columns=bound.columns, publish=policy_of(node).publish, signature=node.signature
                    )


def _is_derived(node: Node, catalog: Catalog) -> bool:
    is_table = isinstance(node.statement, syntax.Create) and node.statement.kind == "TABLE"
    # Rows that depend on who asks, or that are counted for min_group, must stay in sight of the planner.
    return (
        is_table
        and not node.inputs
        and not node.error
        and kind_of(node, catalog) == "inlined"
        and not (policy_of(node).guarded or policy_of(node).min_group)
    )


def zone_of(program: Program) -> Zone | None:
    name = program.settings.time_zone
    if name.upper() in ("UTC", "ETC/UTC", "GMT"):
        return None
    try:
        zone = zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        places = (each.options.span_of("time_zone") for each in program.script.statements)
        raise DashlakeError(
            f"Unknown time zone '{name}'",
            next(filter(None, places), None),
            "Write a name such as 'Europe/Berlin'.",
        ) from None
    epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

    def offset(second: int) -> int:
        return int(
            (
                (epoch + datetime.timedelta(seconds=second)).astimezone(zone).utcoffset()
                or datetime.timedelta()
            ).total_seconds()
        )

    first, last = (int((epoch.replace(year=year) - epoch).total_seconds()) for year in ZONE_YEARS)
    table, step = Zone(name=name, changes=[], offsets=[offset(first)]), 3 * 86400
    for end in range(first + step, last, step):
        if offset(end) != table["offsets"][-1]:
            seconds = range(end - step, end + 1)
            table["changes"].append(
                seconds[
                    bisect.bisect_left(
                        seconds, True, key=lambda second: offset(second) != table["offsets"][-1]
                    )
                ]
            )
            table["offsets"].append(offset(end))
    return table
