"""Every script in examples/, built and opened, against its own SQL on native DuckDB."""

import random
import runpy
from contextlib import nullcontext
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from dashlake.hybrid.hybrid import hybrid_app
from dashlake.hybrid.options import ServerOptions
from dashlake.serving.static import running
from tests.benchmarks import ads
from tests.support.built import program_of
from tests.support.explored import plain_queries, random_state
from tests.support.hybrid import SECRET, token
from tests.support.plain_board import PlainBoard
from tests.support.viewing import assert_rows, call, drawn_rows, expected_rows, serious_violations

pytestmark = pytest.mark.browser

EXAMPLES = Path(__file__).parents[2] / "examples"
GENERATORS = runpy.run_path(str(EXAMPLES / "generate.py"))["GENERATORS"]


@pytest.fixture
def example(build_site, tmp_path):
    """`example(name, table=file)` gives the built site and its plain twin."""

    def build(name, hybrid=False, on_engine=(), **tables):
        if name in GENERATORS:
            GENERATORS[name](tmp_path, 0.1)
        files = {f"generated/{path.name}": path for path in tmp_path.iterdir()}
        files |= {f"data/{path.name}": path for path in (EXAMPLES / "data").iterdir()}
        database = duckdb.connect()
        for table, file in tables.items():
            database.execute(f"CREATE TABLE {table} AS FROM '{files[file]}'")
        text = (EXAMPLES / f"{name}.dashql").read_text()
        site = build_site(text, files, hybrid=hybrid)
        declined = program_of(site)["declined_charts"] | program_of(site)["declined_inputs"]
        assert declined.keys() == set(on_engine), declined
        return site, PlainBoard(text, database)

    return build


def turn_to(page, title):
    page.get_by_role("navigation").get_by_text(title).click()


def test_the_gallery_draws_every_form(example, open_page, serve):
    site, plain = example("gallery", on_engine=["hex", "json"])
    page = open_page(serve(site).url)
    seen = set()
    for title in ("Lines and areas", "Bars and parts", "Spreads and maps", "Tables and text"):
        turn_to(page, title)
        seen |= plain.check(page, {}, but=("map", "hex"))
        assert page.locator(".dl-content").count() == page.locator("[data-viz]").count()
    assert seen == set(plain.charts)
    assert serious_violations(page) == []

    page.locator('[data-viz="pivot"]').get_by_text("Locks").first.click()
    plain.check(page, {}, {"pivot": "region = 'North' AND product = 'Locks'"}, but=("hex",))


@pytest.mark.spark
def test_product_analytics_is_exact_with_no_user_id_in_its_site(example, open_page, serve):
    site, plain = example("product", events="generated/events.parquet")
    for file in (site / "data").rglob("*.*"):
        content = str(pq.read_table(file).to_pydict()).encode() if file.suffix == ".parquet" else b""
        assert b"user-7" not in file.read_bytes() + content, file

    page = open_page(serve(site).url)
    inputs = {"device": "NULL", "grain": "'week'", "period": "[DATE '2025-06-07', DATE '2025-07-06']"}
    seen = plain.check(page, inputs)
    call(page, "setInput", "period", "last 7 days")
    page.get_by_label("Platform", exact=True).select_option("iOS")
    inputs |= {"device": "'iOS'", "period": "[DATE '2025-06-30', DATE '2025-07-06']"}
    plain.check(page, inputs)

    turn_to(page, "Active users and retention")
    for grain in ("day", "month", "week"):
        page.get_by_label("Count active users by", exact=True).select_option(grain)
        seen |= plain.check(page, inputs | {"grain": f"'{grain}'"})
    assert seen == set(plain.charts)


