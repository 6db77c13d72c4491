"""Each case also checks its answer against DuckDB on the raw rows."""

import pyarrow.parquet as pq
import pytest

from tests.support.scanning import applied, reason

ROWS = """
SELECT i AS id, TIMESTAMP '2024-01-01' + INTERVAL (i) HOUR AS ts, (i / 10)::DOUBLE AS x,
  hash(i) % 100 AS noise, CASE WHEN i = 150 THEN 'nan'::DOUBLE ELSE 3 END AS nan,
  18446744073709550000::UBIGINT - (1000 - i)::UBIGINT AS u,
  (i * 4294967)::UINTEGER AS wraps, chr((65 + i // 100)::INTEGER) || i AS s, NULL::DATE AS nothing,
  CASE WHEN i >= 150 THEN i END AS late, (i / 100 + 0.1)::FLOAT AS f, i::DECIMAL(25, 2) AS d
FROM range(1000) t(i)
"""
# A filter, and how many of the ten row groups it must read.
GROUPS_READ = {
    "id < 100": 1,
    "250 >= id": 3,
    "id BETWEEN 150 AND 249": 2,
    "id NOT BETWEEN 100 AND 899": 2,
    "id IN (5, 7, 905)": 2,
    "id = 5 OR s = 'C250'": 2,
    "NOT (id >= 100 AND d < 800)": 3,
    "late IS NULL": 2,
    "late IS NOT NULL": 9,
    "late IS NOT DISTINCT FROM 777": 1,
    "nothing = DATE '2024-01-01'": 0,
    "id = NULL": 0,
    "CAST(NULL AS BIGINT) IS NULL OR id = CAST(NULL AS BIGINT)": 10,
    "CAST('5' AS BIGINT) IS NULL OR id = CAST('5' AS BIGINT)": 1,
    "list_contains(CAST([5, 905] AS BIGINT[]), id)": 2,
    "s LIKE 'C%'": 1,
    "s NOT LIKE 'C%'": 9,
    "s LIKE 'C2_5%'": 1,
    "starts_with(s, 'D')": 1,
    "left(s, 1) = 'E'": 1,
    "date_trunc('month', ts) = DATE '2024-02-01'": 3,
    "CAST(ts AS DATE) IN ('2024-01-02')": 1,
    "year(ts) = 2023": 0,
    "ts + INTERVAL 1 DAY < '2024-01-03'": 1,
    "floor(id / 100) * 100 BETWEEN 200 AND 300": 2,
    "-id > -100": 1,
    "x BETWEEN 1 AND 2": 1,
    "x < 5": 1,
    "f = 1.1::FLOAT": 1,
    "u > 18446744073709549950": 1,
    "wraps > 4000000000": 1,
    "nan < 3": 0,
    # Statistics leave NaN out, and it is greater than any number.
    "x > 95": 10,
    "nan > 5": 10,
    "nan != 3": 10,
    # Bounds say nothing of these.
    "s COLLATE NOCASE = 'c250'": 10,
    "s = 'c250' COLLATE NOCASE": 10,
    "s ILIKE 'c%'": 10,
    "id % 100 = 5": 10,
    "hour(ts) = 3": 10,
    "CAST(id AS VARCHAR) < '2'": 10,
    "ts + INTERVAL 1 MONTH < '2024-02-03'": 10,
    "id < noise": 10,
}


@pytest.fixture(scope="module")
def rig(module_rig):
    module_rig.add_files("t", ROWS, files=2, materialize="never", row_group_size=100)
    return module_rig


@pytest.mark.parametrize("predicate", GROUPS_READ)
def test_row_groups_read(rig, predicate):
    rig.configure()
    scan = rig.ask("t", columns=("id",), predicate=predicate)
    assert rig.rows_read() == 100 * GROUPS_READ[predicate]
    assert "refused" not in reason(scan, "row_group_pruning")


