import asyncio
import json
from pathlib import Path

import pyarrow as pa
import pytest

from dashlake_core.errors import DashlakeError, EngineError

CASES = json.loads((Path(__file__).parents[2] / "cases" / "results.json").read_text(encoding="utf-8"))
ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000000) t(i)"


def test_results_have_the_public_json_form(ports, run):
    for case in CASES:
        columns = run(ports.engine.describe(case["sql"]))
        result = ports.engine.result(run(ports.engine.hold(case["sql"], columns)))
        assert json.loads(json.dumps(result, allow_nan=False)) == {"columns": columns, "rows": case["rows"]}


@pytest.mark.parametrize("call", ["execute", "describe", "rows"])
@pytest.mark.parametrize(
    ("sql", "fault", "kind"),
    [
        ("SELECT 'größe😀', nope FROM range(1)", "nope", "Binder"),
        ("SELECT 'größe😀' a oops", "oops", "Parser"),
    ],
)
def test_an_error_has_its_place_in_characters(ports, run, call, sql, fault, kind):
    with pytest.raises(EngineError, match=fault) as caught:
        run(getattr(ports.engine, call)(sql))
    assert (caught.value.position, caught.value.kind) == (sql.index(fault), kind)


def test_a_failure_late_in_a_result_is_an_engine_error(ports, run):
    with pytest.raises(EngineError, match=r"^too far$"):
        run(
            ports.engine.rows(
                "SELECT CASE WHEN i > 900000 THEN error('too far') END FROM range(1000000) t(i)"
            )
        )


@pytest.mark.parametrize("head_start", [0, 0.05])
def test_cancel_stops_one_query_and_spares_the_rest(ports, run, head_start):
    async def scenario():
        endless = asyncio.ensure_future(ports.engine.execute(f"CREATE TABLE never AS {ENDLESS}"))
        await asyncio.sleep(head_start)
        other = asyncio.ensure_future(ports.engine.rows("SELECT count(*) FROM range(3000000)"))
        endless.cancel()
        await asyncio.wait([endless])
        return endless.cancelled(), (await other)["rows"], (await ports.engine.rows("SHOW TABLES"))["rows"]

    assert run(scenario()) == (True, [[3000000]], [])


def test_sql_reaches_only_the_files_that_it_was_given(ports, run, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    given = run(ports.engine.put_file(b"a\n2\n"))
    assert run(ports.engine.rows(f"FROM read_csv('{given}')"))["rows"] == [[2]]
    upwards = f"{Path(given).parent}/{'../' * len(Path(given).parts)}{tmp_path}/other.csv"
    for sql in [
        f"FROM read_csv('{tmp_path}/other.csv')",
        f"FROM read_text('{upwards}')",
        f"FROM glob('{tmp_path}/*')",
        f"COPY (SELECT 1) TO '{tmp_path}/out.csv'",
        f"ATTACH '{tmp_path}/out.db'",
        "SET enable_external_access = true",
        f"SET allowed_directories = ['{tmp_path}']",
    ]:
        with pytest.raises(EngineError):
            run(ports.engine.execute(sql))
    assert [path.name for path in tmp_path.iterdir()] == ["other.csv"]


def test_it_is_set_up_like_the_browser(ports, run):
    names = ("TimeZone", "autoload_known_extensions", "autoinstall_known_extensions")
    settings = ", ".join(f"current_setting('{name}')" for name in names)
    assert run(ports.engine.rows(f"SELECT {settings}"))["rows"] == [["UTC", False, False]]


def test_held_results_count_as_memory_until_released(ports, run):
    ref = run(ports.engine.hold("FROM range(100000)", [{"name": "n", "type": "BIGINT"}]))
    assert (ref["rows"], ports.engine.arrow(ref).column_names) == (100000, ["n"])
    held = run(ports.engine.memory_bytes())
    ports.engine.release(ref["id"])
    assert held - run(ports.engine.memory_bytes()) >= 800000


def test_a_stream_that_fails_keeps_its_own_error_and_leaves_no_table(ports, run):
    batch = pa.record_batch({"a": [1]})

    def batches():
        yield batch
        raise DashlakeError("the cluster went away")

    reader = pa.RecordBatchReader.from_batches(batch.schema, batches())
    with pytest.raises(DashlakeError, match=r"^the cluster went away$"):
        run(ports.engine.insert_arrow("t", reader, [{"name": "a", "type": "HUGEINT"}]))
    assert run(ports.engine.rows("SHOW TABLES"))["rows"] == []