@pytest.mark.spark
def test_the_flights_report_drills_down_from_its_map_and_suppresses_small_groups(example, open_page, serve):
    site, plain = example(
        "flights",
        flights="generated/flights.parquet",
        places="data/destinations.csv",
        long_delays="generated/long_delays.parquet",
    )
    page = open_page(serve(site).url)
    plain.check(page, {"airport": "NULL"})
    assert "Of 336,776 flights" in page.locator('[data-viz="summary"]').inner_text()

    page.get_by_label("Airport", exact=True).select_option("LGA")
    inputs = {"airport": "'LGA'"}
    turn_to(page, "Where to")
    assert plain.check(page, inputs) == {"map", "airports"}
    shapes = page.locator('[data-viz="map"] .role-mark path')
    shapes.nth(
        shapes.evaluate_all("(all) => all.findIndex((e) => e.__data__.datum.dl_name === 'Colorado')")
    ).click()
    assert plain.check(page, inputs, {"map": "state = 'Colorado'"}) == {"map", "airports", "season"}

    turn_to(page, "Long delays")
    groups = plain.rows("late", inputs, {})
    public = [row for row in groups if row[2] >= 10]
    assert_rows(drawn_rows(page, "late"), public)
    assert (
        f"{len(groups) - len(public)} "
        in page.locator('[data-viz="late"]').get_by_text("suppressed").inner_text()
    )


@pytest.mark.spark
def test_sales_drills_down_on_spark_to_the_lines_of_the_viewers_regions(example, open_page, spark):
    site, plain = example(
        "sales",
        hybrid=True,
        on_engine=["detail"],
        sales="generated/order_lines.parquet",
        targets="generated/targets.csv",
    )
    plain.database.execute("CREATE VIEW order_lines AS FROM sales WHERE region = 'Europe'")
    assert not any(b"Customer#" in file.read_bytes() for file in (site / "data").rglob("*.*"))
    options = ServerOptions(jwt_secret=SECRET)
    with (
        hybrid_app(site, site.parent / "board.dashql", options, lambda: nullcontext(spark)) as app,
        running(app) as url,
    ):
        page = open_page(url, extra_http_headers={"Authorization": f"Bearer {token(regions=['Europe'])}"})
        inputs = {"fiscal_year": "1996", "area": "NULL"}
        assert plain.check(page, inputs) == set(plain.charts) - {"detail"}
        page.get_by_label("Year", exact=True).select_option("1995")
        inputs["fiscal_year"] = "1995"
        plain.check(page, inputs)
        assert call(page, "stats")["serverQueries"] == 0

        page.locator('[data-viz="pivot"]').get_by_text("Kenya").click()
        assert "detail" in plain.check(page, inputs, {"pivot": "nation = 'Kenya'"})
        assert drawn_rows(page, "detail") == []

        page.get_by_label("Region", exact=True).select_option("Europe")
        call(page, "idle")
        page.locator('[data-viz="pivot"]').get_by_text("France").click()
        plain.check(page, inputs | {"area": "'Europe'"}, {"pivot": "nation = 'France'"})
        assert len(drawn_rows(page, "detail")) > 10


@pytest.mark.spark
def test_exploring_the_ad_bids_gives_duckdbs_answers_under_random_states(example, open_page, serve):
    site, plain = example("ads", bids="generated/bids.parquet")
    host = serve(site)
    page = open_page(host.url, service_workers="block")
    measures = ads.MEASURES | {"domains": "count(DISTINCT domain)", "median_cost": "median(cost)"}
    values = {
        "advertiser": ["Advertiser 0", "Advertiser 1", "Advertiser 12"],
        "device_type": ["Phone", "TV", None],
        "full_screen": [True, False],
        "player": ["Large", "Small", None],
    }
    for seed, measure in enumerate(["ctr", "domains", "median_cost", "spend"]):
        state = random_state(random.Random(seed), values, measures, ads.LAST_DAY) | {"measure": measure}
        call(page, "setInput", "ads", state)
        for name, sql in plain_queries(state, {name: name for name in values}, measures).items():
            assert_rows(call(page, "data", name)["rows"], expected_rows(plain.database, sql))
    assert (page.errors, host.requests("runtime/")) == ([], [])
