"""Tables that are far larger than what a query reads, or than the memory that it may use."""

import itertools
import threading

import duckdb
import pyarrow.parquet as pq
import pytest

from tests.support.viewing import assert_rows, call, drawn_rows, expected_rows, wait_until

pytestmark = pytest.mark.browser

ROWS = """
SELECT i AS id, (hash(i) % 1000)::INTEGER AS a, (hash(i, 1) % 1000)::INTEGER AS b,
  (hash(i, 2) % 7)::INTEGER AS c
FROM range(10000000) t(i)
"""
SCRIPT = """
SET memory_budget = '8MB';
IMPORT raw FROM 'events.parquet';
LOAD events FROM raw;
DECLARE below AS BIGINT (default = 10);
VISUALIZE (SELECT c, count(*) AS n, avg(a) AS mean FROM events WHERE id < $below GROUP BY c)
  USING TABLE (name = 'totals');
"""
TOTALS = "SELECT c, count(*), avg(a) FROM events WHERE id < {} GROUP BY c"


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture(scope="module")
def events(database, tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.parquet"
    encodings = {"use_dictionary": ["a", "b", "c"], "column_encoding": {"id": "DELTA_BINARY_PACKED"}}
    pq.write_table(database.sql(ROWS).fetch_arrow_table(), path, row_group_size=122_880, **encodings)
    database.read_parquet(str(path)).create_view("events")
    return path


@pytest.fixture(scope="module")
def host(module_serve, build_site, events):
    return module_serve(build_site(SCRIPT, {"events.parquet": events}))


@pytest.fixture(scope="module")
def page(open_module_page, host):
    page = open_module_page(host.url)
    page.evaluate("dashlake.ready.then(() => dashlake.idle())")
    return page


def test_a_twentieth_of_the_rows_takes_under_a_twentieth_of_the_bytes(page, host, database, events):
    sql = "SELECT count(*), sum(a) FROM events WHERE id BETWEEN 6000000 AND 6499999"
    host.bends.delay = 0.04
    assert call(page, "query", sql)["rows"] == expected_rows(database, sql)
    host.bends.delay = 0
    assert 0 < host.bytes("data/") < events.stat().st_size * 0.05
    assert all(request.range for request in host.requests(r"data/.*\.parquet"))


def test_past_the_budget_a_group_by_streams_with_progress_and_can_be_cancelled(page, host, database, events):
    chart = page.locator('[data-viz="totals"]')
    before = call(page, "stats")["memoryBytes"]
    host.clear()
    # The host answers enough for the first batches, and keeps the rest waiting.
    served, cancelled = itertools.count(), threading.Event()
    host.on_request = lambda _: next(served) < 12 or cancelled.wait(120)
    call(page, "setInput", "below", 10_000_000)
    chart.get_by_text("%").wait_for()
    wait_until(page, lambda: len(host.log) > 12)
    chart.get_by_role("button", name="Cancel").click()
    call(page, "idle")
    cancelled.set()
    assert host.bytes("data/") < events.stat().st_size / 4

    call(page, "setInput", "below", 6_000_000)
    assert_rows(drawn_rows(page, "totals"), expected_rows(database, TOTALS.format(6_000_000)))
    # All at once, these three columns would take 96 MB.
    assert call(page, "stats")["memoryBytes"] - before < 48_000_000
    assert page.errors == []
