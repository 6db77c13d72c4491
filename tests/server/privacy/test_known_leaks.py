"""Scripts that once published what they should not. Each now builds without it, or stops and says why."""

import pytest

from dashlake_core.errors import ScriptErrors
from tests.support.built import manifest_of, painted
from tests.support.cases import case_lines, sql_lines
from tests.support.dashboard import assert_same, expected, plain_duckdb, site_dashboard
from tests.support.marked import EMAILS, MARKS, OPTED_OUT, SALARIES, TINYTOWN, card, loads, marks_in, tables

FREE = "DECLARE least AS INTEGER (default = 0);\n"
ROWS = "publish = 'rows'"
YES = "SELECT email, city FROM people WHERE "


@pytest.fixture(scope="module")
def raw():
    return plain_duckdb(**tables())


def refusal(built, script, **options):
    with pytest.raises(ScriptErrors) as caught:
        built(script, **options)
    return caught.value.message


@pytest.mark.parametrize(
    ("options", "statements", "marks"),
    [
        (options, *case)
        for options, name in (("", "aggregates"), (ROWS, "rows"))
        for case in case_lines(f"privacy/{name}.sql")
    ],
)
def test_what_no_card_shows_stays_out(built, raw, options, statements, marks):
    definition, _, sql = statements.rpartition("; ")
    forbidden = set().union(*((MARKS | {"opted_out": OPTED_OUT})[name] for name in marks.split()))
    head = loads(people=options) + (definition and f"{definition};\n")
    _, site = built(head + card(sql.format("true")))
    assert not marks_in(site) & forbidden
    with raw.cursor() as plain, site_dashboard(site) as board:
        plain.execute(definition.replace("TABLE", "TEMP TABLE"))
        assert_same(board.drawn("c"), expected(plain, sql.format("true")))
    message = refusal(built, head + FREE + card(sql.format("$least < 9")))
    assert "The site cannot answer c: the site would hold" in message


def test_a_card_that_the_site_does_not_compute_gives_no_leave_to_another(built):
    counted = card("SELECT count(DISTINCT email) AS n FROM events WHERE amount > $least", "counted")
    head = loads() + FREE + "DECLARE who AS VARCHAR;"
    on_spark = card("SELECT count(*) AS n FROM events WHERE email = $who", options="run_on = 'spark'")
    report, site = built(head + on_spark + counted, hybrid=True)
    assert not marks_in(site) and report.charts["counted"].by == ["server"]

    some = card("SELECT email, count(*) AS n FROM events WHERE amount = 1 GROUP BY email")
    assert 'counted: the site would hold each value of "email"' in refusal(built, head + some + counted)
    _, site = built(head + card("SELECT email, count(*) AS n FROM events GROUP BY email") + counted)
    assert painted(site)["counted"] == [[len(EMAILS)]]


@pytest.mark.parametrize("option", ["min_group = 5", "row_filter = city = claim('city')", "private = [city]"])
@pytest.mark.parametrize("given", ["choices = people.city", "choices = ['buy'], default = max(people.city)"])
def test_choices_and_defaults_are_stored_only_as_their_table_allows(built, option, given):
    script = loads(people=option) + f"DECLARE town AS VARCHAR ({given});\n"
    script += card("SELECT count(DISTINCT email) AS n FROM events WHERE matches(kind, $town)")
    if option.startswith("min_group") and "max" in given:
        script = script.replace(
            "max(people.city)", "(SELECT max(city) FROM people WHERE salary > 7500000000)"
        )
    _, site = built(script, hybrid=True)
    assert not marks_in(site)
    if "min_group" in option and "default" not in given:
        [answers] = [it for it in manifest_of(site)["catalog"]["answers"] if it["inputs"]]
        assert answers["combinations"] == [[None], ["Aston"], ["Brook"], ["Corby"]]


def test_min_group_counts_rows_of_its_own_table_at_every_level(built, raw):
    cases = {f"c{number}": case for number, case in enumerate(case_lines("privacy/min_group.sql"))}
    _, site = built(loads(people="min_group = 5") + "".join(card(it[0], name) for name, it in cases.items()))
    assert not marks_in(site)
    with site_dashboard(site) as board:
        for name, (sql, counts) in cases.items():
            rows, plain = board.drawn(name)["rows"], expected(raw, sql)["rows"]
            assert f"{len(rows)} {board.last(name).get('suppressed', 0)}" == counts, sql
            assert all(any(row == pytest.approx(each) for each in plain) for row in rows)


def test_min_group_refuses_a_single_row_in_a_subquery(built):
    sql = "SELECT count(*), (SELECT salary FROM people ORDER BY id LIMIT 1) FROM people"
    assert "single rows" in refusal(built, loads(people="min_group = 5") + card(sql))


