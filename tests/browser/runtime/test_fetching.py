"""Range reads from hosts that bend HTTP, counted request by request."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.engine_page import PortError

pytestmark = pytest.mark.browser
ROWS = 200_000


def parquet(first):
    table = pa.table({"n": np.arange(first, first + ROWS), "noise": np.random.default_rng(0).random(ROWS)})
    pq.write_table(
        table, buffer := io.BytesIO(), row_group_size=ROWS // 4, use_dictionary=False, compression="none"
    )
    return buffer.getvalue()


CONTENT = parquet(0)


def read(engine, source):
    engine.load(source, names=["n"])
    assert engine.rows("SELECT count(*), max(n) FROM t") == [[ROWS, ROWS - 1]]


@pytest.fixture
def elsewhere(serve, tmp_path, engine):
    """The file on another origin."""
    (tmp_path / "file.parquet").write_bytes(CONTENT)
    engine.notices()

    def start(**bends):
        host = serve(tmp_path, **{"cors": "exposed", **bends})
        return host, {"url": host.url + "file.parquet"}

    return start


@pytest.mark.parametrize(
    "bends",
    [{}, {"head": False}, {"cors": "hidden"}, {"gzip": True}, {"wrong_types": True}, {"validators": False}],
    ids=str,
)
def test_single_range_gets_are_enough(engine, elsewhere, bends):
    host, source = elsewhere(**bends)
    read(engine, source)
    assert {request.method for request in host.requests()} <= {"GET", "OPTIONS"}
    assert all(request.range and "," not in request.range for request in host.log if request.method == "GET")
    assert host.bytes() < 0.55 * len(CONTENT)
    assert engine.notices() == {}


def test_a_host_that_allows_no_preflight_is_read_by_simple_ranges(engine, elsewhere):
    host, source = elsewhere(cors="hidden", headers={"Access-Control-Allow-Headers": "x-nothing"})
    read(engine, source)
    ranges = [request.range for request in host.log if request.method == "GET"]
    assert ranges.count(None) == 1
    assert len(ranges) == 1 + 1 + 4


def test_a_whole_body_in_answer_to_a_range_is_used_once(engine, elsewhere):
    host, source = elsewhere(ranges=False)
    read(engine, source)
    assert host.bytes() == len(CONTENT)
    assert "without byte ranges" in engine.notices()["no-ranges"]


@pytest.mark.parametrize("cors", ["exposed", "hidden"])
def test_ranges_of_compressed_bytes_are_not_trusted(engine, elsewhere, cors):
    _, source = elsewhere(gzip_ranges=True, cors=cors)
    read(engine, source)
    assert "whole file" in engine.notices()["no-ranges"]


def test_a_host_without_cors_gets_an_error_that_names_the_setting(engine, elsewhere):
    _, source = elsewhere(cors=None)
    with pytest.raises(PortError, match=r"CORS.*Access-Control-Allow-Origin"):
        read(engine, source)


@pytest.mark.parametrize("fault", [429, 503, "drop", "short"])
def test_passing_faults_are_tried_again(engine, bare, publish, fault):
    source = publish(CONTENT, immutable=True)
    bare.fail(source["url"].removeprefix(bare.url), fault, None, fault, fault)
    read(engine, source)
    assert len(bare.requests("data/")) == 1 + 4 + 3


def test_a_file_that_changes_between_ranges_is_never_mixed(engine, bare, publish):
    source = publish(parquet(ROWS))
    columns = engine.call("footer", source)["columns"]
    publish(CONTENT)
    with pytest.raises(PortError, match="changed while it was being read"):
        engine.call("insert", "t", [{"source": source, "row_group": 0}], columns)
    assert "changed" in engine.notices()
    read(engine, source)


@pytest.mark.parametrize(
    ("served", "message"),
    [
        (None, "answered 404.*published again"),
        (CONTENT[:-9], "damaged or cut short"),
        (b"<!doctype html><title>Not here</title>", "is an HTML page"),
        (b"version https://git-lfs.github.com/spec/v1", "is a Git LFS pointer"),
    ],
    ids=["missing", "short", "page", "pointer"],
)
def test_a_file_of_the_site_that_is_missing_or_replaced_is_named(engine, bare, publish, served, message):
    source = publish(served or b"", immutable=True) | {"bytes": len(CONTENT)}
    if served is None:
        (bare.folder / source["url"].removeprefix(bare.url)).unlink()
    with pytest.raises(PortError, match=f"file.parquet.*{message}"):
        read(engine, source)
    read(engine, publish(CONTENT, immutable=True))


def test_cancel_stops_the_requests_and_leaves_no_table(engine, bare, publish):
    source = publish(CONTENT)
    columns = engine.call("footer", source)["columns"]
    before = engine.call("traffic")["bytes"]
    bare.hold("data/")
    try:
        pieces = [{"source": source, "row_group": number} for number in range(4)]
        engine.page.evaluate(
            "args => { window.job = engine.asCore('insert', args) }", ["cancelled", pieces, columns]
        )
        while len(bare.requests("data/")) < 2:
            engine.page.wait_for_timeout(20)
        assert "error" in engine.page.evaluate("(job.cancel(), job)")
    finally:
        bare.release()
    assert engine.rows("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'cancelled'") == [[0]]
    assert engine.call("traffic")["bytes"] == before


def test_a_local_file_of_several_gigabytes_is_read_in_slices(engine, tmp_path):
    footer_bytes = int.from_bytes(CONTENT[-8:-4], "little") + 8
    with (tmp_path / "huge.parquet").open("wb") as file:
        file.write(CONTENT[:-footer_bytes])
        file.seek(5 * 2**30)  # a hole, which takes no room on disk
        file.write(CONTENT[-footer_bytes:])
    engine.page.evaluate("document.body.innerHTML = '<input type=file>'")
    engine.page.set_input_files("input", tmp_path / "huge.parquet")
    engine.page.evaluate(
        "engine.asPage('addFile', ['local:1/huge.parquet', document.querySelector('input').files[0]])"
    )
    before = engine.call("traffic")["bytes"]
    read(engine, {"url": "local:1/huge.parquet"})
    assert engine.call("traffic")["bytes"] - before < 0.55 * len(CONTENT)
