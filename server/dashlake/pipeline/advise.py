"""From a script to the extracts that answer it: check, assert, then advise."""

import copy
from collections.abc import MutableMapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dashlake.blocking import run_sync
from dashlake.native.engine import NativeEngine
from dashlake.native.ports import native_ports
from dashlake.pipeline.advise_tables import spark_catalog
from dashlake.pipeline.advisor.advisor import Advisor
from dashlake.pipeline.advisor.rows import uses_of
from dashlake.pipeline.advisor.schema import hide_unused_columns
from dashlake.pipeline.extract import Advice
from dashlake_core.catalog import Catalog
from dashlake_core.errors import DashlakeError, ScriptErrors
from dashlake_core.hybrid.guard import guarded, row_filters
from dashlake_core.language.syntax import Script
from dashlake_core.workflow.check import check, known_columns
from dashlake_core.workflow.database import Database
from dashlake_core.workflow.first_paint import check_assertions
from dashlake_core.workflow.program import Program

if TYPE_CHECKING:
    from dashlake.spark.warehouse import Warehouse


def advise(
    script: Script,
    path: Path,
    warehouse: "Warehouse | None",
    *,
    hybrid: bool,
    sizes: MutableMapping[str, int] | None = None,
    private: bool = False,
) -> Advice:
    """Raises `ScriptErrors`.

    With `private` the advice is for the server: only rollups, of any table, with the columns of row filters.
    `sizes` keeps the estimates from one build of a script to the next.
    """
    catalog = spark_catalog(script, path, warehouse)
    return run_sync(
        _advise(Program(script), path, catalog, warehouse, hybrid, {} if sizes is None else sizes, private)
    )


async def _advise(
    program: Program,
    path: Path,
    catalog: Catalog,
    warehouse: "Warehouse | None",
    hybrid: bool,
    sizes: MutableMapping[str, int],
    private: bool,
) -> Advice:
    def stop_at(faults: list[DashlakeError]) -> None:
        if errors := [each for each in faults if each.severity == "error"]:
            raise ScriptErrors(errors, str(path), program.script.text)

    with closing(NativeEngine()) as engine:
        ports = native_ports(engine)
        if warehouse:
            from dashlake.spark.cluster import SparkCluster

            ports = replace(ports, cluster=SparkCluster(warehouse, engine))
        # Its own catalog stays without datasets, so that every question here goes to Spark.
        database = Database(ports, path.resolve().parent.as_uri() + "/", catalog=copy.deepcopy(catalog))
        database.use(program)
        files = known_columns(database, program)
        demands, faults = await check(program, database.binder, files, database)
        stop_at(faults)
        stop_at([] if private else await check_assertions(database, program))
        warnings = tuple(each for each in faults if each not in program.script.errors)
        answered_by: dict[str, tuple[str, ...]] = {each.owner.name: ("client",) for each in demands}
        if warehouse is None:
            return Advice(catalog, (), answered_by, warnings)
        filtered = [
            replace(each, bound=guarded(each.bound, row_filters(program), None)[0]) for each in demands
        ]
        advisor = Advisor(program, catalog, database, warehouse, sizes, hybrid, private)
        cases = await advisor.advise(filtered if private else demands)
        stop_at(advisor.faults)
        for name in {case.demand.owner.name for case in cases}:
            answered_by[name] = tuple(
                dict.fromkeys(
                    each for case in cases if case.demand.owner.name == name for each in case.sources
                )
            )
        for table in (each for each in demands if each.owner is each.node and each.owner.name in answered_by):
            for reader in demands:
                if table.node in reader.node.closure()[:-1] and answered_by[reader.owner.name] == ("client",):
                    answered_by[reader.owner.name] = answered_by[table.owner.name]
        if not private:
            statements = [await database.binder.expanded(each.node, program, files) for each in demands]
            hide_unused_columns(catalog, statements, uses_of(demands, catalog["tables"]), advisor.extracts)
        return Advice(catalog, tuple(advisor.extracts), answered_by, warnings)
