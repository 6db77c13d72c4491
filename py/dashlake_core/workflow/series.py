"""The rows that a line or an area draws at one width and zoom."""

from dashlake_core.cache.results import Answer
from dashlake_core.charts.am4 import reduce, unreduced
from dashlake_core.charts.series import Series
from dashlake_core.errors import NotPublished
from dashlake_core.planner.scope import distinct_names
from dashlake_core.protocol import Column, Json
from dashlake_core.running.question import Question, Trace
from dashlake_core.workflow.database import Database

SMALL_SOURCE = 20_000


async def series_rows(
    database: Database,
    question: Question,
    series: Series,
    width: int,
    zoom: list[Json] | None,
    trace: Trace,
    last_total: int | None,
) -> Answer:
    """The caller releases the result. `last_total` is how many rows the chart had before."""
    if not database.scanner.settings.enabled("am4"):
        trace.note("am4", False, "switched off")
        return await database.answer(question, trace)
    # One query is quicker than a table and a survey of it, so try that where the result is likely short.
    if last_total <= width if last_total is not None else _reads_little(database, question):
        trace.note("am4", False, "it has no more rows than pixels")
        answer = await database.answer(question, trace)
        if answer.total_rows <= width:
            return answer
        database.results.release(answer.result["id"])

    async def reduced() -> Answer:
        columns = question.bound.columns or []
        names = distinct_names([each["name"] for each in columns])
        unique = [Column(name=name, type=each["type"]) for name, each in zip(names, columns, strict=True)]
        async with database.stored(question, trace) as (table, total):
            sql = (
                unreduced(table)
                if total <= width
                else await reduce(database.ports.engine, table, unique, series, width, zoom)
            )
            result = await database.ports.engine.hold(sql, columns)
        applied = sql != unreduced(table)
        trace.note(
            "am4",
            applied,
            f"{total:,} rows became {result['rows']:,} for {width:,} pixels"
            if applied
            else "it has no more rows than pixels",
        )
        return Answer(result, total, trace)

    return await database.results.take(database.cache_key(question, series, width, repr(zoom)), reduced)


def _reads_little(database: Database, question: Question) -> bool:
    plan = database.executor.prepare(question).local
    return not isinstance(plan, NotPublished) and (
        plan.source == "rollup"
        or all(database.executor.reads.rows(read, question) < SMALL_SOURCE for read in plan.reads)
    )
