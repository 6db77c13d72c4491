"""A bare name means what it means to DuckDB, and is an input only where DuckDB finds nothing."""

import contextlib

import pytest

from dashlake_core.errors import DashlakeError, NotPublished
from tests.support import cases
from tests.support import clashing_queries as clashing
from tests.support.dashboard import assert_same, dashboard, expected, loads, plain_duckdb
from tests.support.random_runs import random_cases
from tests.support.rollups import rolled_up_board

TABLES = {name: cases.TABLES[name] for name in ("t", "d")}
PRELUDE = loads(*TABLES) + clashing.DECLARATIONS


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with dashboard(tmp_path_factory.mktemp("names"), PRELUDE, **TABLES) as opened:
        yield opened


@pytest.fixture(scope="module")
def raw():
    return plain_duckdb(**TABLES)


def test_a_table_macros_column_is_no_input(board):
    board.edit(f"{PRELUDE}CREATE MACRO counted() AS TABLE SELECT count(*) AS n FROM t;")
    assert board.ask("SELECT n FROM counted()")["rows"] == [[3]]


def test_a_column_wins_in_the_shell_and_clashes_in_a_script(board):
    script = f"{PRELUDE}DECLARE x AS INTEGER (default = 1);"
    board.edit(script)
    assert board.ask("SELECT max(x) FROM t")["rows"] == [[30]]
    (fault,) = board.check(f"{script}VISUALIZE (SELECT max(x) FROM (FROM t)) USING VALUE;")
    assert fault["message"] == '"x" is both an input and a column'


def test_check_warns_where_an_alias_hides_an_input(board):
    script = f"{PRELUDE}VISUALIZE (SELECT k, sum(x * m) AS m, count(*) AS n FROM t GROUP BY k ORDER BY n) USING TABLE;"
    (fault,) = board.check(script)
    assert (fault["severity"], fault["start"]) == ("warning", script.rindex("n)"))
    assert "hides the input" in fault["message"]


def test_a_join_grouped_by_a_qualified_key_has_a_rollup(raw, tmp_path):
    sql = "SELECT t.k, sum(x) FROM t JOIN d ON t.k = d.k WHERE w > {} GROUP BY t.k"
    with rolled_up_board(tmp_path, raw, TABLES, clashing.DECLARATIONS, sql.format("m")) as opened:
        assert_same(opened.drawn("chart"), expected(raw, sql.format(2)))
        assert "rollup" in opened.applied("chart")


def test_a_missing_column_is_not_blamed_on_the_filter_of_a_rollup(raw, tmp_path):
    sql = "SELECT shop, count(*) FROM t WHERE shop IS NOT NULL GROUP BY shop"
    with rolled_up_board(tmp_path, raw, TABLES, "", sql) as opened:
        with pytest.raises(NotPublished, match="does not keep k"):
            opened.ask("SELECT k, count(*) FROM t GROUP BY k")
        with pytest.raises(NotPublished, match="only the rows where"):
            opened.ask("SELECT shop, count(*) FROM t GROUP BY shop")


def valid_queries(name, count, **options):
    with plain_duckdb(**clashing.TABLES) as raw:
        raw.execute("SET threads = 1")
        for random in random_cases(name, count):
            wanted = None
            while wanted is None:
                sql = clashing.random_query(random, **options)
                wanted = clashing.duckdb_answer(raw, sql)
            yield sql, wanted


@contextlib.contextmanager
def noting(sql, failures):
    try:
        yield
    except (AssertionError, DashlakeError) as error:
        failures.append(f"{sql}\n    {str(error)[:300]}")


def test_random_clashes_equal_duckdb_through_the_scan(tmp_path):
    failures, asked = [], 0
    with dashboard(tmp_path, PRELUDE, **clashing.TABLES) as opened:
        opened.engine.connection.execute("SET threads = 1")
        for sql, wanted in valid_queries("scan", 40):
            asked += 1
            with noting(sql, failures):
                assert_same(opened.ask(sql), wanted)
    print(f"{asked} queries")
    assert not failures, "\n".join(sorted(failures, key=len)[:12])
    assert asked > 30


def test_random_clashes_equal_duckdb_through_rollups(tmp_path):
    failures, routed = [], 0
    raw = plain_duckdb(**clashing.TABLES)
    for sql, wanted in valid_queries("rollups", 15, grouped=True):
        with (
            noting(sql, failures),
            rolled_up_board(tmp_path, raw, clashing.TABLES, clashing.DECLARATIONS, sql) as opened,
            contextlib.suppress(NotPublished),  # it needs rows, and this site has none
        ):
            assert_same(opened.ask(sql), wanted)
            routed += 1
    print(f"{routed} queries")
    assert not failures, "\n".join(sorted(failures, key=len)[:12])
    assert routed > 5


@pytest.mark.spark
def test_random_clashes_equal_duckdb_on_spark(spark_board):
    opened, failures, asked = spark_board(clashing.TABLES, clashing.DECLARATIONS), [], 0
    for sql, wanted in valid_queries("spark", 9):
        asked += 1
        with noting(sql, failures):
            assert_same(opened.ask(sql), wanted)
    print(f"{asked} queries")
    assert not failures, "\n".join(sorted(failures, key=len)[:12])
    assert asked > 8
