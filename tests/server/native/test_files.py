import asyncio
import os
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dashlake.native import hosted
from dashlake.native.results import to_result
from dashlake_core import limits
from dashlake_core.errors import DashlakeError

PUBLIC = Path(__file__).parents[4] / "shared" / "data" / "parquet-testing"
ROWS = pa.table({"a": range(60_000), "b": [f"text {n * 7919 % 60_000}" for n in range(60_000)]})


@pytest.fixture
def host(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(hosted, "BACKOFF_SECONDS", (0, 0, 0))
    pq.write_table(ROWS, tmp_path / "t.parquet", row_group_size=20_000)
    return serve(tmp_path)


async def read(ports, source, names=None, pieces=None):
    footer = await ports.files.footer(source)
    columns = [column for column in footer["columns"] if names is None or column["name"] in names]
    pieces = pieces or [{"row_group": group} for group in range(len(footer["row_groups"]))]
    await ports.files.insert("t", [{"source": source, **piece} for piece in pieces], columns)
    return ports.engine.arrow(await ports.engine.hold("FROM t", columns))


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="../shared/data is not there")
def test_the_public_files_read_as_pyarrow_reads_them(ports, run):
    for path in sorted(PUBLIC.glob("*.parquet")):
        if path.name == "incorrect_map_schema.parquet":
            with pytest.raises(DashlakeError, match="Map keys must be annotated as required"):
                run(ports.files.footer({"url": path.as_uri()}))
            continue
        found = run(read(ports, {"url": path.as_uri()}))
        columns = run(ports.engine.describe("FROM t"))
        expected = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
        if path.name == "nested_structs.rust.parquet":  # DuckDB takes its timestamps as having no zone
            expected = duckdb.read_parquet(str(path)).fetch_arrow_table()
        assert to_result(found, columns) == to_result(expected, columns), path.name


def test_types_are_those_of_duckdbs_own_reader(ports, run, tmp_path):
    path, plain = tmp_path / "t.parquet", duckdb.connect()
    items = (
        "uuid() AS u, INTERVAL '1 month 2 days 3 seconds' AS i, 'b'::ENUM('a', 'b') AS e, {'x': [1.5]} AS s"
    )
    plain.execute(f"COPY (SELECT {items}, '2024-01-01'::TIMESTAMP_MS AS ms, 1 AS \"s.x\") TO '{path}'")
    assert (
        run(read(ports, {"url": path.as_uri()})).to_pylist()
        == plain.read_parquet(str(path)).fetch_arrow_table().to_pylist()
    )


def test_only_the_chunks_asked_for_are_fetched_by_single_ranges(ports, run, host):
    host.bends.head = False
    found = run(read(ports, {"url": host.url + "t.parquet"}, ["b"], [{"row_group": 1}]))
    assert found == ROWS.select(["b"]).slice(20_000, 20_000)
    assert [(request.method, request.status) for request in host.log] == [("GET", 206)] * 2
    assert (
        host.log[1].bytes
        == pq.read_metadata(host.folder / "t.parquet").row_group(1).column(1).total_compressed_size
    )
    assert run(ports.files.traffic())["bytes"] == host.bytes()


@pytest.mark.parametrize("dictionary", [False, ["b"]])
def test_a_slice_fetches_only_its_pages(ports, run, host, dictionary):
    rows = pa.table(
        {"a": range(200_000), "b": [None if n % 9 == 0 else f"v{n * 31 % 1000}" for n in range(200_000)]}
    )
    pq.write_table(
        rows, host.folder / "t.parquet", write_page_index=True, data_page_size=4096, use_dictionary=dictionary
    )
    source = {"url": host.url + "t.parquet"}
    found = run(read(ports, source, pieces=[{"row_group": 0, "start": 123_456, "end": 130_000}]))
    assert found == rows.slice(123_456, 6_544)
    assert host.bytes() - host.log[0].bytes < (host.folder / "t.parquet").stat().st_size / 10
    pages = run(ports.files.page_index(source, 0, "a"))
    assert all(page["min"] == str(page["first_row"]) for page in pages) and len(pages) > 10


