"""What is kept, what is evicted, and what is streamed."""

import asyncio
from contextlib import aclosing

import pytest

from dashlake_core.errors import DashlakeError
from dashlake_core.scan.request import ScanRequest
from tests.support.scanning import applied

ROWS = "SELECT i AS a, i * 2 AS b, i % 7 AS c, i % 11 AS d FROM range(4000) t(i)"
COLUMN_BYTES = 4000 * 8


def reads(rig, times, **fields):
    return [(rig.ask("t", **fields), rig.rows_read())[1] for _ in range(times)]


@pytest.mark.parametrize(
    ("materialize", "consumers", "off", "expected"),
    [
        ("auto", 1, [], [4000, 4000, 0]),
        ("auto", 2, [], [4000, 0, 0]),
        ("always", 1, [], [4000, 0, 0]),
        ("never", 2, [], [4000, 4000, 4000]),
        ("auto", 2, ["materialize"], [4000, 4000, 4000]),
    ],
)
def test_columns_are_kept_for_several_consumers_or_on_reuse(rig, materialize, consumers, off, expected):
    rig.configure(off=off)
    rig.add_files("t", ROWS, materialize=materialize, row_group_size=500)
    assert reads(rig, 3, columns=("a",), consumers=consumers) == expected
    assert len(rig.engine_tables()) == (expected[-1] == 0)


def test_only_missing_columns_and_row_groups_are_fetched(rig):
    rig.add_files("t", ROWS, materialize="always", row_group_size=500)
    rig.ask("t", columns=("b",), predicate="a < 1000")
    rig.ask("t", columns=("b",), predicate="a < 1500")
    assert rig.rows_read() == 500
    rig.ask("t", columns=("c",), predicate="a < 1500")
    assert rig.columns_read() == {"c"}
    assert rig.scanner.held_bytes == 1500 * 3 * 8
    (use,) = rig.scanner.file_use()
    assert use["row_groups"][0] == ["cached", "skipped", "read", "skipped"]
    assert use["row_groups"][3] == ["skipped"] * 4


def test_a_kept_rollup_takes_no_parsing_and_no_call(rig, monkeypatch):
    rig.add_dataset("t", ROWS, kind="rollup", row_group_size=500)
    rig.ask("t", columns=("b",), predicate="a < 10")
    monkeypatch.setattr("dashlake_core.scan.predicate.parse_sql", None)
    rig.run(rig.scanner.estimate(ScanRequest("t", ("c",), "d > 5")))
    rig.ask("t", columns=("c",), predicate="\"d\" > 5 AND 'b' <> 'a'")
    assert rig.ports.engine.calls == rig.ports.files.calls == []


def test_the_least_recently_used_columns_are_evicted(rig):
    rig.configure(memory_budget=3 * COLUMN_BYTES)
    rig.add_files("t", ROWS, row_group_size=500)
    found = [reads(rig, 1, columns=(name,), consumers=2)[0] for name in "abacab"]
    assert [rows > 0 for rows in found] == [True, True, False, True, False, True]
    assert rig.scanner.held_bytes <= 3 * COLUMN_BYTES


def test_overlapping_scans_share_one_load_and_survive_a_cancel(rig):
    rig.add_files("t", ROWS, materialize="never", row_group_size=500)

    async def scenario():
        first, *others = [asyncio.ensure_future(rig.checked(ScanRequest("t", ("a",)))) for _ in range(3)]
        await asyncio.sleep(0)
        first.cancel()
        await asyncio.gather(*others)

    rig.run(scenario())
    assert (rig.rows_read(), rig.engine_tables()) == (4000, [])


def test_a_failed_load_is_not_kept(rig):
    rig.add_dataset("t", ROWS, kind="rollup", row_group_size=500)
    path = rig.folder / "t-0.parquet"
    path.rename(rig.folder / "away")
    with pytest.raises(DashlakeError, match=r"t-0\.parquet"):
        rig.ask("t", columns=("a",))
    (rig.folder / "away").rename(path)
    assert reads(rig, 2, columns=("a",)) == [4000, 0]


def test_a_lost_engine_is_filled_again(rig):
    rig.add_files("t", ROWS, materialize="always")
    rig.ask("t", columns=("a",))
    rig.run(rig.engine.execute(f"DROP TABLE {rig.engine_tables()[0]}"))
    rig.scanner.reset()
    assert reads(rig, 2, columns=("a",)) == [4000, 0]


@pytest.mark.parametrize("row_group_size", [50, 4000])
def test_batches_stay_within_the_budget_even_in_one_huge_row_group(rig, row_group_size):
    rig.configure(memory_budget=COLUMN_BYTES)
    rig.add_files("t", ROWS, row_group_size=row_group_size)
    request = ScanRequest("t", ("a", "c"))
    estimate = rig.run(rig.scanner.estimate(request))

    async def fold():
        seen = []
        async for batch in rig.scanner.batches(request):
            assert rig.scanner.held_bytes <= COLUMN_BYTES / 4
            seen.append((batch, (await rig.engine.rows(f"SELECT a FROM {batch.relation}"))["rows"]))
        return seen

    seen = rig.run(fold())
    assert not estimate.fits
    assert [row[0] for _, rows in seen for row in rows] == list(range(4000))
    assert tuple(group for batch, _ in seen for group in batch.row_groups) == estimate.row_groups
    progress = [batch.progress for batch, _ in seen]
    assert progress == sorted(set(progress)) and progress[-1] == 1 and seen[-1][0].row_groups
    assert rig.engine_tables() == []


def test_batches_can_be_chosen_and_abandoned(rig):
    rig.configure(memory_budget=4 * COLUMN_BYTES)
    rig.add_files("t", ROWS, row_group_size=500)

    async def first():
        async with aclosing(
            rig.scanner.batches(ScanRequest("t", ("a",)), only=[[0, 2], [0, 5], [0, 6]])
        ) as batches:
            return await anext(batches)

    assert rig.run(first()).row_groups == ((0, 2),)
    assert rig.engine_tables() == []


@pytest.mark.parametrize(
    "fields",
    [
        {"columns": ("a", "b"), "predicate": "c = 3"},
        {"columns": ("c", "d"), "need": "distinct"},
        {"columns": (), "predicate": "c = d", "need": "count"},
        {"columns": ("a", "b"), "predicate": "c = d", "need": "extremes"},
        {"columns": ("a",), "order": ("d", True), "offset": 3, "limit": 5},
    ],
)
def test_past_the_budget_each_batch_is_condensed(rig, fields):
    rig.add_files("t", ROWS, row_group_size=500)
    rig.configure(memory_budget=2 * COLUMN_BYTES)
    assert "stream" in applied(rig.ask("t", **fields))
    rig.configure(off=["stream"], memory_budget=2 * COLUMN_BYTES)
    assert "stream" not in applied(rig.ask("t", **fields))
    assert rig.engine_tables() == []
