"""Find every fault in a script without running a query."""

import re

from dashlake_core.charts.chart import computed_options, lower
from dashlake_core.errors import DashlakeError, NotPublished
from dashlake_core.language import syntax
from dashlake_core.planner.binder import Binder, FileColumns
from dashlake_core.planner.describe import check_write
from dashlake_core.protocol import Column
from dashlake_core.workflow.board import board_of
from dashlake_core.workflow.database import Database
from dashlake_core.workflow.demands import Demand, demands
from dashlake_core.workflow.failure import blame
from dashlake_core.workflow.presets import resolve_preset
from dashlake_core.workflow.program import Node, Program


def known_columns(database: Database, program: Program) -> FileColumns:
    """Reads the files beside the script. One that is fetched or picked at view time stays unknown."""
    inputs = database.inputs(program, {})

    async def columns(node: Node) -> list[Column] | None:
        if node.inputs or not _is_beside_script(node):
            return None
        return (await database.table(node, inputs)).columns

    return columns


def _is_beside_script(file: Node) -> bool:
    if file.file and file.file.urls:
        return not any("://" in url for url in file.file.urls)
    path = file.imported.options.get("path") if file.imported and file.imported.method == "FILE" else None
    return isinstance(path, str) and "://" not in path


async def check(
    program: Program, binder: Binder, files: FileColumns, database: Database
) -> tuple[list[Demand], list[DashlakeError]]:
    """What the dashboard asks, and the errors and warnings in the order of the text."""
    faults = [*program.script.errors, *board_of(program)[1]]
    for node in program.nodes:
        try:
            with blame(node):
                await _check_statement(node, program, binder, files, database, faults)
        except DashlakeError as error:
            faults.append(error)
    asked = await demands(program, binder, files, faults)
    distinct = {(each.span, each.message): each for each in faults if not _follows_from_syntax(each, program)}
    return asked, sorted(distinct.values(), key=lambda each: each.span.start if each.span else 0)


async def _check_statement(
    node: Node,
    program: Program,
    binder: Binder,
    files: FileColumns,
    database: Database,
    faults: list[DashlakeError],
) -> None:
    statement = node.statement
    if node.error:
        raise node.error
    if isinstance(statement, syntax.Declare):
        for preset in statement.options.names("presets"):
            resolve_preset(preset, database.now.date())
        if isinstance(default := statement.options.get("default"), str) and statement.type == "DATE[2]":
            resolve_preset(default, database.now.date())
    elif isinstance(statement, syntax.Load):
        await binder.definition(node, program, files)
    elif node.sql and not isinstance(statement, syntax.Macro):
        bound = await binder.bind(node, program, files)
        if isinstance(statement, syntax.Write) and all(each.columns for each in bound.relations.values()):
            await check_write(
                bound.tree, bound.relations, bound.columns or [], node.sql, database.ports.engine
            )
        if isinstance(statement, syntax.Visualize) and bound.columns:
            if not computed_options(statement):
                faults += lower(statement, bound.columns, program.settings, bound.ordered).warnings
            await binder.clause(node, program, files)


def _follows_from_syntax(error: DashlakeError, program: Program) -> bool:
    """A name is missing only because the statement that defines it could not be parsed."""
    missing = re.match(r'There is no [^"]*"(.*)"', error.message)
    if not missing or isinstance(error, NotPublished) or error.span is None:
        return False
    script = program.script
    starts = [0, *(each.span.end for each in script.statements)]
    ends = [*(each.span.start for each in script.statements), len(script.text)]
    unparsed = (script.text[start:end].lower().split() for start, end in zip(starts, ends, strict=True))
    is_broken = any(each.severity == "error" for each in script.errors)
    return is_broken and any(missing[1].lower() in words[1:6] for words in unparsed)
