"""The `Cluster` port: queries run on Spark, and their rows land in the native engine."""

import asyncio
import threading
import uuid
from concurrent.futures import Future
from contextlib import suppress

import pyarrow as pa

from dashlake.native.engine import NativeEngine
from dashlake.spark.warehouse import Warehouse


class SparkCluster:
    def __init__(self, warehouse: Warehouse, engine: NativeEngine) -> None:
        self.warehouse = warehouse
        self._engine = engine

    async def refusal(self, sql: str) -> str | None:
        return self.warehouse.refusal(sql)

    async def fetch(self, sql: str, table: str) -> int:
        rows = await run_query(self.warehouse, sql)
        return await self._engine.insert_arrow(table, rows, self.warehouse.columns(sql))


async def run_query(warehouse: Warehouse, sql: str) -> pa.Table:
    """Cancelling the caller cancels the query's Spark jobs."""
    spark, tag, outcome = warehouse.spark, f"dashlake-{uuid.uuid4().hex}", Future[pa.Table]()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            with warehouse.reporting():
                spark.addTag(tag)  # tags belong to the thread, and this one ends with the query
            outcome.set_result(warehouse.table(sql))
        except BaseException as error:
            outcome.set_exception(error)

    def interrupt() -> None:
        # A query may be between two jobs, or not have started one yet.
        while worker.is_alive():
            with suppress(Exception):
                spark.interruptTag(tag)
            worker.join(0.2)

    worker = threading.Thread(target=work, name=tag, daemon=True)
    worker.start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        threading.Thread(target=interrupt, daemon=True).start()
        raise
