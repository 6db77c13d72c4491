import gzip
import json
import re
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from dashlake_core import limits
from dashlake_core.errors import DashlakeError
from tests.support.saved_files import NAMES, RECORDS, ROWS, delimited, workbook, zipped

ROOT = Path(__file__).parents[3]
CAPPED = """
import asyncio, json, resource, sys
from dashlake.native.ports import native_ports
from dashlake_core.errors import DashlakeError
from dashlake_core.ingest.load import load

ports = native_ports()
held = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (held + 400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for url in sys.argv[1:]:
    try:
        asyncio.run(load(ports, {"url": url}, member=None, format=None, options=None, table="t"))
        print("loaded")
    except DashlakeError as error:
        print(error.message)
"""


def with_size(archive, size):
    """The zip's directory says that its last member is this large."""
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


def test_past_a_limit_the_refusal_is_quick_and_small(tmp_path):
    wide = limits.COLUMNS + 1
    cases = {
        "large.csv": (limits.CSV_BYTES + 1, "over the limit of 1 GiB"),
        "large.json": (limits.JSON_BYTES + 1, "over the limit of 256 MiB"),
        "large.xlsx": (limits.XLSX_BYTES + 1, "over the limit of 100 MiB"),
        "bomb.csv.gz": (gzip.compress(b"0" * limits.MIB) * 1100, "expands to more than"),
        "bomb.zip": (with_size(zipped({"a.csv": "a\n1\n"}), 2**31), "expands to more than"),
        "lying.zip": (with_size(zipped({"a.csv": "0" * 10**7}), 10), "damaged"),
        "bomb.xlsx": (with_size(workbook(s=[["a"]]), 2**31), "expands to more than"),
        "many.zip": (zipped({f"{n}.csv": "" for n in range(limits.ZIP_MEMBERS + 1)}), "10,000 members"),
        "wide.csv": (delimited([[f"c{n}" for n in range(wide)], range(wide)]), "4,097 columns"),
        "wide.json": (json.dumps([dict.fromkeys(range(wide), 1)]), "4,097 columns"),
        "wide.xlsx": (workbook(s=[[f"c{n}" for n in range(wide)]]), "4,097 columns"),
        "sparse.json": (json.dumps([{n % 4000: 1} for n in range(20_000)]), "80,000,000 cells"),
        "deep.json": ("[" * 10**6, "nested deeper than"),
        "one-line.csv": ("a" * (limits.CSV_ROW_BYTES + 1), "first row of over 16 MiB"),
    }
    for name, (content, _) in cases.items():
        with (tmp_path / name).open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
    urls = [(tmp_path / name).as_uri() for name in cases]
    done = subprocess.run([sys.executable, "-c", CAPPED, *urls], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for (name, (_, expected)), said in zip(cases.items(), done.stdout.splitlines(), strict=True):
        assert said.startswith(name)
        assert expected in said


def test_a_row_past_its_limit_is_named(read, monkeypatch):
    monkeypatch.setattr(limits, "CSV_ROW_BYTES", 8192)
    with pytest.raises(DashlakeError, match="line 3: the row is over the limit of 8 KiB"):
        read(f"a,b\n1,x\n2,{'y' * 20_000}\n3,z\n")
    assert len(read(json.dumps([{"a": "y" * 20_000}]), "t.json").rows[0][0]) == 20_000


def test_at_the_limits_a_file_loads(read):
    row = [1] * 300 + ["x"] * (limits.COLUMNS - 300)
    assert read(delimited([[f"c{n}" for n in range(limits.COLUMNS)], row, row])).rows == [row, row]
    assert len(read("[" * limits.JSON_NESTING + "]" * limits.JSON_NESTING, "t.json").rows) == 1
    assert len(read(f"a,b\n1,{'y' * 3_000_000}\n").rows[0][1]) == 3_000_000


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("t.csv", lambda copies: delimited([NAMES, *ROWS * copies])),
        ("repaired.csv", lambda copies: delimited([NAMES, *[*ROWS, [5, "short"]] * copies])),
        ("t.json", lambda copies: json.dumps(RECORDS * copies)),
        ("t.xlsx", lambda copies: workbook(s=[NAMES, *ROWS * (copies // 5)])),
    ],
)
def test_work_and_memory_grow_in_line_with_the_file(read, name, make):
    def cost(content):
        calls = 0

        def count(*event):
            nonlocal calls
            calls += 1

        tracemalloc.start()
        sys.setprofile(count)
        try:
            read(content, name)
            return calls, tracemalloc.get_traced_memory()[1]
        finally:
            sys.setprofile(None)
            tracemalloc.stop()

    read(make(5), name)  # imports
    usual, tenfold = cost(make(25)), cost(make(250))
    assert all(large < 11 * small for small, large in zip(usual, tenfold, strict=True))


def test_the_docs_list_every_limit():
    rows = re.findall(r"\| ([\d,]+)( \w+)? \| `(\w+)` \|", (ROOT / "docs" / "limits.md").read_text())
    units = {" KiB": limits.KIB, " MiB": limits.MIB, " GiB": limits.GIB}
    listed = {name: int(number.replace(",", "")) * units.get(unit, 1) for number, unit, name in rows}
    names = [name for name in vars(limits) if re.fullmatch(r"(?!.IB$|SERVER_)[A-Z_]+(?<!_)", name)]
    assert listed == {name: getattr(limits, name) for name in names}
