import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashlake_core.errors import DashlakeError

VEGA_DATA = Path(__file__).parents[3] / "node_modules" / "vega-datasets" / "data"


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["", None, " a ", "NA"], "VARCHAR", ...),
        (["12345", "67890"], "VARCHAR", ...),
        ([9007199254740993, None], "BIGINT", ["9007199254740993", None]),
        ([12345678901234567890], "VARCHAR", ["12345678901234567890"]),
        ([1, 1.234, "n/a"], "DOUBLE", [1, 1.234, None]),
        ([1.0, 2], "BIGINT", ...),
        ([1, "one", True], "VARCHAR", ["1", "one", "true"]),
        ([[1, None], [], None], "BIGINT[]", ...),
        (
            [[{"a": 1}], [{"b": "x"}]],
            "STRUCT(a BIGINT, b VARCHAR)[]",
            [[{"a": 1, "b": None}], [{"a": None, "b": "x"}]],
        ),
        ([{"a": 1}, [1]], "VARCHAR", ['{"a":1}', "[1]"]),
        ([{"a": 1, "A": 2}], "VARCHAR", ['{"a":1,"A":2}']),
        ([None], "VARCHAR", ...),
    ],
)
def test_values(read, values, kind, expected):
    loaded = read(json.dumps([{"x": value, "n": 1} for value in values]), "t.json")
    assert loaded.column() == (kind, values if expected is ... else expected)


@settings(max_examples=30)
@given(st.lists(st.none() | st.text("a '\"\\,:[]{}\r\n\té") | st.just("NULL"), min_size=1, max_size=4))
def test_text_stays_text_at_any_depth(read, texts):
    record = {
        "n": 1,
        "flat": texts[0],
        "list": texts,
        "deep": {'it\'s "so"': [{"k": text} for text in texts]},
    }
    assert read(json.dumps([record]), "t.json").rows == [list(record.values())]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("[1, 2]", ["value"], [[1], [2]]),
        ("[]", ["value"], []),
        ('{"a": 1, "b": {"c": 2}}', ["a", "b"], [[1, {"c": 2}]]),
        ('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', ["a", "b"], [[1, 3], [2, 4]]),
        ('[{"a": 1, "a": 2, "A": 3}]', ["a", "a_1", "A_2"], [[1, 2, 3]]),
        ('[{"url": "http://x//y,]"},]', ["url"], [["http://x//y,]"]]),
    ],
)
def test_shapes(read, content, names, rows):
    loaded = read(content, "t.json")
    assert (loaded.names, loaded.rows) == (names, rows)


def test_one_line_is_one_record(read):
    assert read('{"tags": [1, 2]}\n', "t.jsonl").rows == [[[1, 2]]]


def test_jmespath_reshapes_first(read):
    content = '{"nodes": [{"id": 1, "at": {"x": 5}}], "links": [{"to": 1}, {"to": 1}]}'
    assert read(content, "t.json", "(jmespath = 'nodes[*].{id: id, x: at.x}')").rows == [[1, 5]]
    with pytest.raises(DashlakeError, match="several tables") as raised:
        read(content, "t.json")
    assert "jmespath = 'nodes'" in raised.value.hint


@pytest.mark.parametrize(
    ("content", "rest", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', "", "line 3, column 7: this is not valid JSON"),
        ('[{"a": 1},\n{"a"', "", "line 2, column 5: this is not valid JSON: it ends too soon"),
        ("1,2\n3,4\n", "", "not valid JSON"),
        ('{"a": [1], "b": [1, 2]}', "", "arrays of different lengths"),
        ('{"a": 1}', "(jmespath = 'b')", "finds nothing"),
        ('{"a": 1}', "(jmespath = 'a[')", '"jmespath" fails'),
        ('[{"d": "03/04/2024"}]', "", "record 1.*ambiguous"),
        ('{"a": 1}', " USING GEOJSON", "not valid GeoJSON"),
    ],
)
def test_faults(read, content, rest, message):
    with pytest.raises(DashlakeError, match=message):
        read(content, "t.json", rest)


def test_geojson(read):
    point = {"type": "Point", "coordinates": [1, 2]}
    features = [
        {"type": "Feature", "id": "17", "geometry": point, "properties": {"name": "a"}},
        {"type": "Feature", "id": "18", "geometry": None, "properties": None},
    ]
    loaded = read(json.dumps({"type": "FeatureCollection", "features": features}), "t.geojson")
    assert loaded.names == ["id", "geometry", "name"]
    assert loaded.rows == [["17", '{"type":"Point","coordinates":[1,2]}', "a"], ["18", None, None]]


def test_topojson_joins_and_reverses_arcs(read):
    topology = {
        "type": "Topology",
        "transform": {"scale": [2, 1], "translate": [10, 20]},
        "arcs": [[[0, 0], [1, 0], [0, 1]], [[0, 0], [0, 1], [1, 0]]],
        "objects": {"square": {"type": "Polygon", "id": 7, "arcs": [[0, -2]]}},
    }
    [[key, geometry]] = read(json.dumps(topology), "t.json", " USING TOPOJSON").rows
    ring = [[10, 20], [12, 20], [12, 21], [10, 21], [10, 20]]
    assert (key, json.loads(geometry)) == (7, {"type": "Polygon", "coordinates": [ring]})


def test_a_real_topology(read):
    content = (VEGA_DATA / "us-10m.json").read_bytes()
    assert len(read(content, "us.json", " USING TOPOJSON (feature = 'states')").rows) == 53
    with pytest.raises(DashlakeError, match="holds counties, states, land"):
        read(content, "us.json", " USING TOPOJSON")
