"""client.js, with the core in Pyodide: the engine for a web app that has none of our pages."""

import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import Error

from tests.support.host import STRICT_CSP

pytestmark = pytest.mark.browser
CASES = json.loads((Path(__file__).parents[2] / "cases" / "results.json").read_text())
SCRIPT = """
IMPORT file FROM 'data/library.csv';
LOAD sales FROM file;
DECLARE least AS INTEGER (default = 0);
VISUALIZE (SELECT region, sum(amount) AS total FROM sales WHERE amount >= main.least GROUP BY 1 ORDER BY 1)
  USING BAR CHART (name = 'totals');
"""
TOTALS = [["east", 3], ["west", 30]]
OPEN = """async ([site, script]) => {
    const { open } = await import(site + "client.js");
    window.board = await open({ script, baseUrl: site }, window.options);
    await board.ready;
}"""


def start(page, bare):
    (bare.folder / "data" / "library.csv").write_text("region,amount\neast,1\neast,2\nwest,30\n")
    page.evaluate(OPEN, [bare.url, SCRIPT])
    return page


@pytest.fixture(scope="module")
def page(open_module_page, module_serve, bare, tmp_path_factory):
    """A web app on an origin of its own."""
    folder = tmp_path_factory.mktemp("app")
    (folder / "index.html").write_text("<!doctype html><title>app</title>")
    bare.bends.cors = "exposed"
    yield start(open_module_page(module_serve(folder).url), bare)
    bare.bends.cors = None


def rows(page, sql):
    return page.evaluate("async sql => (await board.query(sql)).rows", sql)


def totals(page):
    return page.evaluate("async () => (await board.drawn('totals')).rows")


def worker(page, role):
    return next(
        each for each in reversed(page.workers) if each.evaluate("self.name").startswith(f"dashlake {role}")
    )


def test_inputs_answer_without_a_page(page, bare):
    assert totals(page) == TOTALS
    assert bare.requests("runtime/library") == []
    page.evaluate("board.setInput('LEAST', 2)")
    assert page.evaluate("async () => (await board.data('totals')).rows") == [["east", 2], ["west", 30]]
    page.evaluate("board.setInput('least', 0)")
    with pytest.raises(Error, match="no input named nope"):
        page.evaluate("board.setInput('nope', 1)")
    with pytest.raises(Error, match=r"1:\d+: "):
        page.evaluate("board.setScript('VISUALIZE (')")
    assert totals(page) == TOTALS
    assert (page.errors, page.foreign) == ([], [])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_held_results_have_the_native_json_form(page, case):
    assert rows(page, case["sql"]) == case["rows"]


def test_query_arrow_gives_a_stream_under_the_querys_names(page):
    sql = 'SELECT region AS "a.b", 9007199254740993 AS n, 1.50 AS n FROM sales ORDER BY amount LIMIT 1'
    table = pa.ipc.open_stream(
        bytes(page.evaluate("async sql => [...await board.queryArrow(sql)]", sql))
    ).read_all()
    assert table.column_names == [
        column["name"] for column in page.evaluate("sql => board.query(sql)", sql)["columns"]
    ]
    assert [str(column[0]) for column in table] == ["east", "9007199254740993", "1.50"]


def test_javascript_functions_are_called_from_sql(page):
    page.evaluate(
        """async () => {
            const outside = 1;
            await board.registerFunction("halve", x => x / 2, { parameters: ["DOUBLE"], returns: "DOUBLE" });
            await board.registerFunction("Shout", (text, n) => text.toUpperCase() + "!".repeat(n),
                { parameters: ["VARCHAR", "INTEGER"], returns: "VARCHAR" });
            await board.registerFunction("after", n => BigInt(n) + 1n,
                { parameters: ["BIGINT"], returns: "BIGINT" });
            await board.registerFunction("closed", x => x + outside,
                { parameters: ["DOUBLE"], returns: "DOUBLE" });
        }"""
    )
    assert rows(page, "SELECT halve(3), shout('größe', 2), shout(NULL, 1), after(9007199254740993)") == [
        [1.5, "GRÖSSE!!", None, "9007199254740994"]
    ]
    many = "SELECT sum(halve(range)), sum(length(shout(range::VARCHAR, 100))) FROM range(100000)"
    assert rows(page, many) == [[sum(range(100_000)) / 2, sum(len(str(n)) + 100 for n in range(100_000))]]
    with pytest.raises(Error, match=r"closed failed: outside is not defined.*nothing from the scope"):
        rows(page, "SELECT closed(amount) FROM sales")


def test_a_registered_loader_adds_a_format(page, bare):
    (bare.folder / "data" / "scores.kv").write_text("ada=3|bob=4.5")
    page.evaluate(
        """board.registerLoader("kv", (bytes, { between }) => new TextDecoder().decode(bytes).split(between)
            .map(pair => ({ name: pair.split("=")[0], score: Number(pair.split("=")[1]) })))"""
    )
    added = "IMPORT pairs FROM 'data/scores.kv'; LOAD scores FROM pairs USING KV (between = '|');"
    page.evaluate("text => board.setScript(text)", SCRIPT + added)
    assert rows(page, "FROM scores") == [["ada", 3], ["bob", 4.5]]


