"""The scan's own SQL and reads, on the browser's ports."""

import queue
import random
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from dashlake_core.errors import EngineError
from dashlake_core.ports import Ports
from tests.support.engine_page import PortError
from tests.support.scan_requests import add_table, ask_at_random
from tests.support.scanning import Rig

pytestmark = pytest.mark.browser


class Relay:
    """Ports for a Scanner in another thread. Only the thread that started Playwright may call the page."""

    def __init__(self, page):
        self._page, self._calls = page, queue.Queue()

    def __getattr__(self, name):
        async def call(*arguments):
            self._calls.put((answer := Future(), {"page_index": "pageIndex"}.get(name, name), arguments))
            return answer.result()

        return call

    def serve(self, work):
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(work)
            running.add_done_callback(lambda _: self._calls.put(None))
            for answer, method, arguments in iter(self._calls.get, None):
                try:
                    answer.set_result(self._page.call(method, *arguments))
                except PortError as error:
                    answer.set_exception(EngineError(str(error)))
                except Exception as error:
                    answer.set_exception(error)
        return running.result()


@pytest.mark.parametrize("layout", ["dataset", "files"])
def test_random_requests_give_duckdbs_answers(engine, bare, layout):
    relay, folder = Relay(engine), f"data/scan-{layout}/"
    (bare.folder / folder).mkdir()
    for (table,) in engine.rows("SELECT table_name FROM duckdb_tables()"):
        engine.call("execute", f'DROP TABLE "{table}"')

    def ask():
        rig = Rig(bare.folder / folder, Ports(relay, relay, clock=None), bare.url + folder)
        add_table(rig, layout)
        return ask_at_random(rig, random.Random(f"browser {layout}"), 40)

    assert {"row_group_pruning", "page_pruning", "limit_pushdown"} <= set(relay.serve(ask))
