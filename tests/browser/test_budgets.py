"""What a visit and a build may cost, in things that can be counted. Raise a budget only with a reason."""

import pytest

from tests.benchmarks.datasets import flights
from tests.support import histograms
from tests.support.viewing import call, drawn_rows

pytestmark = [pytest.mark.browser, pytest.mark.spark]

DEMO_BUDGETS = {
    "Spark jobs": 32,
    "requests before the first chart": 18,
    "bytes before the first chart": 500_000,
    "requests": 40,
    "code bytes, gzipped": 600_000,
    "data bytes": 2_100_000,  # every rollup that the overview's inputs can call for, each fetched once
}


def test_the_demo_keeps_to_its_budgets(demo, serve, open_page):
    costs = {"Spark jobs": demo.jobs}
    host = serve(demo.site, gzip=True)
    host.hold("app/kernel")
    page = open_page(host.url, service_workers="block")
    page.locator('[data-viz="total"][data-state="ready"]').wait_for()
    early = host.requests("(?!app/kernel)")
    costs["requests before the first chart"] = len(early)
    costs["bytes before the first chart"] = sum(request.bytes for request in early)
    host.release()
    call(page, "setInput", "airport", "JFK")
    call(page, "idle")
    assert drawn_rows(page, "total") == [[111_279]]
    # The kernel goes on to fetch the other inputs' rollups at rest, and those count too.
    seen = None
    while seen != (seen := (len(host.log), host.bytes("data/"))):
        page.wait_for_timeout(2000)
    costs |= {
        "requests": len(host.log),
        "code bytes, gzipped": host.bytes("(?!data/)"),
        "data bytes": host.bytes("data/"),
    }
    print(costs)
    assert {name: cost for name, cost in costs.items() if not 0 < cost <= DEMO_BUDGETS[name]} == {}


def test_three_histograms_of_ten_million_rows_read_under_a_megabyte(build_site, serve, open_page):
    source = flights(10_000_000)
    host = serve(build_site(histograms.script("flights.parquet"), {"flights.parquet": source}))
    page = open_page(host.url)
    for brushed, low, high, other in (
        ("delay", 0, 60, "hour"),
        ("hour", 6, 9, "distance"),
        ("distance", 200, 800, "delay"),
    ):
        call(page, "setInput", "pick", {brushed: {"range": [low, high]}})
        call(page, "idle")
        assert sorted(drawn_rows(page, other)) == histograms.expected_counts(
            source, other, brushed, low, high
        )
    print(host.bytes("data/"))
    assert 0 < host.bytes("data/") < 1_000_000
