"""Each line of `tests/cases/sql/` equals plain DuckDB. `tests/browser/test_answers.py` runs them in the browser."""

import pytest

from tests.support.cases import INPUTS, SHARED_CASES, TABLES, is_ordered
from tests.support.dashboard import assert_same, dashboard, expected, loads, plain_duckdb

PRELUDE = loads(*TABLES) + INPUTS
each_case = pytest.mark.parametrize("name", SHARED_CASES)


def chart(name):
    return f"VISUALIZE ({SHARED_CASES[name][0]}) USING JSON (name = '{name}');\n"


@pytest.fixture(scope="module")
def check():
    raw = plain_duckdb(**TABLES)

    def compare(name, answer):
        plain = SHARED_CASES[name][1]
        print(plain)
        assert_same(answer, expected(raw, plain), is_ordered(plain))

    return compare


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with dashboard(tmp_path_factory.mktemp("cases"), PRELUDE, **TABLES) as opened:
        yield opened


@each_case
def test_on_native_duckdb(board, check, name):
    board.edit(PRELUDE + chart(name))
    check(name, board.drawn(name))
    check(name, board.ask(SHARED_CASES[name][0]))


def test_on_the_kernel(kernel, check, tmp_path):
    """The compiler may decline a case, which the engine then answers."""
    kernel.open_script(tmp_path, f"{PRELUDE}PAGE cases;{''.join(map(chart, SHARED_CASES))}", **TABLES)
    compiled = [name for name in SHARED_CASES if name not in kernel.program["declined_charts"]]
    for name in compiled:
        check(name, kernel.data(name))
    assert len(compiled) > 0.7 * len(SHARED_CASES)


@pytest.fixture(scope="module")
def on_spark(spark_board):
    return spark_board(TABLES, INPUTS)


@pytest.mark.spark
@each_case
def test_on_spark(on_spark, check, name):
    check(name, on_spark.ask(SHARED_CASES[name][0]))
