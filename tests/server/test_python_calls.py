import asyncio
import datetime

import httpx
import numpy as np
import pyarrow as pa
import pytest

import dashlake
from tests.support.fixtures.sites import write_project

SCRIPT = """
IMPORT file FROM 'sales.csv'; LOAD sales FROM file;
DECLARE period AS DATE[2]; DECLARE least_amount AS INTEGER (default = 0); DECLARE upload AS FILE;
LOAD uploaded FROM upload;
CREATE VIEW chosen AS FROM sales WHERE matches(day, main.period) AND amount >= main.least_amount;
VISUALIZE chosen USING TABLE;
"""
FILES = {"sales.csv": "day,amount\n2024-03-01,5\n2024-03-02,7\n2024-04-01,11\n"}


def test_query_takes_python_values_even_inside_an_event_loop(tmp_path, small_assets):
    script = write_project(tmp_path, SCRIPT, FILES)
    inputs = {"period": (datetime.date(2024, 3, 1), datetime.date(2024, 3, 31)), "least_amount": np.int64(6)}

    async def cell():
        return dashlake.query(script, "SELECT * FROM chosen", inputs=inputs)

    assert asyncio.run(cell()) == pa.table({"day": [datetime.date(2024, 3, 2)], "amount": [7]})
    dashlake.build(script, tmp_path / "site")
    for target in (script, tmp_path / "site"):
        assert (
            dashlake.query(target, "FROM uploaded", inputs={"upload": tmp_path / "sales.csv"}).num_rows == 3
        )
    with pytest.raises(dashlake.DashlakeError, match="query:1:6"):
        dashlake.query(script, "FROM nothing")


@pytest.mark.parametrize(
    ("kind", "given", "text"),
    [
        ("INTEGER[]", "2024", "[2024]"),
        ("VARCHAR[]", "true", "[true]"),
        ("INTEGER[]", "[1, 2]", "[1, 2]"),
        ("INTEGER[]", np.array([1, 2]), "[1, 2]"),
        ("INTEGER[]", np.array([1]), "[1]"),
        ("DATE", np.datetime64("2024-03-01"), "2024-03-01"),
    ],
)
def test_an_input_takes_one_member_for_a_list_and_numpys_values(tmp_path, kind, given, text):
    script = write_project(tmp_path, f"DECLARE v AS {kind};")
    assert dashlake.query(script, "SELECT $v::VARCHAR AS v", inputs={"v": given})["v"].to_pylist() == [text]


@pytest.mark.parametrize("call", [dashlake.query, dashlake.explain])
def test_an_unknown_place_to_run_is_refused(tmp_path, call):
    with pytest.raises(ValueError, match="not 'server'"):
        call(write_project(tmp_path, SCRIPT, FILES), "FROM sales", on="server")


def test_show_serves_until_it_is_closed(tmp_path, small_assets):
    shown = dashlake.show(write_project(tmp_path, SCRIPT, FILES))
    assert f'<iframe src="{shown.url}"' in shown._repr_html_()
    assert httpx.get(f"{shown.url}manifest.json").json()["files"].keys() == {"sales.csv"}
    shown.close()
    with pytest.raises(httpx.ConnectError):
        httpx.get(shown.url)


@pytest.mark.spark
def test_a_script_reads_on_the_callers_session_and_a_site_only_what_it_has(spark, tmp_path, small_assets):
    text = "IMPORT s FROM SPARK (path = 't.parquet'); LOAD t FROM s;"
    text += "VIZ (SELECT k, sum(v) FROM t GROUP BY k) USING BAR"
    script = write_project(
        tmp_path, text, {"t.parquet": pa.table({"k": ["a", "a", "b"], "v": [1, 2, 4], "w": [7, 8, 9]})}
    )
    for on in ("client", "spark"):
        assert dashlake.query(script, "SELECT max(w) AS w FROM t", on=on, spark=spark).to_pylist() == [
            {"w": 9}
        ]
    dashlake.build(script, tmp_path / "site", spark=spark)
    assert dashlake.query(tmp_path / "site", "SELECT sum(v) AS v FROM t").to_pylist() == [{"v": 7}]
    with pytest.raises(dashlake.DashlakeError, match="publish"):
        dashlake.query(tmp_path / "site", "SELECT * FROM t")
    assert spark.range(3).count() == 3


@pytest.mark.spark
def test_explain_says_why_spark_leaves_a_part_to_duckdb(spark, tmp_path):
    text = "IMPORT s FROM SPARK (path = 't.parquet'); LOAD t FROM s;"
    script = write_project(tmp_path, text, {"t.parquet": pa.table({"v": [7, 7]})})
    sql = "SELECT format('{:03}', v) AS label, count(*) AS n FROM t GROUP BY 1"
    assert dashlake.query(script, sql, on="spark", spark=spark).to_pylist() == [{"label": "007", "n": 2}]
    [step] = dashlake.explain(script, sql, on="spark", spark=spark)
    [note] = [each for each in step["rewrites"] if each["name"] == "spark_dialect"]
    assert not note["applied"] and "format(VARCHAR, BIGINT) has no exact form on Spark" in str(note)
