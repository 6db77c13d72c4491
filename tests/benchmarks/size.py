"""Every row and column of the 2013 flights: our Parquet beside the CSV and pyarrow's default Parquet."""

import tempfile
from pathlib import Path

import duckdb
import pyarrow.csv
import pyarrow.parquet as pq

from dashlake.pipeline.build import build
from tests.benchmarks.measure import Measurement
from tests.support.fixtures.browser import build_assets
from tests.support.fixtures.flights import flights_folder

SCRIPT = """IMPORT raw FROM SPARK (path = 'flights.parquet');
LOAD flights FROM raw (publish = 'rows', columns = '*');
VISUALIZE flights USING TABLE;
"""


def run(repeats, scale):
    """A build gives the same bytes each time, so one is enough."""
    build_assets()
    csv = flights_folder() / "data" / "flights.csv"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
        pq.write_table(
            pyarrow.csv.read_csv(csv, convert_options=options), default := folder / "flights.parquet"
        )
        (folder / "board.dashql").write_text(SCRIPT)
        report = build(folder / "board.dashql", folder / "site")
        [dataset] = [it for it in report.manifest["datasets"].values() if it["kind"] == "rows"]
        parts = [str(folder / "site" / part["path"]) for part in dataset["parts"]]
        assert _rows(parts) == _rows([str(default)])
        ours = [sum(each.bytes for each in report.published)]  # with its domain tables
        return [
            Measurement("all rows", "bytes", ours, [csv.stat().st_size], "the CSV", at_most=0.16),
            Measurement(
                "all rows", "bytes", ours, [default.stat().st_size], "pyarrow's default", at_most=0.8
            ),
        ]


def _rows(files):
    with duckdb.connect() as database:
        return (
            database.read_parquet(files, union_by_name=True)
            .order("ALL")
            .select("COLUMNS(*)::VARCHAR")
            .fetchall()
        )
