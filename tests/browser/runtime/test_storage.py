"""The bytes that last from one visit to the next."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.engine_page import EnginePage, PortError

pytestmark = pytest.mark.browser
VALUES = np.random.default_rng(0).integers(0, 2**40, 100_000)
pq.write_table(pa.table({"v": VALUES}), _buffer := io.BytesIO(), row_group_size=25_000, use_dictionary=False)
CONTENT = _buffer.getvalue()
STORED = """async () => {
    const done = request => new Promise(resolve => { request.onsuccess = () => resolve(request.result) });
    const database = await done(indexedDB.open("dashlake-bytes"));
    const keys = await done(database.transaction("spans").objectStore("spans").getAllKeys());
    database.close();
    return keys;
}"""


def read(engine, source):
    engine.load(source)
    assert engine.rows("SELECT max(v), count(*) FROM t") == [[VALUES.max(), len(VALUES)]]


def stored_urls(engine):
    engine.rows("SELECT 1")
    return {url for url, _, _ in engine.page.evaluate(STORED)}


def test_a_second_visit_reads_only_what_was_not_public_and_whole(open_page, bare, publish):
    names = ("public", "short", "damaged", "header", "cookie", "private")
    sources = {name: publish(CONTENT, f"{name}.parquet", immutable=True) for name in names}
    sources["header"]["headers"] = {"Authorization": "Bearer 1"}
    sources["mutable"] = publish(CONTENT, "mutable.parquet")
    page = open_page(bare.url + "blank.html")
    first = EnginePage(page, bare.roles)

    bare.fail("data/.*short", "short", None, "short")
    for name in ("public", "short", "header", "mutable"):
        read(first, sources[name])
    publish(CONTENT[:4] + bytes(999) + CONTENT[1003:], "damaged.parquet")
    with pytest.raises(PortError, match="damaged Parquet file"):
        read(first, sources["damaged"])
    publish(CONTENT, "damaged.parquet")
    try:
        bare.bends.headers = {"Cache-Control": "private"}
        read(first, sources["private"])
        page.evaluate("document.cookie = 'user=ada'")
        bare.bends.headers, bare.bends.requires = {}, {"Cookie": "user=ada"}
        read(first, sources["cookie"])
    finally:
        bare.bends.headers, bare.bends.requires = {}, {}
    assert stored_urls(first) == {sources["public"]["url"], sources["short"]["url"]}

    page.reload()
    second = EnginePage(page, bare.roles)
    bare.clear()
    for source in sources.values():
        read(second, source)
    again = {request.path.rpartition("-")[2].removesuffix(".parquet") for request in bare.requests("data/")}
    assert again == {"damaged", "header", "cookie", "private", "mutable"}

    # Storage may be cleared at any moment, and what it had is then fetched.
    page.context.new_cdp_session(page).send(
        "Storage.clearDataForOrigin", {"origin": bare.origin, "storageTypes": "indexeddb"}
    )
    read(second, sources["public"])
    assert bare.requests("data/.*public")


@pytest.mark.parametrize("trouble", ["full", "denied"])
def test_storage_that_is_full_or_denied_costs_only_the_next_visit(open_page, bare, publish, trouble):
    page, roles = open_page(bare.url + "blank.html"), dict(bare.roles)
    if trouble == "full":
        quota = {"origin": bare.origin, "quotaSize": 1000}
        page.context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    else:
        deny = "IDBFactory.prototype.open = () => { throw new DOMException('Denied', 'SecurityError') };"
        (bare.folder / "runtime/denied.js").write_text(
            deny + (bare.folder / roles["engine.worker"]).read_text()
        )
        roles["engine.worker"] = "runtime/denied.js"
    engine = EnginePage(page, roles)
    read(engine, publish(CONTENT, immutable=True))
    page.wait_for_function("engine.heard.some(message => message.args[0].kind === 'storage')")
    assert f"Browser storage is {trouble}" in engine.notices()["storage"]
