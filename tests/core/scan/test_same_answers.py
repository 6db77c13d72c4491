"""Random requests, with random switches and budgets, give what DuckDB gives on the raw rows."""

import asyncio
import random

import pytest

from dashlake_core.scan.request import ScanRequest
from tests.support.scan_requests import add_table, ask_at_random


@pytest.mark.parametrize(("layout", "count"), [("dataset", 110), ("files", 80), ("sparse", 30)])
def test_random_requests(rig, layout, count):
    add_table(rig, layout)
    fired = ask_at_random(rig, random.Random(layout), count)
    assert {"row_group_pruning", "limit_pushdown", "materialize"} <= set(fired)


def test_overlapping_and_cancelled_requests(rig):
    rng = random.Random(1)
    add_table(rig, "dataset")
    rig.configure(memory_budget=150_000)

    async def ask(cancel_after):
        predicate = rng.choice([None, "id BETWEEN 300 AND 1500", "s LIKE 'ab%'", "run > 9", "n < 0"])
        columns = tuple(rng.sample(["id", "n", "s", "x"], 2))
        task = asyncio.ensure_future(
            rig.checked(ScanRequest("t", columns, predicate, consumers=rng.choice([1, 2])))
        )
        if cancel_after is not None:
            await asyncio.wait([task], timeout=cancel_after)
            task.cancel()
        await asyncio.wait([task])
        return task.cancelled() or task.result() is None

    async def crowd():
        return await asyncio.gather(*(ask(rng.choice([None, None, 0, 0.01, 0.04])) for _ in range(8)))

    cancelled = [outcome for _ in range(6) for outcome in rig.run(crowd())]
    assert any(cancelled) and not all(cancelled)
    assert rig.scanner.held_bytes <= 150_000
    rig.run(rig.scanner.remove("t"))
    assert rig.engine_tables() == []
