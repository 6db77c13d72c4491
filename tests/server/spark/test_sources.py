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
from tests.support.fixtures.sites import content_of, write_project
from tests.support.saved_files import saved_files

MESSY_CSV = (
    "id;Größe;price;day;at;zip;note\n"
    '1;1,5;1.200,50 €;31.01.2024;2024-01-31 09:30;01234;"a;b\nc"\n'
    "2;n/a;3,25 €;01.02.2024;2024-02-01 10:00:05;99999; O'Brien \\\n"
    '3;2;;29.02.2024;;00001;"say ""hi"""\n'
)
JSON_LINES = (
    '{"z": 1, "day": "2024-02-29", "a": [1.5], "s": ""}\n{"z": null, "day": null, "a": [], "s": "x"}\n'
)
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:1\nsize 1\n"
ONE_ROW = pa.table({"n": [1]})
LONG_CSV = "a,b,c\n" + "1,2,x\n" * 500


@pytest.fixture
def folder_of(warehouse_of, tmp_path):
    """A warehouse whose table `t` is a folder of these files, which Spark therefore splits itself."""

    def open_folder(files, options=""):
        write_project(tmp_path, "", {f"parts/{name}": content for name, content in files.items()})
        return warehouse_of(tmp_path, script(f"path = 'parts', {options}"))

    return open_folder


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
        ("path = 'flights.parquet'", "flights.parquet is an HTML page", "'flights.parquet'"),
        ("path = 'lfs.parquet'", "lfs.parquet is a Git LFS pointer, not the data", "'lfs.parquet'"),
        ("path = 'short.parquet'", "short.parquet is not a whole Parquet file", "'short.parquet'"),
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
    (tmp_path / "lfs.parquet").write_text(LFS_POINTER)
    (tmp_path / "short.parquet").write_bytes(content_of(ONE_ROW)[:-20])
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

    assert_same_table(warehouse.table("FROM t"), expected)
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
@pytest.mark.parametrize("name", ["bom", "crlf", "cr", "utf-16", "utf-16-without-bom", "decimal-commas"])
def test_a_csv_in_a_folder_gives_the_table_of_the_clean_file(folder_of, tmp_path, name):
    files = saved_files()
    (tmp_path / "clean.csv").write_bytes(files["clean.csv"])
    table = folder_of({"t.csv": files[f"{name}.csv"]}).table("FROM t")
    assert_same_table(table, as_the_client_reads(tmp_path / "clean.csv"))


@pytest.mark.spark
@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("t.csv", LONG_CSV + "77\n4,5,x\n", r"t\.csv.*record: 77"),
        ("t.csv", LONG_CSV + '3,4,"open\n5,6,x\n', r"t\.csv has a quote that is never closed.*: open"),
        ("t.csv", LONG_CSV + '3,4,"open' + "\r\n5,6,x" * 3, r"t\.csv has a quote that is never closed"),
        ("t.csv", LONG_CSV + '3,"open,x\n5,6,x\n', r"t\.csv.*open"),
        ("t.csv", f"{LONG_CSV}3,4,Zoë\n".encode("cp1252"), r"t\.csv is not all UTF-8.*encoding.*3, 4, Zo"),
        ("t.csv", "Orders, 2024\n\n" + LONG_CSV, "lines above its header"),
        ("t.csv", "a,b\n03/04/2024,1\n", "ambiguous.*date_format"),
        ("t.csv", LFS_POINTER, "Git LFS pointer"),
        ("t.json", LFS_POINTER, "Git LFS pointer"),
    ],
    ids=["short", "quote", "quote-crlf", "inner-quote", "encoding", "title", "date", "lfs-csv", "lfs-json"],
)
def test_a_fault_in_a_folder_of_text_is_named(folder_of, name, content, said):
    with pytest.raises(DashlakeError, match=said):
        folder_of({name: content}).table("SELECT count(*) FROM t")


@pytest.mark.spark
@pytest.mark.parametrize(
    ("last_row", "options", "value"),
    [
        ('1.5,2,"Pat\n1 High St, Ely, UK"', "", "Pat\n1 High St, Ely, UK"),
        ('1.5,2,"x\n4,5,x\n"', "options = (multiLine = true)", "x\n4,5,x\n"),
        ("1.5,2,\ufffd", "options = (encoding = 'utf-8')", "\ufffd"),
    ],
)
def test_what_only_looks_like_a_fault_far_down_is_read(folder_of, last_row, options, value):
    table = folder_of({"t.csv": f"{LONG_CSV}{last_row}\n"}, options).table("FROM t WHERE a > 1")
    assert table.to_pylist() == [{"a": 1.5, "b": 2, "c": value}]


@pytest.mark.spark
@pytest.mark.parametrize(
    ("name", "content"),
    [("t.parquet", ONE_ROW), ("t.csv", "n\n1\n"), ("t.json", '{"n": 1}\n')],
    ids=["parquet", "csv", "json"],
)
def test_folders_keep_null_the_empty_string_and_codes_apart(folder_of, name, content):
    folders = {
        "city=/zip=01234/year=2024": ("", "01234", 2024),
        "city=NULL/zip=01234/year=NULL": (None, "01234", None),
        "city=__HIVE_DEFAULT_PARTITION__/zip=99999/year=2024": (None, "99999", 2024),
        "city=a%2Fb c+d/zip=99999/year=2025": ("a/b c+d", "99999", 2025),
    }
    warehouse = folder_of({f"{folder}/{name}": content for folder in folders})
    expected = [{"n": 1, "city": city, "zip": code, "year": year} for city, code, year in folders.values()]
    assert warehouse.table("FROM t ORDER BY zip, year").to_pylist() == expected
    first = warehouse.source("t").files[0]
    assert warehouse.restricted("t", [first.path]).table("FROM t").to_pylist() == expected[:1]


@pytest.mark.spark
def test_a_code_in_the_name_of_a_folder_of_text_keeps_its_zeros(folder_of):
    assert folder_of({"zip=01234/t.csv": "n\n1\n"}).table("FROM t").to_pylist() == [{"n": 1, "zip": "01234"}]


@pytest.mark.spark
def test_each_unit_of_time_and_polars_types_read_as_in_duckdb(folder_of, tmp_path):
    item = pa.struct([("a", pa.int64()), ("b", pa.large_string())])
    columns = {
        f"{unit}.{zone}": pa.array([-1001, 1_710_064_800_123, None], pa.timestamp(unit, zone))
        for unit in ("ms", "us", "ns")
        for zone in (None, "UTC")
    }
    for kind in (pa.time32("ms"), pa.time64("us"), pa.time64("ns")):
        columns[f"time_{kind.unit}"] = pa.array([0, 3_601_000, None], kind)
    columns["view"] = pa.array(["a", "", None], pa.string_view())
    columns["items"] = pa.array([[{"a": 1, "b": "x"}], [], None], pa.large_list(item))
    warehouse = folder_of({"t.parquet": pa.table(columns)})
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET TimeZone = 'UTC'")
        expected = database.read_parquet(str(tmp_path / "parts" / "t.parquet")).fetch_arrow_table()
    assert_same_table(warehouse.table("FROM t"), expected)


@pytest.mark.spark
def test_files_that_count_time_in_different_units_are_refused(folder_of):
    files = {f"{unit}.parquet": pa.table({"at": pa.array([1], pa.timestamp(unit))}) for unit in ("us", "ns")}
    with pytest.raises(DashlakeError, match='"at" in different units'):
        folder_of(files)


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
