"""Builds of scripts with no Spark source."""

import asyncio
import json
import subprocess
import sys

import pytest
from rich.console import Console

from dashlake.pipeline.build import build
from dashlake_core.errors import DashlakeError, ScriptErrors
from tests.support.built import SALES, contents, is_whole, manifest_of, painted, sales
from tests.support.fixtures.sites import write_project

pytestmark = pytest.mark.usefixtures("small_assets")


def test_a_site_has_its_files_its_paint_and_a_report(tmp_path, capsys):
    site = tmp_path / "site"
    report = build(write_project(tmp_path, f"-- internal remark\n{SALES}", sales()), site)

    manifest = manifest_of(site)
    assert is_whole(site)
    assert painted(site) == {"totals": [["north", 6], ["south", 2]]}
    copy = manifest["files"]["data/my sales.csv"]["path"]
    assert (site / copy).read_text() == sales()["data/my sales.csv"]
    assert copy.endswith(".csv")
    assert "remark" not in (site / manifest["script"]).read_text()
    assert [path.stem for path in (site / "versions").iterdir()] == [report.version]
    assert not (site / ".staging").exists()
    assert not (tmp_path / ".dashlake").exists()

    out, err = capsys.readouterr()
    assert (out, "Publishing" in err) == ("", True)
    [published] = json.loads(json.dumps(report.to_json()))["published"]
    assert (published["name"], published["files"]) == ("data/my sales.csv", [copy])
    Console().print(report)
    assert "my sales.csv" in capsys.readouterr().out


def test_it_needs_no_jvm_and_never_imports_pyspark(tmp_path, small_assets):
    script = write_project(tmp_path, SALES, sales())
    code = (
        "import sys, pathlib, dashlake.site.assets as assets; from dashlake.pipeline.build import build;"
        "assets.FOLDER = pathlib.Path(sys.argv[1]); build(*sys.argv[2:]); print('pyspark' in sys.modules)"
    )
    command = [sys.executable, "-c", code, small_assets, script, tmp_path / "site"]
    assert subprocess.run(command, env={"PATH": ""}, cwd="/", capture_output=True).stdout == b"False\n"


def test_the_same_data_gives_the_same_version_and_rewrites_no_file(tmp_path):
    script, site = write_project(tmp_path, SALES, sales()), tmp_path / "site"
    first = build(script, site)
    files = [path for path in site.rglob("*.*") if path.suffix != ".json" or "data" in path.parent.name]
    before = [(path.stat().st_ino, path.stat().st_mtime_ns) for path in files]
    assert build(script, site).version == first.version
    assert [(path.stat().st_ino, path.stat().st_mtime_ns) for path in files] == before


def test_a_rebuild_repairs_a_damaged_file_and_a_damaged_manifest(tmp_path):
    script, site = write_project(tmp_path, SALES, sales()), tmp_path / "site"
    copy = site / build(script, site).published[0].files[0]
    copy.write_text(copy.read_text().replace("5", "7"))
    (site / "manifest.json").write_text("{")
    build(script, site)
    assert is_whole(site)
    assert copy.read_text() == sales()["data/my sales.csv"]


def test_each_page_has_a_paint_and_a_logo_is_copied(tmp_path):
    script = """SET theme = (logo = 'logo.svg');
    PAGE one; VISUALIZE (SELECT 1 AS n) USING VALUE (name = 'a');
    PAGE two; VISUALIZE (SELECT count(*) AS n FROM 'data/my sales.csv') USING VALUE (name = 'b');"""
    build(write_project(tmp_path, script, {"logo.svg": "<svg/>", **sales()}), site := tmp_path / "site")
    assert (painted(site), painted(site, "two")) == ({"a": [[1]]}, {"b": [[3]]})
    assert (site / manifest_of(site)["files"]["logo.svg"]["path"]).read_text() == "<svg/>"


