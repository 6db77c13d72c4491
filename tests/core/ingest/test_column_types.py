import re

import pytest

from dashlake_core.errors import DashlakeError
from tests.support.saved_files import delimited

ZONED = "TIMESTAMP WITH TIME ZONE"


def file_of(values, **dialect):
    return delimited([["x", "key"], *([value, "k"] for value in values)], **dialect)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["01234", "90210"], "VARCHAR", ...),
        (["12345678901234567890", "1"], "VARCHAR", ...),
        (["+4915112345678", "+15551234567"], "VARCHAR", ...),
        (["555 123 456", "555 987 654"], "VARCHAR", ...),
        (["1.2.10", "1.3.11"], "VARCHAR", ...),
        (["2024-02-30", "2024-02-01"], "VARCHAR", ...),
        (["24-03-01", "24-03-15"], "VARCHAR", ...),
        (["123E456", "1"], "VARCHAR", ...),
        (["$5", "€6"], "VARCHAR", ...),
        (["5%", "6"], "VARCHAR", ...),
        (["NA", "DE"], "VARCHAR", ...),
        (["Nan", "Inf"], "VARCHAR", ...),
        (["9007199254740993", "-1"], "BIGINT", ["9007199254740993", -1]),
        (["9007199254740993", "1.5"], "DECIMAL(38,1)", ["9007199254740993.0", "1.5"]),
        (["1", "NA", "#DIV/0!", "n/a", ""], "BIGINT", [1, None, None, None, None]),
        (["1e3", ".5", "NaN", "-inf"], "DOUBLE", [1000, 0.5, "NaN", "-Infinity"]),
        (["12%", "-0.5 %"], "DOUBLE", [0.12, -0.005]),
        (["1,23,456", "12"], "BIGINT", [123456, 12]),
        (["1'234.5", "17.25-"], "DOUBLE", [1234.5, -17.25]),
        (["\uff11\uff12", "3"], "BIGINT", [12, 3]),
        (["12 kg", "1,300 kg"], "BIGINT", [12, 1300]),
        (["1.234", "2.500"], "DOUBLE", [1.234, 2.5]),
        (["TRUE", "false"], "BOOLEAN", [True, False]),
        (["01/01/2023", "02/02/2024"], "DATE", ["2023-01-01", "2024-02-02"]),
        (["3.4.2024", "1.2.2024"], "DATE", ["2024-04-03", "2024-02-01"]),
        (["1-May-24", "2 JUNE 1950"], "DATE", ["2024-05-01", "1950-06-02"]),
        (["2024-03-01", "2024-03-01 09:30"], "TIMESTAMP", ["2024-03-01T00:00:00", "2024-03-01T09:30:00"]),
        (["2024-03-01T09:30:00.123456789"], "TIMESTAMP_NS", ...),
        (["2024-03-01T09:30:00+02:00"], ZONED, ["2024-03-01T07:30:00Z"]),
        (["2024-03-01T09:30Z", "2024-03-01 09:30:00 UTC"], ZONED, ["2024-03-01T09:30:00Z"] * 2),
        (["09:30:00", "17:05:10"], "TIME", ...),
    ],
)
def test_spellings(read, values, kind, expected):
    assert read(file_of(values)).column() == (kind, values if expected is ... else expected)


@pytest.mark.parametrize(
    ("usual", "last", "kind", "ends"),
    [
        ("7", "1.5", "DOUBLE", [7, 1.5]),
        ("7", "n/a", "BIGINT", [7, None]),
        ("7", "seven", "VARCHAR", ["7", "seven"]),
        ("7", "007", "VARCHAR", ["7", "007"]),
        ("7", "1,234", "BIGINT", [7, 1234]),
        ("", "5", "BIGINT", [None, 5]),
        ("03/04/2024", "03/13/2024", "DATE", ["2024-03-04", "2024-03-13"]),
        ("03/04/2024", "13/03/2024", "DATE", ["2024-04-03", "2024-03-13"]),
        ("13/04/2024", "04/13/2024", "VARCHAR", ["13/04/2024", "04/13/2024"]),
        ("1.234", "1.234,5", "DOUBLE", [1234, 1234.5]),
    ],
)
def test_the_type_fits_the_whole_file(read, usual, last, kind, ends):
    found, values = read(file_of([usual] * 50_000 + [last])).column()
    assert (found, len(values), [values[0], values[-1]]) == (kind, 50_001, ends)


def test_an_ambiguous_date_names_the_option(read):
    content = file_of(["01/01/2024", "03/04/2024"])
    with pytest.raises(DashlakeError, match=r'line 3: "03/04/2024".*ambiguous.*date_format') as raised:
        read(content)
    assert "date_format = '%d/%m/%Y' or date_format = '%m/%d/%Y'" in raised.value.hint
    assert read(content, rest="(date_format = '%d/%m/%Y')").rows[1][0] == "2024-04-03"
    assert read(content, rest="(date_format = '%m/%d/%Y')").rows[1][0] == "2024-03-04"
    timed = read(file_of(["03/04/2024 10:00"]), rest="(date_format = '%m/%d/%Y')")
    assert timed.rows[0][0] == "2024-03-04T10:00:00"


def test_an_ambiguous_number_names_the_option(read):
    content = file_of(["1.234", "12"], delimiter=";")
    with pytest.raises(DashlakeError, match=r'line 2: "1.234".*ambiguous.*decimal'):
        read(content)
    assert read(content, rest="(decimal = ',')").column() == ("BIGINT", [1234, 12])
    assert read(content, rest="(decimal = '.')").column() == ("DOUBLE", [1.234, 12])
    assert read("x;y\n1.234;0,5\n").rows == [[1234, 0.5]]
    assert read("x;y\n1.234;0.5\n").rows == [[1.234, 0.5]]


@pytest.mark.parametrize(
    ("values", "declared", "expected"),
    [
        (["90210", "1"], "VARCHAR", ["90210", "1"]),
        (["007", "NA"], "INTEGER", [7, None]),
        (["$1,234.50", "0.1"], "DECIMAL(10,2)", ["1234.50", "0.10"]),
        (["45352", "45657"], "DATE", ["2024-03-01", "2024-12-31"]),
        (["45352.3958333333"], "TIMESTAMP", ["2024-03-01T09:30:00"]),
        (["20240301"], "DATE", ["2024-03-01"]),
        (["yes", "0"], "BOOLEAN", [True, False]),
        ([""], "DOUBLE", [None]),
    ],
)
def test_declared_types(read, values, declared, expected):
    assert read(file_of(values), rest=f"(types = (X = '{declared}'))").column() == (declared, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("types = (x = 'INTEGER')", 'line 3: "1.5" in the column "x" does not fit INTEGER'),
        ("types = (kye = 'VARCHAR')", "has no such column"),
        ("types = (x = 'INT); DROP TABLE t; --')", "a list of SQL types"),
        ("encoding = 'zlib'", "an encoding such as"),
        ("delimiter = 'comma'", "one character"),
        ("skip = 9", "no rows after"),
    ],
)
def test_options_that_do_not_fit(read, options, message):
    with pytest.raises(DashlakeError, match=re.escape(message)):
        read(file_of(["1", "1.5"]), rest=f"({options})")


def test_null_names_all_that_means_no_value(read):
    assert read("a,b\n-999,NA\n1,\nNA,x\n", rest="(null = ['-999', 'NA'])").rows == [
        [None, None],
        [1, ""],
        [None, "x"],
    ]


def test_says_why_a_column_of_numbers_is_text(read):
    assert 'as text, because of "about 5"' in read(file_of([1, 2, 3, "about 5"])).notes
