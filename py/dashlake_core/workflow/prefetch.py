"""While a chart is hovered, prepare what selecting in it will ask of the others."""

from dataclasses import replace
from functools import partial

from sqlglot import exp

from dashlake_core.aggregates.cover import requirement
from dashlake_core.errors import NotPublished
from dashlake_core.planner.pieces import Piece
from dashlake_core.protocol import Select
from dashlake_core.running.pieces import kept_slice, new_slice
from dashlake_core.running.question import Question, Trace
from dashlake_core.running.summaries import LARGE_ROWS
from dashlake_core.workflow.database import Database

_SAMPLES = {
    "DATE": "2000-01-01",
    "TIMESTAMP": "2000-01-01",
    "BOOLEAN": True,
    "INTERVAL": "1 day",
    "TIME": "00:00:00",
}


async def prefetch(database: Database, question: Question, chart: str, select: Select) -> None:
    """Plans the question for a clause from `chart`, and reads its rows.

    Of a large table it keeps a summary with the clause's expression as one more dimension, from which each
    position of the brush is then derived.
    """
    parameter = next((each for each in question.bound.parameters if each.chart == chart), None)
    if parameter is None:
        return
    sample = [_SAMPLES.get(kind.split()[0].split("_")[0], 0) for kind in parameter.types]
    clause = (
        {"range": sample * 2}
        if select["mode"] == "range"
        else {"values": sample if len(sample) == 1 else [sample]}
    )
    selection = {**(question.values.get(parameter.input) or {}), chart: clause}
    asked = replace(question, values={**question.values, parameter.input: selection})
    executor = database.executor
    prepared = executor.prepare(asked)
    plan = prepared.local
    if isinstance(plan, NotPublished):
        return
    if max((executor.reads.rows(read, asked) for read in plan.reads), default=0) < LARGE_ROWS:
        async with executor.reads.open(plan, asked, Trace()):
            return

    def is_fixed(node: exp.Expr) -> bool:
        return not any(
            each.name.partition(":")[0] == parameter.name for each in node.find_all(exp.Placeholder)
        )

    for piece in prepared.coarse.pieces if executor.settings.enabled("derive") else ():
        assert piece.summary is not None
        wider = Piece.of(requirement(piece.summary, is_fixed))
        if not kept_slice(wider, asked, executor.slices, executor.settings):
            made = new_slice(
                wider,
                asked,
                Trace(),
                executor.settings,
                partial(executor.summaries.compute, replace(asked, on="client"), prepared),
            )
            made.prefetched = True
            async with executor.slices.read(made):
                kept_slice(piece, asked, executor.slices, executor.settings)
                prepared.rest(prepared.coarse)
