"""The wide boards, built on Spark and opened from a host that withholds the engine."""

import json
import runpy

import duckdb
import pytest

from tests.benchmarks import ads
from tests.benchmarks.datasets import BOARDS
from tests.support.built import program_of
from tests.support.plain_board import PlainBoard
from tests.support.viewing import AS_JSON, assert_rows, call, drawn_rows, expected_rows

pytestmark = [pytest.mark.browser, pytest.mark.spark]

DIMENSIONS = [name.removeprefix("l_") for name in ads.CARDS if name.startswith("l_")]
ALL_DATA = f"(names) => dashlake.idle().then(() => Promise.all(names.map((it) => dashlake.data(it)))).then({AS_JSON})"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boards")
    runpy.run_path(str(BOARDS / "make_data.py"))["main"](folder, 30_000)
    return {path.name: path for path in folder.glob("*.parquet")}


@pytest.fixture
def opened(data, build_site, serve, open_page):
    """`opened(script)` gives the page, and DuckDB on the raw rows."""
    database, visits = duckdb.connect(config={"autoinstall_known_extensions": False}), []
    database.execute("SET TimeZone = 'UTC'")
    for path in data.values():
        database.read_parquet(str(path)).create(path.stem)

    def open_board(script):
        site = build_site(script, data)
        assert program_of(site)["declined_charts"] == program_of(site)["declined_inputs"] == {}
        host = serve(site)
        host.hold("runtime/")
        visits.append((host, open_page(host.url)))
        return visits[-1][1], database

    yield open_board
    for host, page in visits:
        assert host.requests("runtime/") == page.errors == []


def test_each_input_and_table_of_the_ads_board_gives_duckdbs_answers(opened):
    page, database = opened(ads.SCRIPT)

    def check(changes, days=7):
        cards = ads.cards_sql(changes, days)
        answers = json.loads(page.evaluate(ALL_DATA, list(cards)))["value"]
        for (name, sql), answer in zip(cards.items(), answers, strict=True):
            assert_rows(answer["rows"], expected_rows(database, sql), ordered=name.startswith("l_"))
        assert_rows(drawn_rows(page, "l_slot"), expected_rows(database, cards["l_slot"]))

    check([])
    call(page, "setInput", "period", "last 14 days")
    call(page, "setInput", "metric", "clicks")
    check([("choose", "metric", "clicks")], 14)
    for ticked, clicked in zip(DIMENSIONS, [*DIMENSIONS[1:], DIMENSIONS[0]], strict=True):
        commonest = f"SELECT {ticked}, {clicked} FROM bids WHERE {ticked} IS NOT NULL AND {clicked} IS NOT NULL GROUP BY ALL ORDER BY count(*) DESC, 1, 2"
        one, other = database.sql(commonest).fetchone()
        call(page, "setInput", f"f_{ticked}", [one])
        call(page, "setInput", "pick", {f"l_{clicked}": {"values": [other]}})
        check([("choose", "metric", "clicks"), ("tick", ticked, one), ("click", clicked, other)], 14)
        call(page, "setInput", f"f_{ticked}", None)

    call(page, "setInput", "pick", None)
    page.locator('[data-viz="l_medium"]').get_by_text("Site", exact=True).click()
    check([("choose", "metric", "clicks"), ("click", "medium", "Site")], 14)


def test_the_overview_of_the_usage_board_gives_duckdbs_answers(opened):
    script = (BOARDS / "usage.dashql").read_text().partition("PAGE leaders")[0]
    page, database = opened(script)
    plain = PlainBoard(script, database)
    call(page, "setInput", "period", ["2026-06-01", "2026-09-30"])
    inputs = dict.fromkeys(("spaces", "products", "kinds"), "NULL")
    inputs["period"] = "[DATE '2026-06-01', DATE '2026-09-30']"
    for changes in (
        {"grain": "month", "unit": "Dollars", "discount": 0, "split": "Product"},
        {"grain": "week", "unit": "Dollars", "discount": 0.25, "split": "SKU"},
        {"grain": "quarter", "unit": "Units", "discount": 0.25, "split": "Workspace"},
    ):
        for name, value in changes.items():
            call(page, "setInput", name, value)
        inputs |= {name: repr(value) for name, value in changes.items()}
        assert plain.check(page, inputs) == set(plain.charts)
    call(page, "setInput", "pick", {"parts": {"values": ["workspace-1", "id 1039"]}})
    plain.check(page, inputs, {"parts": "workspace IN ('workspace-1', 'id 1039')"})
