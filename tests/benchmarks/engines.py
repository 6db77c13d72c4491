"""Pages that have an engine and nothing else: ours through `client.js`, or bare DuckDB-Wasm."""

import shutil
import subprocess

from tests.benchmarks.boards import PAGES, Site, _release_assets
from tests.benchmarks.datasets import CACHE, PEERS, ROOT
from tests.support.engine_page import bare_site

OUR_DUCKDB = ROOT / "node_modules" / "@duckdb" / "duckdb-wasm"
OLD_DUCKDB = PEERS / "@duckdb" / "duckdb-wasm"  # the last release that has the Parquet reader linked in

OPEN_SCRIPT = """async (script) => {
  window.client = await (await import(new URL("client.js", location.href))).open({ script });
  await client.idle();
}"""
TIMED_QUERY = """async (sql) => {
  const start = performance.now();
  const { rows } = await client.query(sql);
  return [performance.now() - start, rows];
}"""


def _folder(name, files):
    folder = CACHE / "sites" / name
    shutil.rmtree(folder, ignore_errors=True)
    for path, target in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).symlink_to(target)
    return folder


def client_site(name, files):
    """`files` has the target of each link to make, by its path in the site."""
    _release_assets()
    folder = _folder(name, files)
    bare_site(ROOT / "server" / "dashlake" / "assets", folder)
    (folder / "blank.html").replace(folder / "index.html")
    return Site(folder, None, "")


def duckdb_site(name, package, files):
    engine = {"bare/worker.js": "duckdb-browser-eh.worker.js", "bare/duckdb.wasm": "duckdb-eh.wasm"}
    folder = _folder(name, files | {path: package / "dist" / file for path, file in engine.items()})
    bundle = [ROOT / "node_modules" / ".bin" / "esbuild", PAGES / "bare_duckdb.js", "--bundle", "--minify"]
    bundle += ["--log-level=error", f"--alias:@duckdb/duckdb-wasm={package}/dist/duckdb-browser.mjs"]
    subprocess.run([*bundle, f"--outfile={folder}/bare/page.js"], check=True)
    (folder / "index.html").write_text('<!doctype html><script src="bare/page.js"></script>')
    return Site(folder, None, "")
