"""`incremental = column` reads only what changed, and gives what a full build would."""

import json
import os
import shutil

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dashlake.pipeline.build import build
from dashlake_core.errors import ScriptErrors
from tests.support.built import contents, events, manifest_of, painted
from tests.support.fixtures.sites import write_project

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("small_assets")]

QUERIES = {
    "kinds": "SELECT kind, count(*) n, min(amount) AS low, sum(amount) AS total FROM events GROUP BY kind",
    "days": "SELECT day::VARCHAR AS date, max(amount) AS most FROM events GROUP BY 1",
}
SOURCE = (
    "IMPORT raw FROM SPARK (path = 'events', format = 'parquet'); LOAD events FROM raw (incremental = day{});"
)


def script_of(queries, options="", more=""):
    charts = (
        f"VISUALIZE ({sql} ORDER BY ALL) USING TABLE (name = '{name}');" for name, sql in queries.items()
    )
    return "\n".join([SOURCE.format(options), more, *charts])


class Project:
    def __init__(self, folder, spark):
        self.folder, self.spark, self.site = folder, spark, folder / "site"
        for day in (1, 2, 3):
            self.add(day)

    def add(self, day, name="part-0", rows=300):
        path = self.folder / "events" / f"day=2024-03-0{day}" / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(events(rows=rows, seed=day + rows).drop_columns("day"), path)

    def build(self, queries, spoiled=None, **options):
        """Returns the notes. Meanwhile the day `spoiled` is unreadable, with the same size and time."""
        files = list(self.folder.glob(f"events/day=2024-03-0{spoiled}/*"))
        originals = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

        def rewrite(change):
            for path, (content, moment) in originals.items():
                path.write_bytes(change(content))
                os.utime(path, ns=(moment, moment))

        rewrite(lambda content: content[:4] + b"\xff" * 600 + content[604:])
        report = build(write_project(self.folder, script_of(queries, **options)), self.site, spark=self.spark)
        rewrite(lambda content: content)
        with duckdb.connect() as database:
            database.read_parquet(f"{self.folder}/events/*/*.parquet", hive_partitioning=True).create(
                "events"
            )
            for path in self.folder.glob("*.parquet"):
                database.read_parquet(str(path)).create(path.stem)
            expected = {name: database.sql(f"{sql} ORDER BY ALL").fetchall() for name, sql in queries.items()}
        assert {name: list(map(tuple, rows)) for name, rows in painted(self.site).items()} == expected
        return "\n".join(report.notes)


@pytest.fixture
def project(tmp_path, spark):
    return Project(tmp_path, spark)


def test_new_late_and_deleted_rows(project):
    assert "rebuilding in full, because" in project.build(QUERIES)
    version = manifest_of(project.site)["version"]
    assert "has not changed" in project.build(QUERIES, spoiled=2)
    assert manifest_of(project.site)["version"] == version

    project.add(4)
    project.add(3, "late", rows=7)
    shutil.rmtree(project.folder / "events/day=2024-03-01")
    assert "reading 2 of 3 partitions" in project.build(QUERIES, spoiled=2)

    state = project.folder / ".dashlake" / "board.dashql"
    assert state.stat().st_mode & 0o077 == 0
    assert json.loads((state / "state.json").read_text())["format_version"] == 1
    partials = sorted(state.glob("data/*"))
    assert not {path.read_bytes() for path in partials} & set(contents(project.site).values())
    partials[0].write_bytes(b"damaged")
    assert "reading 1 of 3 partitions" in project.build(QUERIES)


def test_the_rows_of_unchanged_partitions_stay_where_they_are(project):
    queries = {"large": "SELECT kind, amount, day::VARCHAR AS date FROM events WHERE amount > 495"}

    def parts():
        [dataset] = [it for it in manifest_of(project.site)["datasets"].values() if it["kind"] == "rows"]
        return [part["path"] for part in dataset["parts"]]

    project.build(queries, options=", publish = 'rows', columns = '*'")
    before = parts()
    project.add(3, rows=900)
    assert "reading 1 of 3" in project.build(queries, spoiled=2, options=", publish = 'rows', columns = '*'")
    assert parts()[:-1] == before[:-1]
    assert parts()[-1] != before[-1]


def test_a_changed_joined_table_or_script_rebuilds_in_full_and_says_so(project):
    queries = {
        "labels": "SELECT label, sum(amount * rate) AS n FROM events JOIN rates USING (kind) GROUP BY 1"
    }
    more = "IMPORT listed FROM SPARK (path = 'rates.parquet'); LOAD rates FROM listed;"
    for rate, reason in ((2, "has no state"), (3, "a joined table has changed")):
        pq.write_table(
            pa.table({"kind": ["buy"], "label": ["Bought"], "rate": [rate]}), project.folder / "rates.parquet"
        )
        assert reason in project.build(queries, more=more)
    assert "the script has changed" in project.build(queries, more=f"{more} SET title = 'New';")


def test_a_source_with_no_listing_rebuilds_in_full_and_says_so(tmp_path, spark):
    script = """IMPORT raw FROM SPARK (query = 'SELECT id % 2 AS day FROM range(10)');
LOAD events FROM raw (incremental = day);
VISUALIZE (SELECT day, count(*) FROM events GROUP BY day) USING BAR;"""
    report = build(write_project(tmp_path, script), tmp_path / "site", spark=spark)
    assert "rebuilding in full, because events has no file listing" in report.notes[0]
    with pytest.raises(ScriptErrors, match=r':2:37: .*"dy"'):
        build(write_project(tmp_path, script.replace("= day", "= dy")), tmp_path / "site", spark=spark)
