import pyarrow as pa
import pytest

from dashlake_core.errors import DashlakeError


def add(rig, sources, options):
    columns = rig.run(rig.scanner.add_files("t", sources))
    paths = sorted(str(path) for path in rig.folder.rglob("*.parquet"))
    rig.plain.execute(f"CREATE TABLE t AS FROM read_parquet({paths}, {options})")
    assert columns == [{"name": row[0], "type": row[1]} for row in rig.plain.sql("DESCRIBE t").fetchall()]
    return tuple(column["name"] for column in columns)


def test_files_with_differing_columns_unite_by_name(rig):
    first = pa.table({"id": pa.array([1, 2], "int8"), "v": pa.array([0.1, 0.2], "float32"), "code": [9, 10]})
    second = pa.table({"extra": ["x", None], "code": ["a", "b"], "V": [0.1, 7.5], "ID": [2**40, 4]})
    columns = add(
        rig, [rig.write("1.parquet", first), rig.write("2.parquet", second)], "union_by_name = true"
    )
    for predicate in (None, "v > 0.2 AND v < 0.21", "code < '2'", "extra IS NULL", "id > 100"):
        rig.ask("t", columns=columns, predicate=predicate)
    rig.ask("t", columns=("extra",))


def test_folders_become_columns_and_prune_files(rig):
    folders = [
        f"year={year}/day=2024-01-0{year % 10}/city={city}"
        for year in (2023, 2024)
        for city in ("", "NULL", "a%2Fb%20c")
    ]
    sources = [rig.write(f"{folder}/part.parquet", pa.table({"n": [1, 2, 3]})) for folder in sorted(folders)]
    columns = add(rig, sources, "hive_partitioning = true")
    rig.ask("t", columns=columns)
    for predicate, files in {
        "city IS NULL": 2,
        "city = ''": 2,
        "year % 2 = 0 AND city LIKE '%/%'": 1,
        "year - day(day) = 1": 0,
    }.items():
        rig.run(rig.scanner.add_files("t", sources))
        rig.ask("t", columns=("n",), predicate=predicate)
        assert rig.rows_read() == 3 * files
    assert rig.ask("t", columns=("year", "city"), need="distinct").source == "metadata"


def test_sparks_name_for_null_and_codes_with_zeros(rig):
    rows = pa.table({"n": [1]})
    sources = [
        rig.write(f"zip={code}/part.parquet", rows) for code in ("01234", "__HIVE_DEFAULT_PARTITION__")
    ]
    rig.run(rig.scanner.add_files("t", sources))
    rig.rows("t", "SELECT 1 AS n, unnest(['01234', NULL]) AS zip")
    rig.ask("t", columns=("n", "zip"))


def test_a_file_without_rows_is_an_empty_table(rig):
    rig.add_files("t", "SELECT 1 AS n WHERE false")
    for need in ("rows", "count", "distinct", "extremes"):
        rig.ask("t", columns=("n",), predicate="n > 0", need=need)
        rig.ask("t", columns=("n",), need=need, limit=5, order=("n", False))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PAR1\x15\x04\x15", "cut short"),
        (b"<!DOCTYPE html><title>Sign in</title>", "an HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (b"", "empty"),
    ],
)
def test_a_file_that_is_not_parquet_is_named_for_what_it_is(rig, content, message):
    (rig.folder / "data.parquet").write_bytes(content)
    with pytest.raises(DashlakeError, match=rf"data\.parquet is .*{message}"):
        rig.run(rig.scanner.add_files("t", [{"url": (rig.folder / "data.parquet").as_uri()}]))


def test_a_file_that_the_manifest_does_not_describe_is_refused(rig):
    rig.add_dataset("t", "SELECT * FROM range(10) t(n)")
    rig.write("t-0.parquet", pa.table({"n": [1]}))
    with pytest.raises(DashlakeError, match="not the file that the site's manifest describes"):
        rig.ask("t", columns=("n",))
