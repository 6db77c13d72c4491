"""A site built to S3, opened straight from the bucket."""

import duckdb
import pytest

from dashlake.pipeline.build import build
from tests.support.built import events
from tests.support.fixtures.sites import write_project

pytestmark = [pytest.mark.browser, pytest.mark.spark]

TOTALS = "SELECT day, sum(amount) AS total FROM events WHERE {} GROUP BY day ORDER BY day"
SCRIPT = f"""SET title = 'From a bucket';
IMPORT raw FROM SPARK (path = 'events.parquet');
LOAD events FROM raw (publish = 'rows', columns = '*');
DECLARE chosen AS VARCHAR (choices = events.kind);
VISUALIZE ({TOTALS.format("matches(kind, main.chosen)")}) USING BAR CHART (name = 'totals');
"""


def test_the_dashboard_works_from_the_bucket(tmp_path, bucket, spark, open_page):
    table = events(rows=60_000)
    build(write_project(tmp_path, SCRIPT, {"events.parquet": table}), bucket.out, spark=spark)

    def expected(sql):
        rows = duckdb.from_arrow(table).query("events", sql).fetchall()
        return [[str(first), second] for first, second in rows]

    page = open_page(bucket.url + "index.html")
    page.wait_for_selector('[data-viz="totals"][data-state="ready"]')
    page.evaluate("dashlake.ready.then(() => dashlake.setInput('chosen', 'buy'))")
    page.evaluate("dashlake.idle()")
    assert page.evaluate("dashlake.drawn('totals')")["rows"] == expected(TOTALS.format("kind = 'buy'"))
    rows = 'SELECT "user", max(amount) FROM events GROUP BY 1 ORDER BY 1 LIMIT 5'
    assert page.evaluate("sql => dashlake.query(sql)", rows)["rows"] == expected(rows)
    assert (page.errors, page.foreign) == ([], [])
