import json
from pathlib import Path

import pytest

from dashlake_core.supported_functions import AGGREGATE, SCALAR
from tests.support.engine_page import PortError

pytestmark = pytest.mark.browser
CASES = json.loads((Path(__file__).parents[2] / "cases" / "results.json").read_text())
ENDLESS = "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 7"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_values_have_the_native_json_form(engine, case):
    assert engine.rows(case["sql"]) == case["rows"]


def test_rows_name_their_types_as_describe_does(engine):
    for sql in ("SELECT 1::UTINYINT, 1::FLOAT, 'a', true", "SELECT sum(1), [1.5], 'a'::ENUM('a', 'b')"):
        assert engine.call("rows", sql)["columns"] == engine.call("describe", sql)


@pytest.mark.parametrize("method", ["describe", "rows"])
@pytest.mark.parametrize(
    ("sql", "kind"), [("SELECT 'größe 😀', nope", "Binder"), ("SELECT '😀', ) nope", "Parser")]
)
def test_an_error_has_its_place_in_code_points(engine, method, sql, kind):
    with pytest.raises(PortError) as raised:
        engine.call(method, sql)
    fault = raised.value.fault
    assert (fault["name"], fault["kind"], fault["position"]) == ("EngineError", kind, sql.index(",") + 2)
    assert "exception_type" not in fault["message"]


def test_a_long_query_lets_others_pass_and_can_be_cancelled(engine):
    passed, cancelled = engine.page.evaluate(
        """async sql => {
            const endless = engine.asCore("rows", [sql]);
            const other = "SELECT count(*) FROM range(3000000) WHERE range % 3 = 0";
            const passed = await engine.asCore("rows", [other]);
            endless.cancel();
            return [passed.value.rows, await endless];
        }""",
        ENDLESS,
    )
    assert passed == [[1_000_000]]
    assert "error" in cancelled


def test_a_query_out_of_memory_fails_alone(engine):
    engine.call("execute", "CREATE TABLE kept AS SELECT 42; SET memory_limit = '40MB'")
    try:
        with pytest.raises(PortError) as raised:
            engine.rows(
                "SELECT count(DISTINCT range::VARCHAR || 'padding to leave the header') FROM range(9999999)"
            )
    finally:
        engine.call("execute", "SET memory_limit = '3GB'")
    assert raised.value.fault["kind"] == "Out of Memory"
    assert engine.rows("FROM kept") == [[42]]


def test_sql_reads_staged_files_and_nothing_else(engine, bare, publish):
    source = publish(b"a,b\n1,x\n", "table.csv")
    put = "async (text) => (await engine.asCore('putFile', [new TextEncoder().encode(text)])).value"
    path = engine.page.evaluate(put, "a,b\n1,x\n")
    assert engine.rows(f"FROM read_csv('{path}')") == [[1, "x"]]
    engine.call("dropFile", path)
    bare.clear()
    for gone in (path, source["url"]):
        with pytest.raises(PortError):
            engine.rows(f"FROM read_csv('{gone}')")
    assert bare.requests() == []


def test_the_list_of_functions_is_the_browsers(engine):
    kinds = (
        "function_type IN ('scalar', 'aggregate', 'macro') AND regexp_matches(function_name, '^[a-z]\\w*$')"
    )
    found = engine.rows(
        f"SELECT DISTINCT lower(function_name) FROM duckdb_functions() WHERE internal AND {kinds}"
    )
    assert {name for (name,) in found} <= SCALAR | AGGREGATE
    assert not {"current_date", "json_extract"} & SCALAR
