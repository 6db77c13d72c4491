import asyncio
import gzip
import io
from dataclasses import replace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashlake.native.files import NativeFiles
from dashlake.native.ports import native_ports
from dashlake_core.errors import DashlakeError, EngineError
from tests.support.fixtures.loading import load_url
from tests.support.saved_files import saved_files, workbook, zipped

FILES = saved_files()


def parquet():
    written = io.BytesIO()
    pq.write_table(pa.table({"a": range(1000)}), written)
    return written.getvalue()


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.xlsx", "t"])
@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"", "is empty"),
        (b"<!DOCTYPE html><title>Sign in</title>", r'is an HTML page \("Sign in"\)'),
        (
            b'<?xml version="1.0"?><Error><Code>AccessDenied</Code>',
            "is a storage service's error.*AccessDenied",
        ),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "is a Git LFS pointer"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "is an old Excel workbook"),
        (bytes(range(256)), "is a binary file"),
        (parquet()[:2000], "is a Parquet file that was cut short"),
        (FILES["clean.csv.gz"][:-20], "is a damaged archive, or was cut short"),
        (FILES["clean.xlsx"][:-100], "is a damaged archive, or was cut short"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_says_what_a_file_really_is(read, name, content, what):
    with pytest.raises(DashlakeError, match=f"^{name} {what}"):
        read(content, name)


def test_zip_members(read):
    archive = zipped({"x/a.csv": "a\n1\n", "b.json": '[{"b": 2}]', "c.parquet": parquet()})
    assert read(archive, "t.zip", "['x/a.csv']").rows == read(archive, "t.zip", "['A.csv']").rows == [[1]]
    assert read(archive, "t.zip", "['b.json']").rows == [[2]]
    [kept] = read(archive, "t.zip", "['c.parquet']").parquet
    assert pq.read_table(kept["url"]).num_rows == 1000
    with pytest.raises(DashlakeError, match=r"holds x/a.csv, b.json, c.parquet"):
        read(archive, "t.zip")
    with pytest.raises(DashlakeError, match=r"has no member 'd.csv'"):
        read(archive, "t.zip", "['d.csv']")
    with pytest.raises(DashlakeError, match="not a zip archive"):
        read("a\n1\n", "t.csv", "['a.csv']")


def test_sheets(read):
    book = workbook(first=[["a", "b"], [1, 2]], Second=[["c", "d"], [1.234, "1,5"]])
    assert read(book, "t.xlsx").names == ["a", "b"]
    assert (
        read(book, "t.xlsx", "(sheet = 'second')").rows
        == read(book, "t.xlsx", "(sheet = 2)").rows
        == [[1.234, 1.5]]
    )
    with pytest.raises(DashlakeError, match="no sheet 'third'; it has first, Second"):
        read(book, "t.xlsx", "(sheet = 'third')")


def test_cells_read_as_they_show(read):
    book, saved = openpyxl.load_workbook(io.BytesIO(workbook(s=[["zip", "n"], [501, 1]]))), io.BytesIO()
    book.active["A2"].number_format = "00000"
    book.save(saved)
    assert read(saved.getvalue(), "t.xlsx").rows == [["00501", 1]]
    with pytest.raises(DashlakeError, match="cell B2: the formula has no stored result"):
        read(workbook(s=[["a", "b"], [1, "=A2*2"]]), "t.xlsx")


@pytest.mark.parametrize(
    "name", ["clean.csv", "records.json", "clean.xlsx", "one-member.zip", "no-extension"]
)
def test_a_file_is_fetched_once(serve, tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    host = serve(tmp_path)
    assert len(asyncio.run(load_url(native_ports(), host.url + name)).rows) == 4
    assert len(host.log) == 1


def test_a_registered_loader_adds_a_format(read):
    class WithLoader(NativeFiles):
        def loaders(self):
            return ["FASTA"]

        async def load_with(self, loader, source, options, table):
            await ports.engine.execute(f"CREATE TABLE {table} AS SELECT '{loader}', {options['depth']}")

    ports = native_ports()
    ports = replace(ports, files=WithLoader(ports.engine))
    assert asyncio.run(load_url(ports, "file:///genes", " USING fasta (depth = 3)")).rows == [["FASTA", 3]]
    with pytest.raises(DashlakeError, match="Unknown format FASTA"):
        read("a", "t.csv", " USING fasta")


PIECES = [
    *(bytes([byte]) for byte in b"\",;\t\r\n\\' 0.-[]{}:\0\xff"),
    b"Total",
    b"1/2/2024",
    b"sep=",
    b"null",
]


@settings(max_examples=100)
@given(
    name=st.sampled_from(sorted(FILES)),
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 60), st.sampled_from(PIECES)), min_size=1, max_size=8
    ),
    is_packed=st.booleans(),
)
def test_a_mangled_file_loads_or_gets_our_own_error(read, name, edits, is_packed):
    content = bytearray(FILES[name])
    for share, length, piece in edits:
        start = int(share * len(content))
        content[start : start + length] = piece
    try:
        loaded = read(gzip.compress(content) if is_packed else bytes(content), name)
    except DashlakeError as error:
        assert not isinstance(error, EngineError)
        assert name in error.message or "orders" in error.message or name.removesuffix(".gz") in error.message
    else:
        assert all(len(row) == len(loaded.names) for row in loaded.rows)
