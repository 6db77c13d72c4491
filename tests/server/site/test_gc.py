import json

import pytest

from dashlake.pipeline import build as building
from dashlake.pipeline.build import build
from dashlake.site.gc import collect_garbage
from dashlake_core.errors import DashlakeError
from tests.support.built import SALES, age, contents, is_whole, named_files, sales
from tests.support.fixtures.sites import write_project, write_small_assets


@pytest.fixture
def history(tmp_path, small_assets):
    """A site, and the manifests of its three versions. The first had older assets."""
    site, manifests = tmp_path / "site", []
    for amount, release in ((3, "1"), (5, "2"), (7, "2")):
        write_small_assets(small_assets, release)
        manifests.append(build(write_project(tmp_path, SALES, sales(amount)), site).manifest)
    for days, manifest in zip((5, 4, 3), manifests, strict=True):
        record = site / "versions" / f"{manifest['version']}.json"
        record.write_text(json.dumps({**json.loads(record.read_text()), "built_at": f"2024-01-0{9 - days}"}))
    return site, manifests


def test_it_removes_what_only_dropped_versions_use_and_nothing_of_anyone_elses(history):
    site, (oldest, middle, live) = history
    theirs = ["CNAME", "data/notes.txt", "data/export.parquet", "app/mine.js", "versions/README.md"]
    abandoned = [".staging/0123/data/probe", "data/flights.0123456789abcdef.parquet"]
    for path in (*theirs, *abandoned):
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text("text")
    age(site)
    before = contents(site)

    collected = collect_garbage(site, keep=2)
    only_oldest = named_files(oldest) - named_files(middle)
    expected = {*only_oldest, *abandoned, "app/chunk-1.js", f"versions/{oldest['version']}.json"}
    assert set(collected.removed) == expected
    assert before.keys() - contents(site).keys() - expected == {
        ".staging",
        ".staging/0123",
        ".staging/0123/data",
    }
    assert collected.bytes == sum(len(before[path]) for path in expected)
    assert collected.versions == (live["version"], middle["version"])

    assert collect_garbage(site, keep=0).versions == (live["version"],)
    assert is_whole(site)
    assert (site / "app/chunk-2.js").exists()


def test_it_spares_files_under_a_day_old(history):
    site, _ = history
    (site / "data/flights.0123456789abcdef.parquet").write_text("from a build that is running")
    collected = collect_garbage(site, keep=1)
    assert (collected.removed, collected.spared) == ((), 1)


def test_it_spares_an_old_file_that_a_running_build_is_about_to_use_again(history, tmp_path, monkeypatch):
    from dashlake.site import publish

    site, _ = history
    age(site)
    protect = publish._protect_from_gc
    monkeypatch.setattr(publish, "_protect_from_gc", lambda *call: (protect(*call), collect_garbage(site, 1)))
    building.build(write_project(tmp_path, SALES, sales(3)), site)
    assert is_whole(site)


def test_it_removes_nothing_where_it_cannot_tell(history, tmp_path):
    site, (oldest, _, _) = history
    record = site / "versions" / f"{oldest['version']}.json"
    record.write_text(json.dumps({"format_version": 99}))
    age(site)
    before = contents(site)
    with pytest.raises(DashlakeError, match="newer"):
        collect_garbage(site, keep=1)
    assert contents(site) == before
    with pytest.raises(DashlakeError, match="not a built site"):
        collect_garbage(tmp_path)
