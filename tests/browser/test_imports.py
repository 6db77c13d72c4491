"""Data that a board fetches from another host at view time."""

import pytest
from playwright.sync_api import expect

from tests.support.viewing import call, drawn_rows

pytestmark = pytest.mark.browser

SCRIPT = """
DECLARE year AS INTEGER USING SELECT
  (label = 'Year', choices = [2024, 2023, 1999], default = 2023, required = true);
IMPORT feed FROM HTTP (url = format('{origin}/{{}}.json', main.year), headers = ("X-Client" = 'dashboard'));
LOAD sales FROM feed USING JSON (jmespath = 'report.rows');
VISUALIZE sales USING TABLE (name = 'sales');
VISUALIZE (SELECT 1 AS one) USING VALUE (name = 'apart');
"""


def test_a_computed_url_is_fetched_with_its_headers_and_a_failure_stays_on_its_chart(
    open_page, serve, build_site, tmp_path
):
    for year in (2023, 2024):
        (tmp_path / f"{year}.json").write_text(f'{{"report": {{"rows": [{{"year": {year}}}]}}}}')
    feed = serve(tmp_path, cors="exposed", requires={"x-client": "dashboard"})
    page = open_page(serve(build_site(SCRIPT.format(origin=feed.origin))).url)
    assert drawn_rows(page, "sales") == [[2023]]
    year = page.get_by_label("Year", exact=True)
    assert year.locator("option").all_text_contents() == ["2024", "2023", "1999"]

    year.select_option("1999")
    call(page, "idle")
    sales = page.locator('[data-viz="sales"]')
    expect(sales.get_by_role("alert")).to_contain_text("1999.json")
    assert drawn_rows(page, "apart") == [[1]]
    (tmp_path / "1999.json").write_text('{"report": {"rows": [{"year": 1999}]}}')
    sales.get_by_role("button", name="Try again").click()
    assert drawn_rows(page, "sales") == [[1999]]

    feed.hold("2024.json")
    year.select_option("2024")
    sales.get_by_role("button", name="Cancel").click()
    expect(sales.get_by_role("alert")).to_contain_text("Cancelled")
    feed.release()
    sales.get_by_role("button", name="Try again").click()
    assert drawn_rows(page, "sales") == [[2024]]
    assert page.errors == page.foreign == []
