"""One statement changed in a script of 50, beside a full run, from `setScript` to the drawn board.

Both run in one warm studio with result caches off. Before each full run the script is emptied.
"""

import itertools
import tempfile
from pathlib import Path

import duckdb

from dashlake.pipeline.build import build
from tests.benchmarks.datasets import flights
from tests.benchmarks.measure import Measurement, turns
from tests.support.authoring import StudioPage
from tests.support.fixtures.browser import Pages, build_assets, launch_chromium
from tests.support.fixtures.sites import write_project
from tests.support.host import Host
from tests.support.viewing import assert_rows, expected_rows

ROWS = 1_000_000
SETTINGS = "SET optimize.cache = false;\nSET optimize.derive = false;\n"
GROUPS = ("hour(date)", "isodow(date)", "origin", "floor(distance / 250)", "floor(delay / 60)", "day(date)")
MEASURES = ("count(*)", "avg(delay)", "max(distance)", "sum(distance)")
QUERIES = [f"SELECT {group} AS x, {measure} AS y FROM flights" for measure in MEASURES for group in GROUPS][
    :23
]
TIMED = """async (text) => {
    const start = performance.now();
    await dashlake.setScript(text);
    await dashlake.idle();
    return performance.now() - start;
}"""


def query_of(number, least):
    return f"{QUERIES[number]} WHERE distance > {least if number == 1 else 0} GROUP BY 1"


def script_of(least):
    charts = (
        f"CREATE TABLE t{number} AS {query_of(number, least)};\n"
        f"VISUALIZE t{number} USING BAR CHART (name = 'c{number}', position.width = 4);\n"
        for number in range(len(QUERIES))
    )
    return f"{SETTINGS}IMPORT raw FROM 'flights.parquet';\nLOAD flights FROM raw;\n{''.join(charts)}"


def run(repeats, scale):
    data = flights(ROWS * scale)
    database = duckdb.connect()
    database.read_parquet(str(data)).create_view("flights")
    build_assets()
    measurements = []
    with tempfile.TemporaryDirectory() as folder, launch_chromium() as browser:
        site = Path(folder, "site")
        build(write_project(Path(folder, "project"), script_of(0), {"flights.parquet": data}), site)
        for delay in (0, 40):
            with Host(site, delay=delay / 1000) as host:
                pages = Pages(browser)
                times = _times(StudioPage(pages(f"{host.url}studio.html")).ready(), database, repeats)
                pages.close()
            name = f"one of 50 statements changed, {delay} ms"
            measurements.append(
                Measurement(name, "ms", times["edit"], times["full"], "a full run", at_least=10)
            )
    return measurements


def _times(studio, database, repeats):
    thresholds = itertools.count(100, 25)

    def edit():
        least = next(thresholds)
        elapsed = studio.page.evaluate(TIMED, script_of(least))
        assert_rows(studio.rows("c1"), expected_rows(database, query_of(1, least)))
        return elapsed

    def full():
        studio.set(SETTINGS)
        return edit()

    edit()
    return turns(repeats, {"edit": edit, "full": full})
