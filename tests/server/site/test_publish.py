"""Whatever happens to a build, one whole version is live."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from dashlake.pipeline import build as building
from dashlake.pipeline.build import build
from dashlake.site import folder
from dashlake_core.errors import DashlakeError
from tests.support.built import SALES, contents, is_whole, manifest_of, painted, sales
from tests.support.fixtures.sites import write_project, write_small_assets

pytestmark = pytest.mark.usefixtures("small_assets")


def north(site):
    assert is_whole(site)
    return painted(site)["totals"][0][1] - 1


@pytest.mark.parametrize("first_build", [True, False])
def test_at_every_moment_the_old_version_is_live_and_a_new_build_can_finish(
    tmp_path, monkeypatch, small_assets, first_build
):
    site, moments, one_at_a_time, replace = tmp_path / "site", [], threading.Lock(), folder._replace
    if not first_build:
        build(write_project(tmp_path, SALES, sales(5)), site)
    write_small_assets(small_assets, release="2")
    script = write_project(tmp_path, SALES, sales(9))

    def as_if_killed(source, target, **options):
        with one_at_a_time:
            moments.append(shutil.copytree(site, tmp_path / f"moment{len(moments)}"))
            replace(source, target, **options)

    with monkeypatch.context() as patch:
        patch.setattr(folder, "_replace", as_if_killed)
        build(script, site)
    assert north(site) == 9
    assert len(moments) > 8
    for moment in moments:
        assert not (moment / "manifest.json").exists() if first_build else north(moment) == 5
    for moment in moments[::3]:
        build(script, moment)
        assert north(moment) == 9


def test_a_process_killed_while_it_publishes(tmp_path, small_assets):
    site = tmp_path / "site"
    build(write_project(tmp_path, SALES, sales(5)), site)
    script = write_project(tmp_path, SALES, sales(9))
    code = """
import os, pathlib, signal, sys
from dashlake.pipeline.build import build
from dashlake.site import assets, folder
assets.FOLDER = pathlib.Path(sys.argv[1])
folder.FolderStore.swap = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
build(*sys.argv[2:])
"""
    assert (
        subprocess.run([sys.executable, "-c", code, small_assets, script, site]).returncode == -signal.SIGKILL
    )
    assert north(site) == 5
    build(script, site)
    assert north(site) == 9


def test_a_disk_that_fills_at_any_write_is_named_and_loses_nothing(tmp_path, monkeypatch):
    site, replace = tmp_path / "site", folder._replace
    build(write_project(tmp_path, SALES, sales(5)), site)
    before, script = contents(site), write_project(tmp_path, SALES, sales(9))
    for room in itertools.count():
        writes = itertools.count()

        def filling(source, target, room=room, writes=writes, **options):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            replace(source, target, **options)

        monkeypatch.setattr(folder, "_replace", filling)
        try:
            build(script, site)
            break
        except DashlakeError as error:
            assert "No space left on device" in error.message
            assert str(site) in error.message
        after = contents(site)
        assert before.items() <= after.items()
        assert not [path for path in after if ".staging" in path or path.endswith(".partial")]
    assert room > 3
    assert north(site) == 9


def test_builds_at_once_leave_one_whole_version(tmp_path, monkeypatch):
    site, together, publish = tmp_path / "site", threading.Barrier(3, timeout=60), building.publish
    monkeypatch.setattr(building, "publish", lambda *call: (together.wait(), publish(*call)))
    scripts = [write_project(tmp_path / str(amount), SALES, sales(amount)) for amount in (5, 7, 9)]
    with ThreadPoolExecutor(3) as pool:
        builds = [pool.submit(build, script, site) for script in scripts]
    failures = [each.exception() for each in builds if each.exception()]
    assert all("another build published" in str(error).lower() for error in failures)
    assert manifest_of(site)["version"] in [each.result().version for each in builds if not each.exception()]
    assert north(site) in (5, 7, 9)


def test_a_slow_build_does_not_replace_one_that_began_after_it(tmp_path, monkeypatch):
    site, publish = tmp_path / "site", building.publish

    def overtaken(stage, manifest, *rest):
        monkeypatch.setattr(building, "publish", publish)
        build(write_project(tmp_path / "later", SALES, sales(9)), site)
        began = (datetime.now(UTC) - timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
        publish(stage, {**manifest, "built_at": began}, *rest)

    monkeypatch.setattr(building, "publish", overtaken)
    with pytest.raises(DashlakeError, match=r"(?i)another build published"):
        build(write_project(tmp_path / "earlier", SALES, sales(5)), site)
    assert north(site) == 9
