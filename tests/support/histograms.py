"""Three cross-filtered histograms of the benchmarks' flights: the script, and the plain SQL's answers."""

import duckdb

BINS = 24
# By chart: the expression that it groups by, its first bin and its step.
CHARTS = {
    "delay": ("floor(greatest(-60, least(delay, 179)) / 10) * 10", -60, 10),
    "hour": ("hour(date)", 0, 1),
    "distance": ("floor(least(distance, 4799) / 200) * 200", 0, 200),
}


def script(source, settings=""):
    charts = "".join(
        f"VISUALIZE (SELECT {expression} AS bin, count(*) AS n FROM flights WHERE main.pick GROUP BY 1)\n"
        f"  USING BAR CHART (name = '{name}', select = pick, position = (0, {4 * place}, 4, 3));\n"
        for place, (name, (expression, _, _)) in enumerate(CHARTS.items())
    )
    return (
        f"{settings}\nIMPORT raw FROM SPARK (path = '{source}');\nLOAD flights FROM raw;\n"
        f"DECLARE pick AS SELECTION;\n{charts}"
    )


def expected_counts(source, chart, brushed=None, low=None, high=None):
    condition = f"{CHARTS[brushed][0]} BETWEEN {low} AND {high}" if brushed else "true"
    sql = f"SELECT {CHARTS[chart][0]}, count(*) FROM read_parquet(?) WHERE {condition} GROUP BY 1 ORDER BY 1"
    with duckdb.connect() as connection:
        return [list(row) for row in connection.execute(sql, [str(source)]).fetchall()]
