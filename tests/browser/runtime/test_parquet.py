"""The browser's Parquet reader against the native one, which is held to pyarrow and DuckDB."""

import datetime
import io
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dashlake.native.ports import native_ports
from dashlake.native.results import to_result
from tests.support.engine_page import PortError, natively

pytestmark = pytest.mark.browser
PUBLIC = Path(__file__).parents[4] / "shared" / "data" / "parquet-testing"
PUBLIC_FILES = sorted(PUBLIC.glob("*.parquet")) or [
    pytest.param(None, marks=pytest.mark.skip(f"no {PUBLIC}"))
]


def written(table, **options):
    pq.write_table(table, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def native_footer(path, column=None):
    async def read():
        ports, source = native_ports(), {"url": path.as_uri()}
        try:
            return await (ports.files.page_index(source, 0, column) if column else ports.files.footer(source))
        finally:
            ports.engine.close()

    return natively(read)


def right_rows(path, columns):
    """What pyarrow reads, in the given types; or what DuckDB reads, where pyarrow refuses the file."""
    with duckdb.connect() as connection:
        try:
            rows = connection.from_arrow(
                readable(pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read())
            )
        except pa.ArrowException:
            rows = connection.read_parquet(str(path))
        casts = ", ".join(f"CAST(#{place} AS {column['type']})" for place, column in enumerate(columns, 1))
        return to_result(rows.query("rows", f"SELECT {casts} FROM rows").fetch_arrow_table(), columns)["rows"]


def readable(table):
    wider = [pa.float32() if kind == pa.float16() else kind for kind in table.schema.types]
    arrays = [
        array if array.type == kind else array.cast(kind) for array, kind in zip(table, wider, strict=True)
    ]
    return pa.table(arrays, names=[f"c{place}" for place in range(len(arrays))])


def comparable(chunk, kind):
    """The two sides spell some floats differently."""
    ends = (
        {end: chunk[end] and float(chunk[end]) for end in ("min", "max")}
        if kind in ("FLOAT", "DOUBLE")
        else {}
    )
    return {"min": chunk["min"], "max": chunk["max"], "nulls": chunk["nulls"], **ends}


def assert_same_statistics(footer, native):
    for group, native_group in zip(footer["row_groups"], native["row_groups"], strict=True):
        for column, *chunks in zip(footer["columns"], group["chunks"], native_group["chunks"], strict=True):
            ours, theirs = (comparable(chunk, column["type"]) for chunk in chunks)
            assert ours == theirs, column


@pytest.mark.parametrize("path", PUBLIC_FILES, ids=lambda path: path and path.stem)
def test_public_files_read_with_the_right_values(engine, publish, path):
    footer = engine.load(publish(path.read_bytes()))
    expected = right_rows(path, footer["columns"])
    if (
        path.stem == "int96_from_spark"
    ):  # Spark wrote this one by wrapping around, and pyarrow does not undo that
        expected[-1] = ["+290000-12-30T23:00:00"]
    assert engine.rows("FROM t") == expected
    if path.stem != "incorrect_map_schema":
        assert footer["columns"] == native_footer(path)["columns"]


def awkward_table():
    moment = datetime.datetime(1969, 12, 31, 23, 59, 58, 123456)
    return pa.table(
        {
            "a.b": pa.array([2**64 - 1, 1, None], pa.uint64()),
            'my "col"': pa.array([255, 0, None], pa.uint8()),
            "tiny": pa.array([-128, 7, None], pa.int8()),
            "wide": pa.array(
                [Decimal("-1234567890123456789012345678.0123456789"), 0, None], pa.decimal128(38, 10)
            ),
            "wider": pa.array([Decimal("1" + "0" * 45), Decimal("0.5"), None], pa.decimal256(50, 2)),
            "millis": pa.array([moment.replace(microsecond=0), None, None], pa.timestamp("ms")),
            "nanos": pa.array([1, -1, None], pa.timestamp("ns")),
            "zoned": pa.array([moment, None, None], pa.timestamp("us", "Asia/Tokyo")),
            "day": [datetime.date(9999, 12, 31), datetime.date(1, 1, 1), None],
            "time": [datetime.time(23, 59, 59, 999999), datetime.time(0), None],
            "id": pa.array([uuid.UUID(int=2**127 + 5).bytes, bytes(16), None], pa.uuid()),
            "large": pa.array(["\ufeffgröße", "", None], pa.large_string()),
            "view": pa.array(["more than twelve bytes", "", None], pa.string_view()),
            "coded": pa.array(["x", "y", None]).dictionary_encode(),
            "nan": [float("nan"), 0.1, None],
            "nothing": pa.nulls(3),
            "items": pa.array([[{"a b": moment, "n": 1}], [], None]),
        }
    )


def test_awkward_types_and_statistics_match_the_native_reader(engine, publish, tmp_path):
    path = tmp_path / "awkward.parquet"
    path.write_bytes(written(awkward_table()))
    footer, native = engine.load(publish(path.read_bytes())), native_footer(path)
    assert footer["columns"] == native["columns"]
    assert_same_statistics(footer, native)
    # DuckDB's own reader gets decimals of over 38 digits wrong.
    wider = "CASE WHEN tiny < 0 THEN 1e45 WHEN tiny > 0 THEN 0.5 END::DOUBLE AS wider"
    expected = duckdb.sql(f"SELECT * REPLACE ({wider}) FROM '{path}'").fetch_arrow_table()
    assert engine.rows("FROM t") == to_result(expected, native["columns"])["rows"]


def test_intervals_keep_their_months_and_int96_its_years_at_any_depth(engine, publish, tmp_path):
    duckdb.sql("SELECT INTERVAL '14 months 3 days 1.5 seconds' AS i").write_parquet(
        str(tmp_path / "i.parquet")
    )
    engine.load(publish((tmp_path / "i.parquet").read_bytes(), "interval.parquet"))
    assert engine.rows("FROM t") == [["P1Y2M3DT1.5S"]]
    last = datetime.datetime(9999, 12, 31)
    table = pa.table({"flat": [last, None], "deep": [[{"n": 1, "at": last}], None]})
    engine.load(publish(written(table, use_deprecated_int96_timestamps=True)))
    assert engine.rows("FROM t") == [
        ["9999-12-31T00:00:00", [{"n": 1, "at": "9999-12-31T00:00:00"}]],
        [None, None],
    ]


def test_parts_of_different_widths_become_one_table_in_order(engine, publish):
    tables = [
        pa.table({"n": pa.array(values, kind)}) for values, kind in [([1], pa.int8()), ([2**40], pa.int64())]
    ]
    sources = [
        publish(written(table), f"{place}.parquet", immutable=True) for place, table in enumerate(tables)
    ]
    pieces = [{"source": source, "row_group": 0} for source in [*sources, sources[0]]]
    assert engine.call("insert", "t", pieces, [{"name": "n", "type": "HUGEINT"}]) == 3
    assert engine.call("rows", "FROM t") == {
        "columns": [{"name": "n", "type": "HUGEINT"}],
        "rows": [[1], [2**40], [1]],
    }


def paged_table(rows):
    numbers = np.arange(rows)
    return pa.table(
        {
            "n": numbers,
            "word": pa.array((numbers * 7919 % 5000).astype(str), mask=numbers % 11 == 0),
            "pair": pa.ListArray.from_arrays(np.arange(rows + 1, dtype="int32") * 2, np.arange(2 * rows)),
        }
    )


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("indexed", [True, False])
def test_slices_give_just_their_rows(engine, bare, publish, indexed, version):
    table = paged_table(200_000)
    options = {"write_page_index": indexed, "data_page_version": version, "use_dictionary": ["word"]}
    content = written(table, data_page_size=8192, **options)
    slices = [(0, 3), (50_001, 52_000), (199_990, 200_000)]
    engine.load(
        publish(content), pieces=[{"row_group": 0, "start": start, "end": end} for start, end in slices]
    )
    expected = [list(row.values()) for start, end in slices for row in table[start:end].to_pylist()]
    assert engine.rows("FROM t") == expected
    assert bare.bytes("data/") < len(content) * (0.15 if indexed else 1.05)


def test_a_slice_of_duckdbs_delta_encoding_is_read(engine, publish, tmp_path):
    rows = "SELECT range * 7 AS n, 'row ' || range AS word FROM range(100000)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/v2.parquet' (PARQUET_VERSION v2)")
    source = publish((tmp_path / "v2.parquet").read_bytes())
    engine.load(source, pieces=[{"row_group": 0, "start": 1000, "end": 3500}])
    assert engine.rows("FROM t") == [[7 * n, f"row {n}"] for n in range(1000, 3500)]


