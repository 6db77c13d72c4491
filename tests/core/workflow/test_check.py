"""Options and declarations that are well formed, and still a mistake."""

import pytest

from dashlake_core.workflow.database import empty_catalog
from tests.support import orders as data
from tests.support.dashboard import Dashboard, dashboard

SOURCES = """IMPORT p FROM 'orders.parquet'; IMPORT c FROM 'few.csv'; IMPORT s FROM SPARK (table = 'events');
IMPORT far FROM 'https://example.org/data'; DECLARE picked AS FILE;
"""
BRUSH = "DECLARE pick AS SELECTION; LOAD t FROM p; VISUALIZE (SELECT id, units FROM t) USING LINE (select = pick);"


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    (folder / "few.csv").write_text("a,b\n1,2\n")
    events = {"columns": [{"name": "Day", "type": "DATE"}], "publish": "aggregates"}
    with dashboard(folder, orders=data.orders(20)):
        board = Dashboard(folder.as_uri() + "/", catalog={**empty_catalog(), "tables": {"events": events}})

        def found(statements):
            text = SOURCES + statements
            return [
                (it["severity"], it["message"], text[it["start"] : it["end"]]) for it in board.check(text)
            ]

        yield found
        board.end()


@pytest.mark.parametrize(
    ("statements", "severity", "message", "place"),
    [
        ("LOAD events FROM s (incremental = dya)", "error", 'events has no column "dya"', "dya"),
        ("LOAD events FROM s (incremental = [day, day])", "error", "one column", "[day, day]"),
        ("LOAD events FROM s (materialize = 'always')", "warning", "no effect", "'always'"),
        ("LOAD t FROM c (materialize = 'never')", "warning", "no effect", "'never'"),
        ("LOAD t FROM far USING CSV (materialize = 'never')", "warning", "no effect", "'never'"),
        ("CREATE TABLE t (materialize = 'never') AS SELECT 1", "warning", "no effect", "'never'"),
        (BRUSH, "warning", 'No query uses the selection "pick"', "pick"),
        (f"{BRUSH} VISUALIZE (FROM nope WHERE main.pick) USING TABLE", "error", "no table", "nope"),
    ],
)
def test_a_mistake_has_its_place(faults, statements, severity, message, place):
    assert [(kind, message in text, place in at) for kind, text, at in faults(statements)] == [
        (severity, True, True)
    ]


@pytest.mark.parametrize(
    "statements",
    [
        "LOAD events FROM s (incremental = day)",
        "LOAD t FROM p (materialize = 'always')",
        "LOAD t FROM far (materialize = 'always')",
        "LOAD t FROM picked (materialize = 'always')",
        f"{BRUSH} VISUALIZE (FROM t WHERE main.pick) USING TABLE",
        f"{BRUSH} VISUALIZE t USING TABLE (show_if = is_set(main.pick))",
    ],
)
def test_what_has_an_effect_passes(faults, statements):
    assert faults(statements) == []
