"""Every DashQL snippet in the manual runs.

A snippet continues the script of its page, and replaces what it defines again; one that sets the title starts
a new script. To keep this quick a local file stands in for each Spark source, but for the pages built below.
"""

import asyncio
import contextlib
import re
from pathlib import Path

import duckdb
import pytest

import dashlake
from dashlake.native.ports import native_ports
from dashlake_core.language.parser import parse_script
from dashlake_core.language.syntax import Import, Load, Name, Visualize
from dashlake_core.session import Session
from tests.support.fixtures.sites import write_project

ROOT = Path(__file__).parents[2]
# What a page takes for granted.
PRELUDES = {}


def blocks(page, language="sql|dashql"):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))] if blocks(page)]


def scripts_of(page):
    """After each snippet, the statements so far, each with its text."""
    statements = {}
    for snippet in blocks(page):
        if not statements or "SET title" in snippet:
            statements, snippet = {}, PRELUDES.get(page.name, "") + snippet
        script = parse_script(snippet)
        assert [error.render(page.name, snippet) for error in script.errors] == []
        for statement in script.statements:
            name, text = getattr(statement, "name", None), snippet[statement.span.start : statement.span.end]
            key = name.key if isinstance(name, Name) else statement.options.text("name", text)
            statements[type(statement), key] = (statement, text)
        yield list(statements.values())


@pytest.fixture(scope="module")
def folder(tmp_path_factory, flights_data):
    """The tutorial's orders, made by its own code, and the other files that pages name."""
    folder = tmp_path_factory.mktemp("manual")
    (code,) = blocks(ROOT / "docs" / "tutorial.md", "python")
    with contextlib.chdir(folder):
        exec(code.replace("200000", "5000"), {})
        duckdb.sql(f"COPY (FROM '{flights_data}/flights.parquet' LIMIT 5000) TO 'flights.parquet'")
    return folder


def without_spark(statements):
    on_spark = {
        each.name.key for each, _ in statements if isinstance(each, Import) and each.method == "SPARK"
    }
    for statement, text in statements:
        if isinstance(statement, Import) and statement.method == "SPARK":
            file = "flights.parquet" if "flights" in text else "orders.csv"
            yield f"IMPORT {statement.name.text} FROM '{file}'"
        elif isinstance(statement, Load) and statement.source.key in on_spark:
            yield f"LOAD {statement.name.text} FROM {statement.source.text}"
        else:
            yield text


async def faults_of(page, folder):
    events, faults = [], []
    session = Session(native_ports(), events.append, base_url=f"{folder.as_uri()}/")
    for statements in scripts_of(page):
        text = ";\n".join(without_spark(statements))
        faults += await session.set_script(text) + await session.check(text)
        await session.idle()
        for chart in parse_script(text).statements:
            if isinstance(chart, Visualize) and chart.query:
                assert (await session.data(chart.name))["rows"] > 0, chart.query.text
    await session.close()
    return [fault["message"] for fault in faults + [event["error"] for event in events if "error" in event]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_snippet_runs_without_an_error_or_a_warning(page, folder):
    assert asyncio.run(faults_of(page, folder)) == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.spark
@pytest.mark.parametrize("name", ["tutorial.md", "language.md"])
def test_the_pages_last_script_builds_on_spark(name, folder, spark, small_assets, tmp_path):
    *_, statements = scripts_of(ROOT / "docs" / name)
    text = ";\n".join(text for _, text in statements)
    script = write_project(tmp_path / "project", text, {"orders.csv": folder / "orders.csv"})
    report = dashlake.build(script, tmp_path / "site", spark=spark, hybrid=name == "tutorial.md")
    assert "customer" not in str(report.manifest["datasets"])
    sql = "SELECT product, count(*) FROM {} GROUP BY 1 ORDER BY 1"
    answer = dashlake.query(tmp_path / "site", sql.format("orders"))
    assert [tuple(row.values()) for row in answer.to_pylist()] == duckdb.sql(
        sql.format(f"'{folder}/orders.csv'")
    ).fetchall()