def test_charts_that_wait_for_the_viewer_are_left_out_and_no_url_is_fetched(tmp_path, serve, capsys):
    host = serve(tmp_path)
    script = f"""{SALES}
    IMPORT live FROM HTTP (url = '{host.url}data/my%20sales.csv',
      headers = (Authorization = 'Bearer abcdefgh'));
    LOAD latest FROM live;
    CREATE VIEW both_ AS SELECT region FROM latest JOIN sales USING (region);
    DECLARE region_ AS VARCHAR (choices = latest.region);
    DECLARE mine AS FILE;
    LOAD own FROM mine;
    VISUALIZE both_ USING TABLE;
    VISUALIZE own USING TABLE;
    VISUALIZE (FROM '{host.url}data/my%20sales.csv') USING TABLE;"""
    report = build(write_project(tmp_path, script, sales()), site := tmp_path / "site")
    assert list(painted(site)) == ["totals"]
    assert host.log == []
    assert "looks like a secret" in capsys.readouterr().err
    assert any("looks like a secret" in note for note in report.notes)


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("VISUALIZE (SELECT FROM WHERE) USING TABLE;", r":7:\d+: Syntax error"),
        ("VISUALIZE nowhere USING TABLE;", ':7:11: .*"nowhere"'),
        ("VISUALIZE (SELECT /* why */ amont FROM sales) USING TABLE;", ":7:29: .*amont"),
        ("VISUALIZE (SELECT region::INT AS n FROM sales) USING TABLE;", r":7:\d+: .*north"),
        ("IMPORT more FROM 'missing.csv';", ":7:18: Cannot read 'missing.csv': No such file"),
        ("IMPORT more FROM 'data';", ":7:18: 'data' is not one file"),
        (
            "DECLARE y AS INT; IMPORT more FROM FILE (path = format('{}.csv', main.y));",
            ":7:49: .* is computed",
        ),
        (
            "ASSERT (SELECT sum(amount) > 100 FROM sales) (message = 'Too few sales');",
            r":7:\d+: .*Too few sales",
        ),
    ],
)
def test_a_fault_has_its_place_and_leaves_the_site_as_it_was(tmp_path, added, message):
    site = tmp_path / "site"
    build(write_project(tmp_path, SALES, sales()), site)
    before = contents(site)
    with pytest.raises(ScriptErrors, match=f"board.dashql{message}"):
        build(write_project(tmp_path, f"-- moves every line\n{SALES}{added}", sales(9)), site)
    assert contents(site) == before


def test_a_failed_first_build_leaves_nothing(tmp_path):
    script = write_project(
        tmp_path, f"{SALES} VISUALIZE (SELECT region::INT FROM sales) USING TABLE", sales()
    )
    with pytest.raises(ScriptErrors):
        build(script, tmp_path / "site")
    assert not (tmp_path / "site").exists()


def test_a_dry_run_writes_nothing(tmp_path):
    script = write_project(tmp_path, SALES, sales())
    before = contents(tmp_path)
    report = build(script, tmp_path / "site", dry_run=True)
    assert [each.name for each in report.published] == ["data/my sales.csv"]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("theirs", [{"notes.txt": "mine"}, {"manifest.json": '{"name": "My web app"}'}])
def test_a_folder_with_other_files_is_refused(tmp_path, theirs):
    (out := tmp_path / "out").mkdir()
    for name, text in theirs.items():
        (out / name).write_text(text)
    with pytest.raises(DashlakeError, match="is not empty and is not a dashlake site"):
        build(write_project(tmp_path, SALES, sales()), out)
    assert list(contents(out)) == list(theirs)


@pytest.mark.parametrize(
    ("script", "out", "message"),
    [
        ("absent.dashql", "site", "Cannot read absent.dashql"),
        ("board.dashql", "board.dashql", "is a file, not a folder"),
        ("board.dashql", "https://example.org/site", "cannot write to https://example.org/site"),
    ],
)
def test_a_wrong_place_is_named(tmp_path, monkeypatch, script, out, message):
    write_project(tmp_path, SALES, sales())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DashlakeError, match=f"(?i){message}"):
        build(script, out)


def test_it_runs_where_an_event_loop_already_does(tmp_path):
    async def notebook_cell():
        return build(
            write_project(tmp_path, "\ufeff" + SALES.replace("\n", "\r\n"), sales()), tmp_path / "site"
        )

    asyncio.run(notebook_cell())
    assert is_whole(tmp_path / "site")
