"""An operation on a zoned timestamp equals that of DuckDB with ICU in the script's zone, or is refused."""

import re

import duckdb
import pyarrow as pa
import pytest

from dashlake_core.errors import DashlakeError
from tests.support import zoned_queries
from tests.support.cases import case_lines, sql_lines
from tests.support.dashboard import assert_same, expected
from tests.support.random_runs import random_cases
from tests.support.zoned_queries import CHANGES, moments_around, zoned

REFUSAL = "cannot follow the script's time zone|cannot be cast to text"


@pytest.fixture(scope="module")
def berlin(tmp_path_factory):
    zone = "Europe/Berlin"
    with zoned(
        tmp_path_factory.mktemp("berlin"), zone, zoned_queries.PRELUDE, visits=zoned_queries.visits(zone)
    ) as opened:
        yield opened


@pytest.mark.parametrize(("sql", "plain"), case_lines("zones/queries.sql"))
def test_zoned_queries_equal_duckdb(berlin, sql, plain):
    board, raw = berlin
    assert_same(board.ask(sql), expected(raw, plain))


def test_a_formula_that_would_take_minutes_to_plan_is_refused(berlin):
    key = "date_trunc('week', date_trunc('day', text::TIMESTAMPTZ))"
    with pytest.raises(DashlakeError, match="So many date functions"):
        berlin[0].ask(f"SELECT count(*) OVER (ORDER BY {key} RANGE INTERVAL 1 MONTH PRECEDING) FROM visits")


def test_a_selection_of_zoned_days_filters_a_column_of_dates(tmp_path):
    script = """
        DECLARE pick AS SELECTION;
        VISUALIZE (SELECT date_trunc('day', seen) AS d, count(*) AS n FROM visits GROUP BY d)
          USING BAR (name = 'days', select = pick);
        VISUALIZE (SELECT count(*) AS n FROM visits WHERE main.pick(days = day)) USING JSON (name = 'dates');
    """
    with zoned(tmp_path, "Europe/Berlin", script, visits=zoned_queries.visits("Europe/Berlin")) as (
        board,
        raw,
    ):
        board.inputs(pick={"days": {"values": ["2024-03-30T23:00:00Z"]}})
        wanted = expected(raw, "SELECT count(*) AS n FROM visits WHERE day = '2024-03-31'")
        assert wanted["rows"] != [[0]]
        assert_same(board.drawn("dates"), wanted)


def test_a_write_takes_a_time_without_a_zone_as_local(tmp_path):
    script = """
        CREATE TABLE log (id INTEGER, seen TIMESTAMPTZ, day DATE);
        INSERT INTO log VALUES (1, '2024-07-01 12:00', TIMESTAMPTZ '2024-07-01 23:00:00+00'), (2, NULL, NULL);
        INSERT INTO log (seen, id) SELECT day, 3 FROM log;
        UPDATE log SET seen = DATE '2024-01-01' WHERE id = 2;
        DELETE FROM log WHERE seen = TIMESTAMP '2024-07-01 10:00';
    """
    with zoned(tmp_path, "Europe/Berlin", script) as (board, raw):
        raw.execute(script)
        assert_same(board.ask("FROM log"), expected(raw, "FROM log"))


@pytest.mark.parametrize("zone", CHANGES)
def test_random_expressions_equal_duckdb_or_are_refused(tmp_path, zone):
    failures, answered, refused = [], 0, 0
    with zoned(tmp_path, zone, visits=zoned_queries.visits(zone, 60)) as (board, raw):
        for each in (raw, board.engine.connection):
            each.execute("SET threads = 1")
        for random in random_cases(zone, 25):
            sql = zoned_queries.random_query(random, depth=random.choice([2, 3, 3, 4]))
            try:
                wanted = expected(raw, sql)
            except duckdb.Error:
                continue
            try:
                assert_same(board.ask(sql), wanted)
                answered += 1
            except (AssertionError, DashlakeError) as error:
                if isinstance(error, DashlakeError) and re.search(REFUSAL, error.message):
                    refused += 1
                else:
                    failures.append(f"{sql}\n    {str(error)[:300]}")
    print(f"{answered} answered, {refused} refused, {len(failures)} wrong")
    assert not failures, "\n".join(sorted(failures, key=len)[:15])
    assert answered > 3 * refused


@pytest.mark.parametrize("zone", CHANGES)
@pytest.mark.parametrize(
    "items",
    [
        "CAST(b - a AS VARCHAR) AS d",
        "date_diff('hour', a, b) AS h, date_diff('minute', a, b) AS m",
        "date_sub('day', a, b) AS d, date_sub('week', a, b) AS w, date_sub('month', a, b) AS m",
    ],
    ids=["minus", "date_diff", "date_sub"],
)
def test_differences_across_clock_changes(tmp_path, zone, items):
    moments = [*moments_around(CHANGES[zone]), None]
    pairs = pa.Table.from_pylist([{"a": a, "b": b} for a in moments for b in moments])
    sql = f"SELECT a, b, {items} FROM pairs"
    with zoned(tmp_path, zone, pairs=pairs) as (board, raw):
        assert_same(board.ask(sql), expected(raw, sql))


def test_subtraction_is_refused_in_a_zone_that_crossed_the_date_line(tmp_path):
    with zoned(tmp_path, "Pacific/Apia") as (board, _), pytest.raises(DashlakeError, match="date line"):
        board.ask("SELECT to_timestamp(1e9) - to_timestamp(0)")


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    moments = moments_around(CHANGES["Europe/Berlin"])[::7]
    kind = pa.timestamp("us", "UTC")
    table = pa.table({
        "t": moments,
        "l": [[each, moments[0]] for each in moments],
        "s": [{"seen": each, "t": each.replace(tzinfo=None), "n": 1} for each in moments],
        "ls": [[{"seen": each}] for each in moments],
        "m": pa.array([[("k", each)] for each in moments], pa.map_(pa.string(), kind)),
    })  # fmt: skip
    with zoned(tmp_path_factory.mktemp("visits"), "Europe/Berlin", visits=table) as opened:
        yield opened


@pytest.mark.parametrize("sql", sql_lines("zones/nested.sql"))
def test_a_value_from_a_list_struct_or_map_keeps_its_zone(visits, sql):
    board, raw = visits
    ours = board.ask(sql)
    theirs = expected(raw, sql)
    assert [it["type"] for it in ours["columns"]] == [it["type"] for it in theirs["columns"]]
    assert sorted(ours["rows"], key=repr) == sorted(theirs["rows"], key=repr)


@pytest.mark.parametrize("sql", sql_lines("zones/nested-refused.sql"))
def test_what_would_read_a_held_value_as_utc_is_refused(visits, sql):
    board, _ = visits
    with pytest.raises(DashlakeError, match="cannot follow the script's time zone"):
        board.ask(sql)
