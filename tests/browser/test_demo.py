"""The demo, built on Spark and opened with the engine withheld, against native DuckDB on the raw CSV files."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from dashlake.demo.data import SCRIPT
from tests.support.plain_board import PlainBoard
from tests.support.viewing import assert_rows, call, drag_across, drawn_rows, expected_rows

pytestmark = [pytest.mark.browser, pytest.mark.spark]


def test_each_chart_equals_duckdb_at_first_after_inputs_and_after_a_brush(open_page, serve, demo, flights_db):
    host = serve(demo.site)
    host.hold("runtime/")
    page = open_page(host.url)
    database = flights_db.cursor()
    database.execute("CREATE SCHEMA demo; SET search_path = 'demo,main'")
    plain = PlainBoard(SCRIPT.read_text(), database)

    assert plain.check(page, {"airport": "NULL", "period": "NULL"}) == set(plain.charts) - {"departures"}
    assert "336,776" in page.locator('[data-viz="total"]').inner_text()

    page.get_by_label("Airport").select_option("JFK")
    call(page, "setInput", "period", ["2013-03-01", "2013-08-31"])
    inputs = {"airport": "'JFK'", "period": "[DATE '2013-03-01', DATE '2013-08-31']"}
    plain.check(page, inputs)
    before = drawn_rows(page, "total")

    drag_across(page, "distance", 0.25, 0.55)
    page.wait_for_url(lambda url: "pick=" in url)
    call(page, "idle")
    low, high = json.loads(parse_qs(urlsplit(page.url).query)["pick"][0])["distance"]["range"]
    assert low < high and low % 250 == high % 250 == 0
    clauses = {"distance": f"miles BETWEEN {low} AND {high}"}
    plain.check(page, inputs, clauses)
    assert [[0]] < drawn_rows(page, "total") < before

    page.locator('[data-viz="carriers"]').get_by_text("Delta Air Lines").click(force=True)
    page.locator('[data-viz="destinations"]').get_by_text("MIA", exact=True).click()
    plain.check(
        page, inputs, clauses | {"carriers": "airline = 'Delta Air Lines'", "destinations": "dest = 'MIA'"}
    )

    everything = {"daily": {"range": ["2013-04-01", "2013-06-15"]}, "hours": {"range": [6, 11]}}
    call(page, "setInput", "pick", everything)
    plain.check(
        page,
        inputs,
        {"daily": "date BETWEEN '2013-04-01' AND '2013-06-15'", "hours": "hour BETWEEN 6 AND 11"},
    )

    page.get_by_role("navigation").get_by_text("Explore").click()
    call(page, "setInput", "departures", {"measure": "delay", "filters": {"origin": {"values": ["JFK"]}}})
    delays = """
      SELECT airline, avg(dep_delay) FILTER (date > '2013-12-01'), avg(dep_delay) FILTER (date <= '2013-12-01')
      FROM trips WHERE origin = 'JFK' AND date > '2013-11-01' GROUP BY 1 ORDER BY 2 DESC"""
    assert_rows(
        call(page, "data", "departures.by.airline")["rows"], expected_rows(database, delays), ordered=True
    )
    assert host.requests("runtime/") == []
