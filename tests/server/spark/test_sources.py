import asyncio
import datetime
import gzip

import duckdb
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from dashlake.native.ports import native_ports
from dashlake.spark.schemas import source_columns
from dashlake_core.errors import DashlakeError
from dashlake_core.ingest.load import load
from dashlake_core.language.parser import parse_script
from tests.support.answers import assert_same_table

MESSY_CSV = (
    "id;Größe;price;day;at;zip;note\n"
    '1;1,5;1.200,50 €;31.01.2024;2024-01-31 09:30;01234;"a;b\nc"\n'
    "2;n/a;3,25 €;01.02.2024;2024-02-01 10:00:05;99999; O'Brien \\\n"
    '3;2;;29.02.2024;;00001;"say ""hi"""\n'
)
JSON_LINES = (
    '{"z": 1, "day": "2024-02-29", "a": [1.5], "s": ""}\n{"z": null, "day": null, "a": [], "s": "x"}\n'
)


def script(options, load_options=""):
    return f"IMPORT source FROM SPARK ({options});\nLOAD t FROM source {load_options};"


def as_the_client_reads(path):
    async def read(ports):
        await load(ports, {"url": path.as_uri()}, member=None, format=None, options=None, table="t")
        return ports.engine.arrow(await ports.engine.hold("FROM t", await ports.engine.describe("FROM t")))

    return asyncio.run(read(native_ports()))


