"""The three histograms as a dashlake site and as a Mosaic page, and one visit to either."""

import functools
import gzip
import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.datasets import CACHE, PEERS, ROOT, flights
from tests.support import histograms
from tests.support.fixtures.browser import launch_chromium
from tests.support.host import Host

PAGES = Path(__file__).parent / "pages"
NO_RESULT_CACHES = "SET optimize.cache = false; SET optimize.derive = false;"
# Otherwise each time is rounded up to the next sixtieth of a second.
UNPACED_FRAMES = ("--disable-frame-rate-limit", "--disable-gpu-vsync")
NEXT_FRAME = "new Promise((resolve) => requestAnimationFrame(resolve))"

FIRST_BRUSH = ("delay", 0, 60)
_VISIT = f"""async (brush) => {{
  await board.shown;
  await board.brush(...brush);
  await {NEXT_FRAME};
  return [board.firstChart(), performance.now()];
}}"""


@dataclass(frozen=True)
class Site:
    folder: Path
    source: Path
    driver: str  # JavaScript that runs before the page's own
    build_seconds: float | None = None


@dataclass(frozen=True)
class Visit:
    first_chart: float
    interactive: float
    data_bytes: int
    runtime_bytes: int  # gzipped, as a host would send them
    requests: int
    memory_bytes: int | None


@functools.cache
def _release_assets():
    subprocess.run(["node", "scripts/build-assets.mjs", "--release"], cwd=ROOT, check=True)


def built_site(name, script, source):
    """Built anew by the command line, so that no JVM is left to disturb the times."""
    _release_assets()
    project = CACHE / "sites" / name
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir(parents=True)
    (project / "board.dashql").write_text(script)
    start = time.perf_counter()
    command = [sys.executable, "-m", "dashlake", "build", "board.dashql", "--out", "site"]
    subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
    return Site(project / "site", source, (PAGES / "dashlake.js").read_text(), time.perf_counter() - start)


@functools.cache
def our_site(rows):
    source = flights(rows)
    return built_site(f"histograms-{rows}", histograms.script(source, NO_RESULT_CACHES), source)


@functools.cache
def mosaic_site(rows):
    folder, engine = CACHE / "sites" / "mosaic", PEERS / "@duckdb" / "duckdb-wasm"
    shutil.rmtree(folder, ignore_errors=True)
    bundle = [ROOT / "node_modules" / ".bin" / "esbuild", PAGES / "mosaic.js", "--bundle", "--minify"]
    bundle += ["--format=esm", "--log-level=error", f"--outfile={folder}/app/mosaic.js"]
    subprocess.run([*bundle, f"--alias:@duckdb/duckdb-wasm={engine}/dist/duckdb-browser.mjs"], check=True)
    links = {
        "runtime/worker.js": engine / "dist" / "duckdb-browser-eh.worker.js",
        "runtime/duckdb.wasm": engine / "dist" / "duckdb-eh.wasm",
        "data/flights.parquet": flights(rows),
    }
    for name, target in links.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(target)
    (folder / "index.html").write_text(
        '<!doctype html><body><script type="module" src="app/mosaic.js"></script>'
    )
    described = json.dumps({"charts": histograms.CHARTS, "bins": histograms.BINS})
    return Site(folder, flights(rows), f"window.histograms = {described}")


@contextmanager
def opened(site, delay, flags=()):
    """The site's page in a browser of its own, so that no compiled code is left from the last visit."""
    with Host(site.folder, delay=delay) as host, launch_chromium(*flags) as browser:
        page = browser.new_page(viewport={"width": 1700, "height": 1300})
        page.set_default_timeout(300_000)
        page.add_init_script(site.driver)
        page.goto(host.url, wait_until="domcontentloaded")
        yield page, host


def check_counts(page, site, brush):
    for chart in histograms.CHARTS.keys() - {brush[0]}:
        drawn = sorted(page.evaluate("(name) => board.counts(name)", chart))
        assert drawn == _expected_counts(site.source, chart, *brush), f"{site.folder} draws {chart} wrongly"


_expected_counts = functools.cache(histograms.expected_counts)


def visit(site, delay):
    """Open the page, and brush as soon as it shows."""
    with opened(site, delay) as (page, host):
        first_chart, interactive = page.evaluate(_VISIT, list(FIRST_BRUSH))
        requests = [request for request in host.requests() if request.status in (200, 206)]
        check_counts(page, site, FIRST_BRUSH)
        memory = page.evaluate("async () => (await window.dashlake?.stats())?.memoryBytes")
    data = sum(request.bytes for request in requests if request.path.startswith("data/"))
    code = {request.path or "index.html" for request in requests if not request.path.startswith("data/")}
    runtime = sum(_gzipped_size(site.folder / path) for path in code)
    return Visit(first_chart, interactive, data, runtime, len(requests), memory)


@functools.cache
def _gzipped_size(path):
    return path.stat().st_size if path.suffix == ".gz" else len(gzip.compress(path.read_bytes(), 6))


def figures(visits, name):
    """One field of each side's visits."""
    return [[getattr(each, name) for each in side] for side in visits.values()]
