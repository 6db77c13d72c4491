import pytest

from tests.support.public_files import assert_shows_its_table, needs_public_files, public_files
from tests.support.saved_files import NAMES, ROWS, TYPES, saved_files

FILES = saved_files()


@pytest.mark.parametrize("name", FILES)
def test_gives_the_table_of_the_clean_file(read, name):
    assert read(FILES[name], name).table == (NAMES, TYPES, ROWS)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("title.csv", "left out 1 title row"),
        ("units.csv", "row of units"),
        ("total-and-notes.csv", "total of the others"),
        ("total-and-notes.csv", "Prices without tax"),
        ("windows-1252.csv", "Windows-1252"),
        ("accounting.csv", 'without "$"'),
        ("month-first.csv", "two digits"),
        ("wrapped.json", 'the array "items"'),
        ("notes-first.xlsx", "the sheet 'orders'"),
    ],
)
def test_says_what_it_chose(read, name, said):
    assert said in read(FILES[name], name).notes


@pytest.mark.parametrize("name", ["clean.csv", "records.json", "clean.xlsx"])
def test_a_clean_file_needs_no_remark(read, name):
    assert read(FILES[name], name).notes == ""


@needs_public_files
def test_public_files(read):
    for path in public_files():
        loaded = read(path.read_bytes(), path.name)
        assert_shows_its_table(path, loaded.names, loaded.rows)