def test_the_switches_turn_pruning_and_projection_off(rig):
    rig.configure()
    scan = rig.ask("t", columns=("s",), predicate="id < 50")
    assert reason(scan, "row_group_pruning") == "skips 9 of 10 row groups and 1 of 2 files; 1 undecided"
    assert rig.columns_read() == {"id", "s"}
    rig.configure(off=["row_group_pruning", "projection_pushdown"])
    scan = rig.ask("t", columns=("s",), predicate="id < 50")
    assert (applied(scan), rig.rows_read(), len(rig.columns_read())) == (set(), 1000, 12)


def test_without_statistics_everything_is_read(rig):
    rig.configure()
    rig.add_files("bare", ROWS, row_group_size=100, write_statistics=False)
    scan = rig.ask("bare", columns=("id",), predicate="id < 50 OR late IS NULL")
    assert rig.rows_read() == 1000 and "row_group_pruning" not in applied(scan)


def test_truncated_bounds_prune_but_are_not_taken_for_values(rig):
    rig.configure()
    path = rig.folder / "long.parquet"
    rig.rows(
        "long", "SELECT chr((65 + i // 2048)::INTEGER) || repeat('é', 400) || i AS s FROM range(4096) t(i)"
    )
    rig.plain.execute(f"COPY long TO '{path}' (ROW_GROUP_SIZE 2048)")
    rig.run(rig.scanner.add_files("long", [{"url": path.as_uri()}], "never"))
    rig.ask("long", columns=("s",), predicate=f"s = 'B{'é' * 400}4095'")
    assert rig.rows_read() == 2048
    assert rig.ask("long", columns=("s",), need="extremes").source == "rows"


def test_text_compared_with_a_number_is_not_pruned_as_text(rig):
    rig.configure()
    rig.add_files("codes", "SELECT unnest(['04', '05', '06', '1', '5', '9']) AS code", row_group_size=3)
    for predicate in ("code = 5", "code IN ('1', 5)"):
        rig.ask("codes", columns=("code",), predicate=predicate)


def test_the_manifest_rules_out_nan_and_whole_files(rig):
    rig.configure()
    rig.add_dataset("ours", ROWS, files=5, row_group_size=100)
    rig.ask("ours", columns=("id",), predicate="id >= 950 AND x > 95")
    assert (len(rig.ports.files.made("footer")), rig.rows_read()) == (1, 100)
    rig.ask("ours", columns=("id",), predicate="x < 5 OR x > 99.5")
    assert rig.rows_read() <= 200
    rig.ask("ours", columns=("nan",), predicate="nan > 5")
    assert rig.rows_read() == 1000


@pytest.mark.parametrize(("off", "rows"), [([], 100), (["page_pruning"], 1000)])
def test_pages_are_skipped_by_the_page_index(rig, off, rows):
    rig.configure(off=off)
    rig.add_files("paged", ROWS, write_page_index=True, data_page_size=1, write_batch_size=50)
    scan = rig.ask("paged", columns=("s",), predicate="id BETWEEN 420 AND 460")
    assert (rig.rows_read(), "page_pruning" in applied(scan)) == (rows, not off)
    assert "page_pruning" not in applied(rig.ask("paged", columns=("s",), predicate="noise = 50"))


@pytest.mark.parametrize("off", [[], ["row_ranges"]])
def test_runs_of_a_sorted_column_come_from_its_domain(rig, off):
    rig.configure(off=off)
    sql = "SELECT i // 70 AS day, i AS id FROM range(1000) t(i)"
    rig.run(rig.scanner.remove("days"))
    rig.add_dataset("days", sql, domains=["day"], sorted_by=["day"], row_group_size=500)
    scan = rig.ask("days", columns=("id",), predicate="day IN (2, 4, 7)")
    assert (rig.rows_read(), "row_ranges" in applied(scan)) == ((1000, False) if off else (210, True))


@pytest.mark.parametrize("key", ["id", "noise"])
def test_a_sorted_column_is_read_first_and_a_false_claim_does_no_harm(rig, key):
    rig.configure()
    rig.add_files("claims", ROWS, sorting_columns=[pq.SortingColumn(0 if key == "id" else 3)])
    scan = rig.ask("claims", columns=("s", "d", "ts"), predicate=f"{key} BETWEEN 20 AND 29")
    if key == "id":
        assert reason(scan, "row_ranges") == "the runs of id leave 10 of 1,000 rows"
