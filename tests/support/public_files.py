"""The public CSV and spreadsheet files beside the repository, with the table that each one shows."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[3] / "shared" / "data"
needs_public_files = pytest.mark.skipif(not FOLDER.is_dir(), reason="../shared/data is not there")

_ABC = ["a", "b", "c"]
_PAPERS = ["text", "date", "integer", "boolean", "float", "datetime", "empty_column", "column7"]
_READER = ["Chicago Reader", "1971-01-01", 40, True, 1.0, "1971-01-01T04:14:00", None, None]

# The names, the number of rows, and one row by its index.
CSVKIT = {
    "blanks.csv": ([*_ABC, "d", "e", "f"], 1, 0, [None, "NA", "N/A", "NONE", "NULL", "."]),
    **dict.fromkeys(
        ["dummy.csv", "dummy.csv.gz", "dummy.tsv", "dummy.xlsx", "optional_quote_characters.csv"],
        (_ABC, 1, 0, [1, 2, 3]),
    ),
    "iris.csv": (
        ["sepal_length", "sepal_width", "petal_length", "petal_width", "species"],
        150,
        0,
        [5.1, 3.5, 1.4, 0.2, "Iris-setosa"],
    ),
    "mac_newlines.csv": (_ABC, 2, 1, ["Once upon\ra time", 5, 6]),
    **dict.fromkeys(["sheets.xlsx", "test.xlsx", "test_skip_lines.xlsx"], (_PAPERS, 5, 0, _READER)),
    "test_header_newline.csv": (["start \t\n\v\f\r end", "b", "c"], 1, 0, ["d", "e", "f"]),
    "test_latin1.csv": (_ABC, 2, 1, [4, 5, "©"]),
    "test_no_leading_zeroes.csv": (_ABC, 1, 0, ["01", "00.11", 0.1]),
    **dict.fromkeys(["test_utf16_big.csv", "test_utf16_little.csv"], (_ABC, 2, 1, [4, 5, "ʤ"])),
    **dict.fromkeys(["test_utf8.csv", "test_utf8_bom.csv"], (["foo", "bar", "baz"], 2, 1, [4, 5, "ʤ"])),
    "testjson.json": (
        ["text", "float", "datetime", "boolean", "time", "date", "integer"],
        5,
        0,
        ["Chicago Reader", 1.0, "1971-01-01T04:14:00", True, "04:14:00", "1971-01-01", 40],
    ),
    "testjson_multiline.json": (["a", "b", "d"], 2, 1, [None, 2, 4]),
    "testjson_nested.json": (
        ["text", "float", "datetime", "boolean", "nested"],
        2,
        0,
        [
            *("Chicago Reader", 1.0, "1971-01-01T04:14:00", True),
            {"time": "04:14:00", "nested": {"date": "1971-01-01", "integer": 40}},
        ],
    ),
}


def public_files():
    return [*sorted(FOLDER.glob("csv-spectrum/*.csv")), *sorted(FOLDER.glob("csvkit/*.*"))]


def assert_shows_its_table(path, names, rows):
    if path.parent.name == "csvkit":
        expected_names, count, index, row = CSVKIT[path.name]
        assert (names, len(rows), rows[index]) == (expected_names, count, row), path.name
    else:
        records = [dict(zip(names, ("" if x is None else str(x) for x in row), strict=True)) for row in rows]
        assert records == json.loads(path.with_suffix(".json").read_bytes()), path.name
