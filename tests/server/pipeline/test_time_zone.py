"""Spark's timestamps are zoned, and a script's zone decides their days and hours on Spark as in DuckDB."""

import datetime

import pyarrow as pa
import pytest

from dashlake.pipeline.build import build
from tests.support.built import manifest_of, painted
from tests.support.dashboard import assert_same, expected, plain_duckdb, site_dashboard
from tests.support.fixtures.sites import write_project

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("small_assets")]

ZONE = "Europe/Berlin"
CHARTS = {
    "days": "SELECT date_trunc('day', seen) AS day, count(*) AS n FROM visits WHERE {} GROUP BY 1",
    "hours": "SELECT hour(seen) AS hour, count(*) AS n FROM visits WHERE {} GROUP BY 1",
}


def test_rollups_follow_the_scripts_zone_across_its_clock_changes(spark, tmp_path):
    starts = [datetime.datetime(2024, month, day, tzinfo=datetime.UTC) for month, day in ((3, 29), (10, 25))]
    seen = [start + datetime.timedelta(minutes=step) for start in starts for step in range(0, 5760, 7)]
    visits = pa.table({"seen": seen, "page": [number % 3 for number in range(len(seen))]})
    script = (
        f"SET time_zone = '{ZONE}'; SET optimize.answers = false;"
        "IMPORT raw FROM SPARK (path = 'visits.parquet'); LOAD visits FROM raw; DECLARE least AS BIGINT;"
    )
    for name, sql in CHARTS.items():
        script += f"VISUALIZE ({sql.format('page >= main.least')}) USING JSON (name = '{name}');"
    build(write_project(tmp_path, script, {"visits.parquet": visits}), tmp_path / "site", spark=spark)

    assert max(each["rows"] for each in manifest_of(tmp_path / "site")["datasets"].values()) < len(seen) / 2
    with site_dashboard(tmp_path / "site") as board, plain_duckdb(ZONE, visits=visits) as raw:
        board.inputs(least=1)
        for name, sql in CHARTS.items():
            assert_same(board.drawn(name), expected(raw, sql.format("page >= 1")))


def test_a_difference_in_calendar_days_is_left_to_duckdb(spark, tmp_path):
    seen = datetime.datetime(2024, 3, 30, 11, tzinfo=datetime.UTC)
    visits = pa.table({"seen": [seen], "gone": [seen + datetime.timedelta(hours=23)]})
    script = (
        f"SET time_zone = '{ZONE}'; IMPORT raw FROM SPARK (path = 'visits.parquet'); LOAD visits FROM raw;"
        "VISUALIZE (SELECT sum(epoch(gone - seen)) / 3600 AS hours FROM visits) USING VALUE (name = 'stay');"
    )
    build(write_project(tmp_path, script, {"visits.parquet": visits}), tmp_path / "site", spark=spark)
    assert painted(tmp_path / "site") == {"stay": [[24]]}
