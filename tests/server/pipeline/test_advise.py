"""The advisor on real Spark: what each kind of statement is answered from, and what is refused."""

import random

import pytest

from dashlake.pipeline.build import build
from dashlake_core.errors import NotPublished, ScriptErrors
from tests.support import orders as data
from tests.support.built import manifest_of
from tests.support.dashboard import assert_same, expected, plain_duckdb, site_dashboard
from tests.support.fixtures.sites import write_project

pytestmark = pytest.mark.spark
TABLES = {"orders": data.orders(), "items": data.items()}
FILES = {f"{name}.parquet": table for name, table in TABLES.items()}


def sources(orders="", items=""):
    return "".join(
        f"IMPORT {name}_file FROM SPARK (path = '{name}.parquet'); LOAD {name} FROM {name}_file ({options});\n"
        for name, options in (("orders", orders), ("items", items))
    )


def charts(**queries):
    return "".join(f"VISUALIZE ({sql}) USING JSON (name = '{name}');\n" for name, sql in queries.items())


@pytest.fixture(scope="module")
def raw():
    return plain_duckdb(**TABLES)


@pytest.fixture
def dry_run(spark, tmp_path):
    return lambda script, **options: build(
        write_project(tmp_path, script, FILES), tmp_path / "site", spark=spark, dry_run=True, **options
    )


def test_random_queries_from_spark_built_rollups_equal_duckdb(build_site, raw):
    generator = random.Random(11)
    queries = {
        f"q{index}": data.random_query(generator, data.MERGEABLE + data.HOLISTIC) for index in range(10)
    }
    site = build_site(sources("expose = [units, price, item]") + data.DECLARATIONS + charts(**queries), FILES)
    with site_dashboard(site) as board:
        for _ in range(4):
            board.inputs(**(values := data.random_inputs(generator)))
            for name, sql in queries.items():
                assert_same(board.drawn(name), expected(raw, data.with_values(sql, values)))
                assert board.explain(name)[0]["source"] == "rollup"
        board.edit("SET optimize.rollup = false;" + board.script())
        assert "rollups are switched off" in board.error("q0")


FEW = "DECLARE grain AS VARCHAR (choices = ['week', 'month'], default = 'week', required = true); DECLARE wrapped AS BOOLEAN;\n"
BUYERS = "SELECT date_trunc($grain, placed) AS period, count(DISTINCT id % 97) AS buyers FROM orders WHERE matches(gift, $wrapped) GROUP BY 1 ORDER BY 1"
COHORTS = "CREATE TABLE firsts AS SELECT id % 97 AS buyer, CAST(min(placed) AS DATE) AS first FROM orders GROUP BY 1;\n"
SKETCH = "SELECT approx_count_distinct(id) AS n, approx_quantile(weight, 0.5) AS w FROM orders WHERE matches(region, $place)"


@pytest.fixture(scope="module")
def mixed(build_site):
    queries = charts(
        buyers=BUYERS,
        cohorts="SELECT first, count(*) AS n FROM firsts GROUP BY 1",
        sketch=SKETCH,
        named="SELECT format('{:03}', item) AS label, count(*) AS n FROM orders GROUP BY 1",
    )
    return build_site(sources() + FEW + "DECLARE place AS VARCHAR;" + COHORTS + queries, FILES)


def test_few_choices_get_finished_answers(mixed, raw):
    with site_dashboard(mixed) as board:
        for grain, wrapped in (("week", None), ("month", True), ("week", False)):
            board.inputs(grain=grain, wrapped=wrapped)
            plain = BUYERS.replace("$grain", f"'{grain}'").replace(
                "matches(gift, $wrapped)", "true" if wrapped is None else f"gift = {wrapped}"
            )
            assert_same(board.drawn("buyers"), expected(raw, plain), ordered=True)
            assert "answers" in board.applied("buyers")
        assert "answers" not in board.applied("cohorts")
        board.inputs(grain="day")
        assert "only for the inputs' own choices" in board.error("buyers")
        board.inputs()
        board.edit("SET optimize.answers = false;" + board.script())
        assert "only aggregates" in board.error("buyers")


def test_a_table_without_inputs_is_computed_on_spark_and_keeps_its_ids_there(mixed, raw):
    with site_dashboard(mixed) as board:
        plain = "SELECT first, count(*) AS n FROM (SELECT CAST(min(placed) AS DATE) AS first FROM orders GROUP BY id % 97) GROUP BY 1"
        assert_same(board.drawn("cohorts"), expected(raw, plain))
        with pytest.raises(NotPublished):
            board.ask("SELECT first FROM firsts")
    assert [it["name"] for it in manifest_of(mixed)["catalog"]["tables"]["firsts"]["columns"]] == ["first"]


def test_what_spark_refuses_is_finished_by_duckdb(mixed, raw):
    with site_dashboard(mixed) as board:
        assert_same(
            board.drawn("named"),
            expected(raw, "SELECT format('{:03}', item) AS label, count(*) AS n FROM orders GROUP BY 1"),
        )


