"""Answers from metadata and domains, and scans that stop early. `ask` checks each against the raw rows."""

import pytest

from dashlake_core.scan.request import ScanRequest
from tests.support.scanning import applied, reason

ROWS = """
SELECT i AS id, i // 10 AS tens, hash(i) % 100 AS noise, (i / 7)::DOUBLE AS x,
  CASE WHEN i = 555 THEN 'Mid' WHEN i % 50 = 0 THEN NULL ELSE ['Aa', 'Zz'][i % 2 + 1] END AS carrier
FROM range(1000) t(i)
"""


@pytest.fixture(autouse=True)
def tables(rig):
    rig.add_dataset("ours", ROWS, files=2, domains=["carrier"], row_group_size=100)
    rig.add_files("theirs", ROWS, materialize="never", row_group_size=100)


def test_count_and_bounds_take_no_request_at_all(rig):
    for fields in ({"columns": (), "need": "count"}, {"columns": ("x", "carrier"), "need": "extremes"}):
        assert rig.ask("ours", **fields).source == "metadata"
        assert rig.ports.files.calls == []


def test_a_filtered_count_reads_only_undecided_groups(rig):
    scan = rig.ask("theirs", columns=(), predicate="id >= 250", need="count")
    assert (scan.left_out, rig.rows_read()) == (700, 100)
    rig.configure(off=["metadata"])
    assert rig.ask("theirs", columns=(), predicate="id >= 250", need="count").left_out == 0


def test_extremes_come_from_statistics_unless_a_nan_may_hide(rig):
    scan = rig.ask("theirs", columns=("noise",), predicate="id >= 250", need="extremes")
    assert "metadata" in applied(scan) and rig.rows_read() == 100
    scan = rig.ask("theirs", columns=("x",), need="extremes")
    assert "NaN" in reason(scan, "metadata") and rig.rows_read() == 1000


@pytest.mark.parametrize(
    ("predicate", "rows"), [(None, 0), ("carrier LIKE '%i%'", 0), ("id BETWEEN 450 AND 799", 100)]
)
def test_distinct_values_come_from_the_domain(rig, predicate, rows):
    scan = rig.ask("ours", columns=("carrier",), predicate=predicate, need="distinct")
    assert (scan.source, rig.rows_read()) == ("domain", rows)


@pytest.mark.parametrize(
    ("predicate", "fetches"), [(None, False), ("carrier <> 'AA'", False), ("id < 500", True)]
)
def test_values_that_the_manifest_lists_take_no_request(rig, predicate, fetches):
    column = next(each for each in rig.datasets["ours"]["columns"] if each["name"] == "carrier")
    column["values"] = [value for (value,) in rig.plain.sql("SELECT DISTINCT carrier FROM ours").fetchall()]
    rig.reopen("ours")
    assert rig.ask("ours", columns=("carrier",), predicate=predicate, need="distinct").source == "domain"
    assert bool(rig.ports.files.made("insert")) == fetches


def test_the_domain_is_not_used_when_off_or_when_rows_matter(rig):
    assert rig.ask("ours", columns=("carrier",)).source == "rows"
    assert rig.ask("ours", columns=("carrier", "tens"), need="distinct").source == "rows"
    rig.configure(off=["domain"])
    assert rig.ask("ours", columns=("carrier",), need="distinct").source == "rows"


def test_the_domain_counts_rows(rig):
    scan = rig.ask("ours", columns=(), predicate="lower(carrier) = 'zz'", need="count")
    assert (scan.left_out, rig.rows_read()) == (499, 0)


@pytest.mark.parametrize(
    "predicate", ["regexp_matches(carrier, 'i.')", "carrier COLLATE NOCASE = 'MID'", "carrier = 'Mid'"]
)
@pytest.mark.parametrize("off", [[], ["invisible_join"]])
def test_the_invisible_join_prunes_by_the_values_that_match(rig, predicate, off):
    rig.configure(off=off)
    scan = rig.ask("ours", columns=("id",), predicate=predicate)
    assert (rig.rows_read(), "invisible_join" in applied(scan)) == ((1000, False) if off else (100, True))


def test_a_costly_filter_becomes_a_list_of_values(rig):
    scan = rig.ask("ours", columns=("id",), predicate="coalesce(upper(carrier), 'AA') = 'AA'")
    assert "IN (CAST('Aa' AS VARCHAR)" in scan.relation


def test_a_window_reads_only_its_rows(rig):
    scan = rig.ask("ours", columns=("id",), offset=695, limit=10)
    assert (scan.left_out, rig.rows_read(), len(rig.ports.files.made("footer"))) == (695, 10, 1)
    rig.configure(off=["limit_pushdown"])
    rig.ask("theirs", columns=("id",), offset=695, limit=10)
    assert rig.rows_read() == 1000


def test_a_filtered_window_stops_once_it_has_enough(rig):
    scan = rig.ask("theirs", columns=("id",), predicate="noise < 50", offset=60, limit=5)
    assert "limit_pushdown" in applied(scan) and rig.rows_read() <= 400


@pytest.mark.parametrize(("off", "most_loads"), [([], 5), (["read_ahead"], 50)])
def test_scrolling_reads_further_and_further_ahead(rig, off, most_loads):
    rig.configure(off=off)
    loads = 0
    for offset in range(0, 500, 10):
        rig.ask("ours", columns=("id", "carrier"), offset=offset, limit=10)
        loads += bool(rig.rows_read())
    assert most_loads - 2 <= loads <= most_loads
    rig.ask("ours", columns=("id", "noise"), offset=0, limit=10)
    assert "read_ahead" not in applied(rig.ask("ours", columns=("id", "noise"), offset=900, limit=10))


@pytest.mark.parametrize(
    ("fields", "rows"),
    [
        ({"order": ("id", True)}, 100),
        ({"order": ("tens", False), "offset": 650}, 100),
        ({"order": ("id", True), "predicate": "noise < 50"}, 100),
        ({"order": ("noise", False)}, 1000),
        ({"order": ("x", True)}, 1000),
    ],
)
def test_the_first_rows_by_a_column_read_only_groups_that_can_have_them(rig, fields, rows):
    scan = rig.ask("theirs", columns=("id",), limit=10, **fields)
    assert (rig.rows_read(), "top_n" in applied(scan)) == (rows, rows < 1000)


def test_top_n_has_a_switch_and_skips_footers(rig):
    rig.ask("ours", columns=("id",), limit=10, order=("id", True))
    assert len(rig.ports.files.made("footer")) == 1
    rig.configure(off=["top_n"])
    rig.ask("theirs", columns=("id",), limit=10, order=("id", True))
    assert rig.rows_read() == 1000


def test_an_estimate_reads_no_rows_and_knows_what_is_kept(rig):
    request = ScanRequest("ours", ("noise",), "id >= 750", consumers=2)
    before = rig.run(rig.scanner.estimate(request))
    assert (before.rows, before.row_groups, before.fits) == (300, ((1, 2), (1, 3), (1, 4)), True)
    assert before.fetch_bytes > 0 and rig.rows_read() == 0
    rig.ask(request)
    assert rig.run(rig.scanner.estimate(request)).fetch_bytes == 0