def write_days(folder, days):
    for day in days:
        (folder / f"day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"a.b": [1, 2]}), folder / f"day={day}" / "part 0.parquet")
    (folder / "_SUCCESS").touch()


def test_local_files_are_typed_without_spark(tmp_path):
    write_days(tmp_path / "days", ["2024-01-01", "__HIVE_DEFAULT_PARTITION__"])
    (tmp_path / "t.csv").write_text("zip,n\n01234,1\n99999,2\n")

    def columns(options):
        imported, loaded = parse_script(script(options)).statements
        found = source_columns(loaded, imported, tmp_path)
        return found and [(column["name"], column["type"]) for column in found]

    assert columns("path = 'days'") == [("a.b", "BIGINT"), ("day", "DATE")]
    assert columns("path = 't.csv'") == [("zip", "VARCHAR"), ("n", "BIGINT")]
    assert columns("table = 'db.t'") is None
    assert columns("path = 'hdfs:/data/t.parquet'") is None


@pytest.mark.parametrize(
    ("options", "message", "place"),
    [
        ("path = 'flihgts.parquet'", "No file or folder at 'flihgts.parquet'", "'flihgts.parquet'"),
        ("path = 'flights.parquet'", "flights.parquet is not a whole Parquet file", "'flights.parquet'"),
        ("path = env('UNSET_NAME')", "The environment variable UNSET_NAME is not set", "env('UNSET_NAME')"),
        (
            "path = env('SECRET') || '/t.csv'",
            "No file or folder at the path from env()",
            "env('SECRET') || '/t.csv'",
        ),
    ],
)
def test_a_bad_path_is_an_error_at_its_place(tmp_path, monkeypatch, options, message, place):
    monkeypatch.setenv("SECRET", "hunter2")
    (tmp_path / "flights.parquet").write_text("<html>")
    imported, loaded = parse_script(text := script(options)).statements
    with pytest.raises(DashlakeError) as failure:
        source_columns(loaded, imported, tmp_path)
    assert (failure.value.message, text[failure.value.span.start : failure.value.span.end]) == (
        message,
        place,
    )


@pytest.mark.spark
def test_a_folder_stays_at_one_listing_and_can_be_read_in_part(warehouse_of, tmp_path):
    folder = tmp_path / "my [days]"
    write_days(folder, ["2024-01-01", "2024-01-02"])
    warehouse = warehouse_of(tmp_path, script("path = 'my [days]'"))
    warehouse.define("totals", 'SELECT day, sum("a.b")::INTEGER AS total FROM t GROUP BY day')
    write_days(folder, ["2024-01-03"])

    assert warehouse.table("FROM totals").num_rows == 2
    first, second = warehouse.source("t").files
    assert first.bytes == (folder / "day=2024-01-01" / "part 0.parquet").stat().st_size
    assert (warehouse.reads("totals"), warehouse.source("totals").files) == (["t"], None)
    (folder / "day=2024-01-01" / "part 0.parquet").write_text("no longer readable")
    part = warehouse.restricted("t", [second.path])
    assert part.table("FROM totals").to_pylist() == [{"day": datetime.date(2024, 1, 2), "total": 3}]


@pytest.mark.spark
def test_a_catalog_table_stays_at_one_listing(spark, warehouse_of, tmp_path):
    write_days(tmp_path, ["2024-01-01"])
    spark.sql(
        "CREATE TABLE pinned (`a.b` BIGINT, day DATE) USING parquet"
        f" PARTITIONED BY (day) LOCATION '{tmp_path}'"
    )
    try:
        spark.catalog.recoverPartitions("pinned")
        warehouse = warehouse_of(tmp_path, script("table = 'default.pinned'"))
        assert len(warehouse.source("t").files) == 1
        spark.sql("INSERT INTO pinned VALUES (9, DATE '2024-01-01')")
        assert warehouse.table('SELECT max("a.b") AS most FROM t').to_pylist() == [{"most": 2}]
    finally:
        spark.sql("DROP TABLE pinned")


@pytest.mark.spark
def test_a_query_is_sparks_own_sql_and_its_types_come_through(warehouse_of, tmp_path):
    query = "SELECT 1Y n, INTERVAL -36 HOURS gap, INTERVAL 14 MONTHS age, map(1, 2.5) AS m, NULL AS z"
    warehouse = warehouse_of(tmp_path, script(f"query = '{query}'"))
    expected = duckdb.sql(
        "SELECT 1::TINYINT AS n, INTERVAL '-1 day -12 hours' AS gap, INTERVAL 14 MONTH AS age,"
        " map([1], [2.5]) AS m, NULL::INTEGER AS z"
    ).fetch_arrow_table()

    assert_same_table(pa.Table.from_batches(warehouse.batches("FROM t")), expected)
    warehouse.add_frame("again", warehouse.frame("FROM t"), warehouse.columns("FROM t"))
    assert_same_table(warehouse.table("FROM again"), expected)
    assert (warehouse.source("t").files, warehouse.source("t").snapshot) == (None, None)


@pytest.mark.spark
def test_orc_and_int96_timestamps(warehouse_of, tmp_path):
    rows = pa.table(
        {"n": [1, None], "at": [datetime.datetime(9999, 12, 31), datetime.datetime(1969, 1, 1, 0, 0, 1)]}
    )
    pq.write_table(rows, tmp_path / "old.parquet", use_deprecated_int96_timestamps=True)
    pyarrow.orc.write_table(rows.select(["n"]), tmp_path / "t.orc")

    assert_same_table(warehouse_of(tmp_path, script("path = 'old.parquet'")).table("FROM t"), rows)
    assert_same_table(warehouse_of(tmp_path, script("path = 't.orc'")).table("FROM t"), rows.select(["n"]))


@pytest.mark.spark
@pytest.mark.parametrize(
    ("name", "text"), [("t.csv", MESSY_CSV), ("t.jsonl", JSON_LINES)], ids=["csv", "json"]
)
def test_text_gives_the_clients_table_as_a_file_and_as_a_folder(warehouse_of, tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="cp1252")
    (tmp_path / "parts" / "k=7").mkdir(parents=True)
    (tmp_path / "parts" / "k=7" / f"{name}.gz").write_bytes(gzip.compress(text.encode("cp1252")))
    expected = as_the_client_reads(tmp_path / name)

    assert_same_table(warehouse_of(tmp_path, script(f"path = '{name}'")).table("FROM t"), expected)
    folder = warehouse_of(tmp_path, script("path = 'parts'"))
    assert_same_table(folder.table("SELECT * EXCLUDE (k) FROM t WHERE k = 7"), expected)
    assert len(folder.source("t").files) == 1


@pytest.mark.spark
@pytest.mark.parametrize("second", ["b,a\n3,4\n", "a,b\n3,4,5\n"], ids=["other order", "extra field"])
def test_a_csv_that_does_not_match_its_folder_is_an_error(warehouse_of, tmp_path, second):
    (tmp_path / "1.csv").write_text("a,b\n1,2\n")
    (tmp_path / "2.csv").write_text(second)
    with pytest.raises(DashlakeError, match=r"2\.csv"):
        warehouse_of(tmp_path, script("path = '.'"))


@pytest.mark.spark
def test_sparks_errors_are_one_line_without_secrets(warehouse_of, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    with pytest.raises(DashlakeError) as failure:
        warehouse_of(tmp_path, script("table = concat('sales_', env('SECRET'))"))
    assert failure.value.message.startswith(
        "Spark cannot read source: The table or view `sales_***` cannot be found"
    )
    assert "\n" not in failure.value.message
    assert failure.value.span is not None