FILE = "IMPORT listed FROM 'people.parquet';\n"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (FILE + "LOAD t FROM listed (publish = 'aggregates');", "every viewer gets all of it"),
        (FILE + "LOAD t FROM listed (min_group = 5);", "min_group cannot be applied"),
        (FILE + "LOAD t FROM listed (private = [email]);", "private cannot be applied"),
        (loads() + "CREATE VIEW t WITH (publish = 'nothing') AS FROM people;", '"t" is a view'),
        (loads() + "CREATE TABLE t WITH (min_group = 5) AS FROM people;", "min_group cannot be applied"),
        (
            loads() + "CREATE TABLE t WITH (row_filter = id = 1) AS FROM people;",
            "row_filter cannot be applied",
        ),
        (
            loads(people=ROWS)
            + FREE
            + "CREATE TABLE t WITH (publish = 'aggregates') AS FROM people WHERE id > $least;",
            'Spark does not compute "t"',
        ),
        (loads(people="row_fliter = id = 1") + "CREATE VIEW t AS FROM people;", 'Did you mean "row_filter"?'),
        (
            loads(people="pseudonymise = [id]") + "CREATE VIEW t AS FROM people;",
            'Did you mean "pseudonymize"?',
        ),
        (loads(people="private = [emial]") + "CREATE VIEW t AS FROM people;", 'Did you mean "email"?'),
        ("IMPORT raw FROM SPARK (path = 'people.parquet', min_group = 5); LOAD t FROM raw;", "on the LOAD"),
    ],
)
def test_a_restriction_that_would_be_dropped_stops_the_build(built, tmp_path, script, words):
    assert words in refusal(built, script + card("SELECT count(*) AS n FROM t"))
    assert not list(tmp_path.glob("site*/manifest.json"))


def test_what_restricts_nothing_more_still_builds(built):
    script = loads(people="colour = 'red'") + FILE + "LOAD t FROM listed (publish = 'rows');"
    script += "CREATE VIEW v WITH (publish = 'aggregates') AS FROM people;" + card(
        "SELECT count(*) AS n FROM v"
    )
    report, _ = built(script)
    assert 'Unknown option "colour"' in report.notes[0]


@pytest.mark.parametrize(
    "mask", ["md5(email)", "left(email, 6) || '…'", "CASE WHEN consent = 'yes' THEN email END"]
)
def test_a_mask_that_spark_can_compute_is_stored_in_the_columns_place(built, raw, mask):
    sql = f"SELECT {mask} AS who, city FROM people WHERE length(city) > $least"
    report, site = built(loads(people=ROWS) + FREE + card(sql), strict=True)
    assert [each.kind for each in report.published] == ["rows"] and not marks_in(site) & OPTED_OUT
    for prefix in ("", "SET optimize.calculated = false;"):
        with site_dashboard(site, prefix) as board:
            board.inputs(least=5)
            assert_same(board.drawn("c"), expected(raw, sql.replace("$least", "5")))


def test_a_filter_that_only_hides_what_another_card_shows_is_left_to_the_browser(built):
    rich = "SELECT email FROM people WHERE salary > (SELECT avg(salary) FROM people) + $least"
    late = card(YES + "strip_accents(consent) = 'yes' AND salary > $least", "late")
    _, site = built(loads(people=ROWS) + FREE + card("FROM people") + card(rich, "rich") + late)
    assert {TINYTOWN, str(SALARIES[0]), *OPTED_OUT} <= marks_in(site)


def test_a_table_that_spark_cannot_compute_does_not_give_away_what_it_rounds(built):
    banded = "CREATE TABLE banded AS SELECT hash(id) AS who, round(salary, -6) AS band FROM people;"
    _, site = built(loads(people=ROWS) + banded + card("SELECT band FROM banded"), strict=True)
    assert not marks_in(site) and len(painted(site)["c"]) == len(EMAILS)


@pytest.mark.parametrize("sql", sql_lines("privacy/allowed.sql"))
def test_what_a_rollup_needs_of_the_scripts_own_expressions_is_allowed(built, raw, sql):
    _, site = built(loads(events="expose = [kind]") + FREE + card(sql), strict=True)
    with site_dashboard(site) as board:
        assert_same(board.drawn("c"), expected(raw, sql.replace("$least", "0")))


def test_rows_that_are_only_counted_get_no_column(built):
    script = loads(people=ROWS) + FREE + card("SELECT 1 AS one FROM people WHERE $least < 9")
    _, site = built(script)
    assert not marks_in(site) and len(painted(site)["c"]) == len(EMAILS)
