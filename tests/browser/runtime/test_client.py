"""The client's calls that only the pages make."""

import io
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.support.fixtures.browser import ROOT, find_node

pytestmark = pytest.mark.browser
CONNECT = """async () => {
    const { connect } = await import("./client-under-test.js");
    const manifest = await (await fetch("manifest.json")).json();
    window.client = connect({ siteUrl: location.href, manifest });
    await client.setScript("SET optimize.cache = false");
}"""


@pytest.fixture(scope="module")
def page(open_module_page, bare):
    options = "entryPoints: ['wasm/src/client.ts'], bundle: true, format: 'esm', outfile: process.argv[1]"
    script = f"require('esbuild').buildSync({{ {options} }})"
    subprocess.run([find_node(), "-e", script, bare.folder / "client-under-test.js"], cwd=ROOT, check=True)
    page = open_module_page(bare.url + "blank.html")
    page.evaluate(CONNECT)
    return page


def test_a_slice_of_a_large_result_outlasts_its_release(page):
    rows, freed = page.evaluate(
        """async () => {
            const ref = await client.query("SELECT range AS n, 'row ' || range FROM range(1000000)");
            const before = (await client.stats()).memoryBytes;
            await client.release(ref.id);
            const freed = before - (await client.stats()).memoryBytes;
            return [(await client.rows(ref, { offset: 999422, limit: 3 })).rows, freed];
        }"""
    )
    assert rows == [[n, f"row {n}"] for n in range(999_422, 999_425)]
    assert freed > 15_000_000


@pytest.mark.parametrize("count", [0, 5000])
def test_an_export_to_parquet_keeps_every_digit(page, count):
    sql = f'SELECT range + 9007199254740993 AS "a.b", 0.10 AS d, to_days(range::INT) i FROM range({count})'
    export = "async sql => [...await client.exportResult(await client.query(sql), 'parquet')]"
    table = pq.read_table(io.BytesIO(bytes(page.evaluate(export, sql))))
    assert table.column_names == ["a.b", "d", "i"]
    found = [(row["a.b"], str(row["d"]), row["i"]) for row in table.to_pylist()]
    assert found == [(9007199254740993 + n, "0.10", f"P{n}D" if n else "PT0S") for n in range(count)]


def test_cancel_ends_a_query_that_never_pauses(page):
    spin = "x => { console.log('spinning'); for (;;); }"
    page.evaluate(f"client.registerFunction('spin', {spin}, {{ parameters: ['DOUBLE'], returns: 'DOUBLE' }})")
    with page.expect_console_message(lambda message: message.text == "spinning"):
        page.evaluate("void (stuck = client.query('SELECT spin(1)').catch(error => error.name))")
    with page.expect_worker():
        assert page.evaluate("client.cancel().then(() => stuck)") == "Cancelled"
    assert page.evaluate("client.query('SELECT 42').then(ref => client.rows(ref))")["rows"] == [[42]]
