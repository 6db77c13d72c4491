"""The browser's ports, called from a test as the core would call them."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.fixtures.browser import link_assets

SCRIPT = Path(__file__).with_suffix(".js")


class PortError(Exception):
    def __init__(self, fault):
        super().__init__(f"{fault['message']} {fault.get('hint') or ''}".strip())
        self.fault = fault


def bare_site(assets, folder):
    """A site with the engines and an empty page, but no script and no data. Returns its assets by role."""
    roles = link_assets(assets, folder)
    (folder / "blank.html").write_text('<!doctype html><title>blank</title><link rel="icon" href="data:,">')
    empty = {"first_paint": {}, "files": {}, "datasets": {}, "hybrid": None, "title": None}
    manifest = {"format_version": 1, "version": "bare", "built_at": "2024-01-01T00:00:00Z", **empty}
    catalog = {"tables": {}, "rollups": [], "answers": []}
    (folder / "empty.dashql").write_text("")
    manifest |= {"script": "empty.dashql", "assets": roles, "catalog": catalog}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "data").mkdir(exist_ok=True)
    return roles


def natively(work):
    """Run a coroutine function in a thread of its own, since Playwright holds this thread's loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: asyncio.run(work())).result()


class EnginePage:
    def __init__(self, page, roles, **options):
        self.page = page
        page.evaluate(SCRIPT.read_text() + ";null")
        self._value(page.evaluate("args => startEngine(...args)", [roles, options]))

    def call(self, method, *args):
        # As JSON text, because Playwright's own transport is slow for large values.
        call = "async ([method, args]) => JSON.stringify(await engine.asCore(method, JSON.parse(args)))"
        return self._value(json.loads(self.page.evaluate(call, [method, json.dumps(args)])))

    def rows(self, sql):
        return self.call("rows", sql)["rows"]

    def load(self, source, names=None, pieces=None):
        """Read a Parquet file into the table `t`. Returns the footer."""
        footer = self.call("footer", source)
        pieces = pieces or [{"row_group": number} for number in range(len(footer["row_groups"]))]
        columns = [column for column in footer["columns"] if names is None or column["name"] in names]
        self.call("insert", "t", [{"source": source, **piece} for piece in pieces], columns)
        return footer

    def notices(self):
        events = self.page.evaluate("engine.heard.splice(0).filter(m => m.method === 'event')")
        return {event["args"][0]["kind"]: event["args"][0]["message"] for event in events}

    @staticmethod
    def _value(answer):
        if "error" in answer:
            raise PortError(answer["error"])
        return answer["value"]
