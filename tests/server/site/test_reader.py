import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashlake.site.reader import read_manifest, read_script
from dashlake.site.validation import parse_manifest, paths_of
from dashlake_core.errors import DashlakeError

PART = {"path": "data/t.parquet", "bytes": 100, "footer_bytes": 50, "rows": 2}
COLUMN = {"name": "n", "type": "BIGINT", "min": 1, "sorted": True}
MANIFEST = {
    "format_version": 1,
    "version": "0123456789abcdef",
    "built_at": "2024-03-01T00:00:00Z",
    "title": None,
    "script": "data/script.dashql",
    "first_paint": {"": "data/paint.json"},
    "assets": {"board": "app/board.js"},
    "files": {"a.csv": {"path": "data/a.csv", "bytes": 3}},
    "datasets": {
        "t": {"kind": "rows", "columns": [COLUMN], "parts": [PART], "rows": 2, "sorted_by": [], "domains": {}}
    },
    "catalog": {
        "tables": {"t": {"columns": [COLUMN], "publish": "rows", "dataset": "t"}},
        "rollups": [],
        "answers": [],
    },
    "hybrid": {"url": "./"},
}
ABSENT = object()


def changed(place, value):
    manifest = inner = copy.deepcopy(MANIFEST)
    for key in place[:-1]:
        inner = inner[key]
    if value is ABSENT:
        del inner[place[-1]]
    else:
        inner[place[-1]] = value
    return json.dumps(manifest).encode()


def places(value, place=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [found for key in keys for found in [(*place, key), *places(value[key], (*place, key))]]


def test_a_site_opens_by_any_of_its_addresses(tmp_path, serve):
    (site := tmp_path / "my site #1" / "data").mkdir(parents=True)
    (site / "script.dashql").write_text("SET title = 'größe';")
    (site := site.parent).joinpath("manifest.json").write_bytes(changed(["added_later"], 1))
    host = serve(site, prefix="/team/board/", gzip=True)
    urls = (host.url, host.url.rstrip("/"), f"{host.url}index.html?airport=JFK")
    for address in (site, site / "manifest.json", site.as_uri(), *urls):
        manifest, base_url = read_manifest(address)
        assert base_url in (f"{site.as_uri()}/", host.url)
        assert read_script(manifest, base_url) == "SET title = 'größe';"
    for address in (tmp_path, f"{host.url}elsewhere/"):
        with pytest.raises(DashlakeError, match="is not a built site"):
            read_manifest(address)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (changed(["format_version"], 2), "format 2, which is newer"),
        (b'{"name": "A web app"}', "not a dashlake manifest"),
        (b"<!doctype html><title>Sign in</title>", "it is an HTML page"),
        (changed(["title"], "x")[:-9], "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (
            changed(["datasets", "t", "parts", 0, "rows"], "2"),
            r"datasets.t.parts\[0\].rows should be a whole",
        ),
        (changed(["datasets", "t", "rows"], 3), "do not add up"),
        (changed(["datasets", "t"], ABSENT), "the dataset t is missing"),
        (changed(["catalog"], ABSENT), "catalog is missing"),
        (changed(["script"], "../other/script.dashql"), "not inside the site"),
        (changed(["script"], "https://example.org/script.dashql"), "not inside the site"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_manifest_is_refused_with_its_fault(content, message):
    with pytest.raises(DashlakeError, match=f"^site/manifest.json .*{message}"):
        parse_manifest(content, "site/manifest.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
WHOLE = json.dumps(MANIFEST).encode()


@settings(max_examples=400)
@given(
    st.builds(changed, st.sampled_from(places(MANIFEST)), JSON | st.just(ABSENT))
    | st.builds(
        lambda at, new: WHOLE[:at] + new + WHOLE[at + 1 :], st.integers(0, len(WHOLE)), st.binary(max_size=3)
    )
)
def test_any_damage_gives_a_clear_error_or_a_manifest_that_is_safe_to_use(content):
    try:
        manifest = parse_manifest(content, "manifest.json")
    except DashlakeError as error:
        assert error.message.startswith("manifest.json ")
    else:
        assert all(isinstance(path, str) and not path.startswith("/") for path in paths_of(manifest))
        assert all(type(dataset["rows"]) is int for dataset in manifest["datasets"].values())