def test_the_page_index_matches_the_native_readers(engine, publish, tmp_path):
    path = tmp_path / "paged.parquet"
    path.write_bytes(written(paged_table(20_000), write_page_index=True, data_page_size=4096))
    source = publish(path.read_bytes())
    for column in ("n", "word"):
        pages = engine.call("pageIndex", source, 0, column)
        assert len(pages) > 3
        assert pages == native_footer(path, column)


def test_a_row_group_of_ten_million_rows_is_read_once_in_batches(engine, bare, publish):
    rows, batch = 10_000_000, 1_000_000
    values = np.random.default_rng(1).integers(0, 2**40, rows)
    content = written(pa.table({"v": values}), row_group_size=rows, use_dictionary=False, compression="none")
    source, before, total = publish(content), engine.call("memoryBytes"), 0
    columns = engine.call("footer", source)["columns"]
    for start in range(0, rows, batch):
        piece = {"source": source, "row_group": 0, "start": start, "end": start + batch}
        engine.call("insert", "t", [piece], columns)
        total += int(engine.rows("SELECT sum(v) FROM t")[0][0])
    assert total == sum(int(part.sum()) for part in np.split(values, 10))
    assert bare.bytes("data/") < 1.01 * len(content)
    assert engine.call("memoryBytes") - before < 160 * 2**20


