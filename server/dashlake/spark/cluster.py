"""The `Cluster` port: queries run on Spark, and their rows land in the native engine."""

import asyncio
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import pyarrow as pa
from pyspark.sql import SparkSession

from dashlake.native.engine import NativeEngine
from dashlake.spark.warehouse import Warehouse
from dashlake_core.errors import DashlakeError


class SparkCluster:
    def __init__(self, warehouse: Warehouse, engine: NativeEngine, most_rows: int | None = None) -> None:
        self.warehouse = warehouse
        self._engine = engine
        self._most_rows = most_rows

    async def refusal(self, sql: str) -> str | None:
        return await asyncio.to_thread(self.warehouse.refusal, sql)

    async def fetch(self, sql: str, table: str) -> int:
        most = self._most_rows
        rows = await _cancellable(self.warehouse, lambda: self.warehouse.table(sql, most and most + 1))
        if most and rows.num_rows > most:
            raise DashlakeError(
                f"The query needs over {most:,} rows from Spark", hint="filter or aggregate more"
            )
        return await self._engine.insert_arrow(table, rows, self.warehouse.columns(sql))


async def _cancellable(warehouse: Warehouse, query: Callable[[], pa.Table]) -> pa.Table:
    """Run the query on a thread of its own. Cancelling the caller cancels its Spark jobs."""
    tag, outcome = f"dashlake-{uuid.uuid4().hex}", Future[pa.Table]()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            with warehouse.reporting():
                _tag_this_threads_jobs(warehouse.spark, tag)
            outcome.set_result(query())
        except BaseException as error:
            outcome.set_exception(error)

    def interrupt() -> None:
        # The query may be between two jobs, or not have started one yet.
        while worker.is_alive():
            with suppress(Exception):
                _cancel_jobs(warehouse.spark, tag)
            worker.join(0.2)

    worker = threading.Thread(target=work, name=tag, daemon=True)
    worker.start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        threading.Thread(target=interrupt, daemon=True).start()
        raise


def _tag_this_threads_jobs(spark: SparkSession, tag: str) -> None:
    """Without Connect, a session's own tags miss `toArrow`."""
    if _has_jvm(spark):
        spark.sparkContext.addJobTag(tag)
    else:
        spark.addTag(tag)


def _cancel_jobs(spark: SparkSession, tag: str) -> None:
    if _has_jvm(spark):
        spark.sparkContext.cancelJobsWithTag(tag)
    else:
        spark.interruptTag(tag)


def _has_jvm(spark: SparkSession) -> bool:
    return hasattr(spark, "_jsparkSession")
