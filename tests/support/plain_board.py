"""What a script's charts should show: its own SQL on native DuckDB, with the inputs pasted in as text.

It shares only the statement parser with the product, and none of the planner.
"""

import re

from dashlake_core.charts.chart import chart_query
from dashlake_core.language.parser import parse_script
from dashlake_core.language.syntax import Create, Macro, Visualize
from tests.support.viewing import assert_rows, call, expected_rows


class PlainBoard:
    """`database` has the tables that the script loads."""

    def __init__(self, text, database):
        self.database = database
        self.statements = parse_script(text).statements
        self.charts = {each.name: each for each in self.statements if isinstance(each, Visualize)}
        for statement in self.statements:
            if isinstance(statement, Macro) or (isinstance(statement, Create) and statement.kind == "TABLE"):
                database.execute(text[statement.span.start : statement.span.end])

    def rows(self, chart, inputs, clauses):
        """`inputs` has SQL for each input, and `clauses` a condition for each chart that has selected."""
        others = " AND ".join([f"({sql})" for name, sql in clauses.items() if name != chart] or ["true"])

        def matches(match):
            column, value = match[1], inputs[match[2]]
            if value.startswith("["):
                return f"{column} BETWEEN {value}[1] AND {value}[2]"
            return "true" if value == "NULL" else f"{column} = {value}"

        def pasted(sql):
            sql = re.sub(r"matches\((\w+), main\.(\w+)\)", matches, sql)
            return re.sub(r"main\.(\w+)", lambda match: f"({(inputs | {'pick': others})[match[1]]})", sql)

        views = [each for each in self.statements if isinstance(each, Create) and each.kind == "VIEW"]
        query = chart_query(self.charts[chart]).text
        named = ", ".join(f"{view.name.text} AS ({pasted(view.query.text)})" for view in views)
        return expected_rows(self.database, f"WITH {named} FROM ({pasted(query)})")

    def check(self, page, inputs, clauses=None, but=()):
        """Asserts that each chart on the open page draws these rows, and returns their names."""
        call(page, "idle")
        states = page.evaluate(
            "[...document.querySelectorAll('[data-viz]')].map((e) => [e.dataset.viz, e.dataset.state, e.innerText])"
        )
        assert [(name, text) for name, state, text in states if state != "ready"] == []
        for name, _, _ in states:
            if self.charts[name].query and name not in but:
                expected = self.rows(name, inputs, clauses or {})
                paged = [form.kind for form in self.charts[name].forms] == ["TABLE"]
                drawn = call(page, "drawn", name)["rows"]
                assert len(drawn) >= min(len(expected), 10), name
                assert_rows(drawn, expected[: len(drawn)] if paged else expected, ordered=paged)
                if paged and len(drawn) < len(expected):
                    assert_rows(call(page, "data", name)["rows"], expected)
        assert (page.errors, page.foreign) == ([], [])
        return {name for name, _, _ in states}
