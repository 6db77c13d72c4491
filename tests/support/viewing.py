"""What a viewer does on a page, and what DuckDB says that they should see."""

import datetime
import decimal
import json
from pathlib import Path

from playwright.sync_api import Error, expect

from tests.support.answers import same_value
from tests.support.fixtures.browser import TIMEOUT_MS

expect.set_options(timeout=TIMEOUT_MS / 3)

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"


# Playwright takes seconds over a long answer, unless it is one string. This fails on what JSON would change.
AS_JSON = """(value) => JSON.stringify({value}, function (key, each) {
  const held = this[key];
  if (held instanceof Date || (typeof held === "number" && !Number.isFinite(held))) throw new Error(`Not JSON: ${held}`);
  return each;
})"""


def call(page, member, *arguments, on="window.dashlake"):
    """A member of `window.dashlake`. Unlike `evaluate`, this gives up at the page's time limit."""
    settled = f"then({AS_JSON}).catch((error) => JSON.stringify({{error: error.message}}))"
    asked = f"([member, args]) => {on}[member](...args).{settled}"
    outcome = json.loads(page.wait_for_function(asked, arg=[member, list(arguments)]).json_value())
    if "error" in outcome:
        raise Error(outcome["error"])
    return outcome.get("value")


def drawn_rows(page, chart):
    call(page, "idle")
    return call(page, "drawn", chart)["rows"]


def expected_rows(database, sql):
    """DuckDB's rows, in the JSON form of a result."""

    def plain(value):
        if isinstance(value, datetime.date):
            return value.isoformat()
        return format(value, "f") if isinstance(value, decimal.Decimal) else value

    return [[plain(value) for value in row] for row in database.sql(sql).fetchall()]


NOT_IN_JSON = ("Infinity", "-Infinity", "NaN")


def assert_rows(actual, expected, ordered=False):
    def comparable(rows):
        # JavaScript has one kind of number, and a page spells out those that JSON lacks.
        numbers = [[float(v) if type(v) is int or v in NOT_IN_JSON else v for v in row] for row in rows]
        return numbers if ordered else sorted(numbers, key=lambda row: [_sort_text(v) for v in row])

    assert same_value(comparable(actual), comparable(expected), 1e-9), (actual[:20], expected[:20])


def _sort_text(value):
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


def wait_until(page, condition):
    """For what only Python can see, such as the host's log. The page's events are handled meanwhile."""
    for _ in range(3000):
        if condition():
            return
        page.wait_for_timeout(20)
    raise AssertionError("It did not happen within a minute")


def wait_for_charts(page):
    """Needs no engine, unlike `idle`."""
    page.locator("[data-viz]").first.wait_for()
    page.locator('[data-viz][data-state="loading"]').first.wait_for(state="detached")


def drag_across(board, chart, start, end):
    """Brush with the mouse between two shares of the chart's width. `board` is a page, or part of one."""
    body = board.locator(f'[data-viz="{chart}"] .dl-chart-body')
    page = body.page
    body.scroll_into_view_if_needed()
    box = body.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + box["width"] * start, middle)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * end, middle, steps=12)
    page.mouse.up()


def downloaded(page, action):
    """The name and the bytes of the file that `action` downloads."""
    with page.expect_download() as waiting:
        action()
    return waiting.value.suggested_filename, Path(waiting.value.path()).read_bytes()


def type_in_shell(page, text):
    """Run text in the shell by keyboard. Gives the last statement's entry once it has ended."""
    page.get_by_role("textbox", name="Statement").focus()
    page.keyboard.insert_text(text)
    page.keyboard.press("Control+Enter")
    call(page, "idle")
    return page.locator(".dl-entry").last


def serious_violations(page):
    """What axe finds serious or critical."""
    page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run(document, {resultTypes: ['violations']})")["violations"]
    return [
        (violation["id"], [(node["target"], node["failureSummary"]) for node in violation["nodes"][:3]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