def test_python_modules_are_fetched_when_first_needed(page, bare):
    book = openpyxl.Workbook()
    book.active.append(["größe"])
    book.active.append([7])
    book.save(bare.folder / "data" / "book.xlsx")
    pq.write_table(pa.table({"n": [8]}), inner := io.BytesIO())
    with zipfile.ZipFile(bare.folder / "data" / "packed.zip", "w") as archive:
        archive.writestr("inner.parquet", inner.getvalue())
    (bare.folder / "data" / "old.csv").write_bytes("name;preis\nMüller €;1,5\n".encode("cp1252"))
    assert bare.requests("runtime/excel") == []
    assert rows(page, "FROM 'data/book.xlsx'") == [[7]]
    assert rows(page, "FROM 'data/packed.zip'") == [[8]]
    assert rows(page, "SELECT name FROM 'data/old.csv'") == [["Müller €"]]
    assert len(bare.requests("runtime/excel")) == 1


def test_memory_levels_off_over_a_thousand_input_changes(page):
    change = """async ([first, count]) => {
        for (let least = first; least < first + count; least++) {
            await board.setInput("least", -least);
            await board.idle();
        }
        return (await board.stats()).memoryBytes;
    }"""
    warm = page.evaluate(change, [0, 300])
    assert page.evaluate(change, [300, 700]) < warm + 8 * 2**20
    assert totals(page) == TOTALS


@pytest.mark.parametrize("role", ["engine", "core"])
def test_a_worker_that_dies_is_replaced_and_loses_nothing(page, role):
    page.evaluate("board.addFile(new File(['n\\n5\\n'], 'mine.csv'))")
    page.evaluate(
        "board.registerFunction('twice', x => 2 * x, { parameters: ['DOUBLE'], returns: 'DOUBLE' })"
    )
    page.evaluate("board.setInput('least', 2)")
    with page.expect_worker():
        worker(page, role).evaluate("setTimeout(() => close())")
    assert rows(page, "SELECT twice(n) FROM 'mine.csv'") == [[10]]
    assert totals(page) == [["east", 2], ["west", 30]]


def test_a_query_that_stops_the_engine_fails_its_chart_alone(page):
    # From inside the worker, this makes the call that is under way end as a wasm trap does.
    trap = """x => {
        const { mod } = DUCKDB_BINDINGS, { stackRestore } = mod;
        mod.stackRestore = () => {
            mod.stackRestore = stackRestore;
            throw new WebAssembly.RuntimeError("unreachable");
        };
        return x;
    }"""
    page.evaluate(f"board.registerFunction('trap', {trap}, {{ parameters: ['DOUBLE'], returns: 'DOUBLE' }})")
    guilty = "VISUALIZE (SELECT sum(trap(range)) AS n FROM range(3)) USING VALUE (name = 'guilty');"
    with page.expect_worker():
        page.evaluate("text => board.setScript(text)", SCRIPT + guilty)
    assert [region for region, _ in totals(page)] == ["east", "west"]
    with pytest.raises(Error, match="engine stopped on this query: unreachable"):
        page.evaluate("board.drawn('guilty')")
    page.evaluate("text => board.setScript(text)", SCRIPT)


def test_a_change_of_user_clears_memory_but_a_renewed_token_does_not(open_page, bare):
    page = open_page(bare.url + "blank.html")
    page.evaluate(
        """() => {
            window.claims = { sub: "ada", exp: 1 };
            const token = () => `eyJhbGciOiJub25lIn0.${btoa(JSON.stringify(claims)).replaceAll("=", "")}.`;
            window.options = { headers: async () => ({ Authorization: `Bearer ${token()}` }) };
        }"""
    )
    assert totals(start(page, bare)) == TOTALS
    (bare.folder / "data" / "library.csv").write_text("region,amount\nnorth,7\n")
    page.evaluate("claims.exp = 2")
    assert totals(page) == TOTALS
    page.evaluate("claims.sub = 'bob'")
    assert totals(page) == [["north", 7]]


def test_the_engines_start_on_a_strict_and_unreliable_host(open_page, serve, bare):
    host = serve(bare.folder, csp=STRICT_CSP, inflates=True, wrong_types=True, prefix="/team/board/")
    for pattern, fault in [("duckdb-", "short"), ("python-", 503), ("pyodide-.*js", 503), ("parquet-", 429)]:
        host.fail(f"runtime/{pattern}", fault)
    page = open_page(host.url + "blank.html")
    assert totals(start(page, host)) == TOTALS


def test_a_missing_engine_or_a_newer_format_is_named(open_page, serve, bare):
    host = serve(bare.folder)
    host.fail("runtime/duckdb-", 404)
    page = open_page(host.url + "blank.html")
    with pytest.raises(Error, match=r"duckdb-\w+\.wasm\.gz: the host answered 404"):
        start(page, host)
    newer = json.loads((bare.folder / "manifest.json").read_text()) | {"format_version": 99}
    page.route("**/manifest.json", lambda route: route.fulfill(json=newer))
    with pytest.raises(Error, match="format 99, from a newer dashlake"):
        start(page, host)
