"""500,000 points on 2,000 pixels in DuckDB-Wasm, beside M4 and beside drawing them all.

Both are given the range of x, as a chart has it from its scale. Our time includes the survey of y.
"""

import json
from functools import partial

from dashlake_core.charts.am4 import reduce
from dashlake_core.charts.series import Series
from tests.benchmarks.boards import opened
from tests.benchmarks.engines import OUR_DUCKDB, duckdb_site
from tests.benchmarks.measure import Measurement, turns
from tests.support.pixels import picture

WIDTH = 2000
COLUMNS = [{"name": "x", "type": "DOUBLE"}, {"name": "y", "type": "DOUBLE"}]
POINTS = "SELECT i::DOUBLE AS x, sin(i / 9000) * 50 + hash(i) % 1000 / 50 AS y FROM range({}) t(i)"
# Figure 8 of the thesis, made distinct as its text asks.
M4 = """
WITH m4 AS (
  SELECT round({width} * (x - {low}) / ({high} - {low})) AS k,
    min(x) AS min_x, max(x) AS max_x, min(y) AS min_y, max(y) AS max_y
  FROM points GROUP BY k)
SELECT DISTINCT k, x, y FROM m4, points
WHERE k = round({width} * (x - {low}) / ({high} - {low}))
  AND (y = min_y OR y = max_y OR x = min_x OR x = max_x)
"""


class TimedEngine:
    def __init__(self, page):
        self.page, self.milliseconds = page, 0

    def run(self, sql):
        self.milliseconds += self.page.evaluate("(sql) => bare.time(sql)", sql)
        return self.milliseconds

    async def rows(self, sql):
        self.run(sql)
        return {"rows": self.page.evaluate("bare.rows()")}


def am4(page, high):
    engine = TimedEngine(page)
    try:  # this engine never waits, so the coroutine ends in one step
        reduce(engine, "points", COLUMNS, Series("x", ("y",), (), False), WIDTH, [0, high]).send(None)
    except StopIteration as finished:
        return engine.run(finished.value)


def run(repeats, scale):
    count = int(500_000 * scale)
    with opened(duckdb_site("am4", OUR_DUCKDB, {}), 0) as (page, _):
        timed = partial(page.evaluate, "(sql) => bare.time(sql)")
        timed(f"CREATE TABLE points AS {POINTS.format(count)}")
        everything = partial(timed, "FROM points")
        sides = {
            "am4": partial(am4, page, count - 1),
            "m4": partial(timed, M4.format(width=WIDTH, low=0, high=count - 1)),
        }

        def shown(query):
            query()
            return picture(json.loads(page.evaluate("JSON.stringify(bare.rows())")), 0, count - 1, WIDTH)

        def drawn(query):
            return query() + page.evaluate("(width) => bare.draw(width)", WIDTH)

        assert shown(sides["am4"]) == shown(everything), "AM4 changes the picture"
        turns(10, sides)  # until the browser has optimized the engine's code
        queries = turns(4 * repeats, sides)
        drawings = turns(repeats, {"am4": partial(drawn, sides["am4"]), "all": partial(drawn, everything)})
    return [
        Measurement("query", "ms", *queries.values(), "M4", at_least=2),
        Measurement("query and drawing", "ms", *drawings.values(), "all points"),
    ]