def test_sketches_merge_from_spark(mixed):
    with site_dashboard(mixed) as board:
        assert board.drawn("sketch")["rows"] == [
            [pytest.approx(600, rel=0.05), pytest.approx(1e6, rel=0.0101)]
        ]
        assert board.explain("sketch")[0]["source"] == "rollup"


ROWS = {
    "tidy": "SELECT id, regexp_replace(region, '[aeiou]', '') AS r FROM orders WHERE gift AND units > $least",
    "joined": "SELECT o.id FROM orders o LEFT JOIN items i ON o.item = i.item WHERE gift AND id < 50",
    "needed": "SELECT o.id, kind FROM orders o LEFT JOIN items i ON o.item = i.item WHERE gift AND id < 50",
}


@pytest.mark.parametrize("on", [True, False])
def test_rows_are_filtered_stored_fields_read_and_idle_joins_culled(build_site, raw, on):
    site = build_site(
        sources("publish = 'rows'", "publish = 'rows'")
        + "DECLARE least AS INTEGER (default = 2);"
        + charts(**ROWS),
        FILES,
    )
    with site_dashboard(site, f"SET optimize.calculated = {on}; SET optimize.join_culling = {on};") as board:
        for name, sql in ROWS.items():
            assert_same(board.drawn(name), expected(raw, sql.replace("$least", "2")))
        assert ("calculated" in board.applied("tidy"), "join_culling" in board.applied("joined")) == (on, on)
        assert not {"calculated", "join_culling"} & board.applied("needed")
        with pytest.raises(NotPublished, match="only the rows"):
            board.ask("SELECT count(*) FROM orders")


def test_a_source_with_no_rows_counts_zero_and_sums_null(build_site):
    queries = charts(
        total="SELECT count(*) AS n, sum(units) AS total FROM orders WHERE matches(region, $place)",
        regions="SELECT region, count(*) AS n FROM orders GROUP BY 1",
    )
    files = {**FILES, "orders.parquet": TABLES["orders"][:0]}
    with site_dashboard(build_site(sources() + "DECLARE place AS VARCHAR;" + queries, files)) as board:
        assert (board.drawn("total")["rows"], board.drawn("regions")["rows"]) == ([[0, None]], [])
        assert board.explain("total")[0]["source"] == "rollup"


def test_min_group_keeps_small_groups_out_of_every_file(build_site, raw):
    sql = "SELECT region, item, count(*) AS n, count(*) / sum(count(*)) OVER () AS share FROM orders GROUP BY 1, 2"
    site = build_site(sources("min_group = 12") + charts(cells=sql), FILES)
    assert [it["kind"] for it in manifest_of(site)["datasets"].values()] == ["answers"]
    with site_dashboard(site) as board:
        assert_same(board.drawn("cells"), expected(raw, f"FROM ({sql}) WHERE n >= 12"))
        assert (
            board.last("cells")["suppressed"] == len(expected(raw, f"FROM ({sql}) WHERE n < 12")["rows"]) > 0
        )


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (sources() + charts(c="SELECT id FROM orders"), ["needs the rows", "publish = 'rows'"]),
        (sources() + "CREATE TABLE copy AS FROM orders;" + charts(c="FROM copy"), ['rows of "copy"']),
        (
            sources() + charts(c="SELECT count(DISTINCT id) FROM orders WHERE units > $least"),
            ['each value of "id"', "expose = [id]"],
        ),
        (
            sources()
            + charts(c="SELECT count(*) FROM (SELECT id FROM orders WHERE units > $least GROUP BY id)"),
            ['each value of "id"'],
        ),
        (
            sources() + charts(c="SELECT skewness(units) FROM orders WHERE units > $least"),
            ["skewness(units) cannot be merged"],
        ),
        (
            sources("publish = 'nothing'") + charts(c="SELECT count(*) FROM orders"),
            ["publishes nothing", "--hybrid"],
        ),
        (
            sources("min_group = 5") + charts(c="SELECT count(*) FROM orders WHERE units > $least"),
            ["min_group", "has no choices"],
        ),
        (
            "SET rollup_budget = '3KB';"
            + sources()
            + charts(c="SELECT id, sum(price) FROM orders WHERE units > $least GROUP BY 1"),
            ["over rollup_budget"],
        ),
        (
            sources() + "ASSERT (SELECT count(*) > 600 FROM orders) (message = 'Too few orders');",
            ["Too few orders"],
        ),
    ],
)
def test_a_statement_that_cannot_be_served_says_why_and_what_would_help(dry_run, script, words):
    with pytest.raises(ScriptErrors) as caught:
        dry_run(script + "DECLARE least AS INTEGER;")
    assert [word for word in [*words, "board.dashql:3:"] if word not in caught.value.message] == []


def test_hybrid_leaves_to_the_server_what_the_site_cannot_answer(dry_run):
    report = dry_run(
        sources() + charts(rows="SELECT id FROM orders", total="SELECT count(*) FROM orders"), hybrid=True
    ).to_json()
    assert "server" in str(report["charts"]) and "orders_totals" in str(report["charts"])