def test_slices_of_a_large_group_fetch_it_once(ports, run, host):
    source = {"url": host.url + "t.parquet"}
    columns = run(ports.files.footer(source))["columns"]
    for start in range(0, 20_000, 5_000):
        run(
            ports.files.insert(
                "t", [{"source": source, "row_group": 0, "start": start, "end": start + 5_000}], columns
            )
        )
        assert run(ports.engine.rows("SELECT min(a), count(*) FROM t"))["rows"] == [[start, 5_000]]
    assert len(host.log) == 2


@pytest.mark.parametrize("bends", [{"ranges": False}, {"ranges": False, "gzip": True}, {"gzip_ranges": True}])
def test_a_host_without_usable_ranges_sends_the_file_once(ports, run, serve, host, bends, caplog):
    host = serve(host.folder, **bends)
    assert run(read(ports, {"url": host.url + "t.parquet?signature=secret"})) == ROWS
    assert [request.status for request in host.log if request.status != 206] == [200] and len(host.log) <= 2
    assert "whole file" in caplog.text and "secret" not in caplog.text


@pytest.mark.parametrize("faults", [(429, 503), ("drop", "short"), (400,)])
def test_passing_faults_are_retried(ports, run, host, faults):
    host.fail("t.parquet", *faults)
    assert run(read(ports, {"url": host.url + "t.parquet"})) == ROWS


@pytest.mark.parametrize(
    ("faults", "message"), [([503] * 9, "after 4 tries: the host answered 503"), ([404], "404")]
)
def test_lasting_faults_name_the_file(ports, run, host, faults, message):
    host.fail("t.parquet", *faults)
    with pytest.raises(DashlakeError, match=f"t.parquet.*{message}"):
        run(ports.files.footer({"url": host.url + "t.parquet"}))


@pytest.mark.parametrize("local", [False, True])
def test_two_versions_of_a_file_never_mix(ports, run, host, local):
    path = host.folder / "t.parquet"
    source = {"url": path.as_uri() if local else host.url + path.name}
    columns = run(ports.files.footer(source))["columns"]
    os.utime(path, (1, 1))
    with pytest.raises(DashlakeError, match="changed while it was being read"):
        run(ports.files.insert("t", [{"source": source, "row_group": 0}], columns))
    assert run(read(ports, source)) == ROWS


def test_cancel_does_not_wait_for_the_host(ports, run, host):
    async def scenario():
        reading = asyncio.ensure_future(ports.files.read({"url": host.url + "t.parquet"}))
        while not host.log:
            await asyncio.sleep(0.01)
        reading.cancel()
        await asyncio.wait([reading])
        return reading.cancelled()

    host.hold("t.parquet")
    assert run(scenario())


def test_a_post_is_sent_once_with_its_headers(ports, run, host):
    source = {"url": host.url + "t.parquet", "method": "POST", "headers": {"X-Key": "k"}, "body": "q"}
    assert run(read(ports, source)) == ROWS
    assert [(each.method, each.headers["x-key"], each.body, each.range) for each in host.log] == [
        ("POST", "k", b"q", None)
    ]


def test_a_download_stops_at_the_limit(ports, run, host, monkeypatch):
    monkeypatch.setattr(limits, "CSV_BYTES", 1000)
    with pytest.raises(DashlakeError, match="the most that is fetched at once"):
        run(ports.files.read({"url": host.url + "t.parquet"}))


def test_a_damaged_page_names_the_file(ports, run, host):
    path = host.folder / "t.parquet"
    path.write_bytes(b"PAR1" + bytes(500) + path.read_bytes()[504:])
    with pytest.raises(DashlakeError, match=r"t\.parquet is a damaged Parquet file"):
        run(read(ports, {"url": path.as_uri()}))


def test_a_folder_gives_its_finished_parts(ports, run, tmp_path):
    for name in ("k=1/b.parquet", "k=1/a.parquet", "_SUCCESS", ".a.parquet.crc", "_temporary/0/c.parquet"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    parts = run(ports.files.parts({"url": tmp_path.as_uri()}))
    assert parts == [{"url": (tmp_path / "k=1" / name).as_uri()} for name in ("a.parquet", "b.parquet")]
    assert run(ports.files.parts(parts[0])) is None
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(DashlakeError, match="Delta or Iceberg"):
        run(ports.files.parts({"url": tmp_path.as_uri()}))