def test_columns_are_projected_and_fetched_in_few_parallel_requests(engine, bare, publish):
    random = np.random.default_rng(2)
    table = pa.table({name: random.random(400_000) for name in "abcdefgh"})
    content = written(table, row_group_size=50_000, use_dictionary=False)
    source, bare.bends.delay = publish(content), 0.05
    try:
        engine.load(source, names=["c", "d"])
    finally:
        bare.bends.delay = 0
    assert engine.rows("SELECT max(c), min(d) FROM t") == [
        [max(table["c"].to_numpy()), min(table["d"].to_numpy())]
    ]
    assert len(bare.requests("data/")) == 1 + 8
    assert bare.bytes("data/") < 0.26 * len(content)
    assert bare.most_at_once > 2


def scrambled(content):
    return content[:4] + bytes(byte ^ 0x5A for byte in content[4:200]) + content[200:]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-100], "is a Parquet file that was cut short"),
        (lambda content: b"", "is empty"),
        (lambda content: b"<!DOCTYPE html><title>Sign in</title>", "is not a Parquet file"),
        (lambda content: content[:-200] + bytes(192) + content[-8:], "is a damaged Parquet file"),
        (scrambled, "is a damaged Parquet file"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is(engine, publish, spoil, message):
    content = written(pa.table({"n": range(1000)}), store_schema=False)
    engine.call("execute", "DROP TABLE IF EXISTS t")
    with pytest.raises(PortError, match=f"bad.parquet {message}"):
        engine.load(publish(spoil(content), "bad.parquet"))
    assert engine.rows("SELECT count(*) FROM duckdb_tables() WHERE table_name = 't'") == [[0]]
    engine.load(publish(content, "bad.parquet"))
    assert engine.rows("SELECT sum(n) FROM t") == [[499_500]]
