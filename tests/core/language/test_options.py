import pytest

from dashlake_core.errors import DashlakeError
from dashlake_core.language.inputs import computed_options, input_card, position_of
from dashlake_core.language.options import Expression, Identifier
from dashlake_core.language.parser import parse_script
from dashlake_core.language.settings import Settings, settings_of


def options_of(text):
    return parse_script(f"VIZ t USING ({text})").statements[0].options


def declare(text):
    return parse_script(f"DECLARE x AS {text}").statements[0]


def test_values_are_plain_python():
    options = options_of(
        "a=-1, b = 1.5e1, c = 'it''s', d = NULL, e = True, f = [1, [], (g = 1_000)], h = (1, 2),"
    )
    assert options.plain() == {
        "a": -1,
        "b": 15.0,
        "c": "it's",
        "d": None,
        "e": True,
        "f": [1, [], {"g": 1000}],
        "h": [1, 2],
    }


def test_names_and_expressions_are_told_apart():
    options = options_of("""a = t."B c", b = $x, c = DATE '2024-01-01', d = (1 + 2), e = [x FOR x IN l]""")
    assert options.get("a") == Identifier(("t", "B c"))
    assert all(isinstance(options.get(key), Expression) for key in "bcde")
    assert [sql.text for sql in options.expressions()] == [
        "$x",
        "DATE '2024-01-01'",
        "(1 + 2)",
        "[x FOR x IN l]",
    ]


def test_a_predicate_in_parentheses_is_not_a_list():
    assert options_of("show_if = (main.grain = 'day')").get("show_if").sql.text == "(main.grain = 'day')"


def test_keys_ignore_case_and_underscores_unless_quoted():
    options = options_of(
        """Scale.Domain_Min = 1, scale = (zero = true), "Select_On" = 2, types = (a_b = 1, ab = 2)"""
    )
    assert (options.get("scale.domainMin"), options.get("SCALE.zero")) == (1, True)
    assert (options.get("select_on"), options.get("Select_On")) == (None, 2)
    assert options.get("types").plain() == {"a_b": 1, "ab": 2}


@pytest.mark.parametrize(("text", "size"), [("'20MB'", 20_000_000), ("'1.5 KiB'", 1536), ("512", 512)])
def test_sizes(text, size):
    assert options_of(f"a = {text}").size("a") == size


@pytest.mark.parametrize(
    ("getter", "value"),
    [("text", "1"), ("text", "main.x"), ("integer", "true"), ("flag", "1"), ("names", "[1]"), ("size", "-1")],
)
def test_a_getter_places_its_error_at_the_value(getter, value):
    with pytest.raises(DashlakeError, match='"a" must be') as raised:
        getattr(options_of(f"a = {value}"), getter)("a")
    assert raised.value.span.start == len("VIZ t USING (a = ")


def test_settings_add_up_and_the_last_counts():
    script = parse_script("""
        SET title = 'A'; SET Title = 'B'; SET version = 1.10; SET timeZone = 'Europe/Berlin';
        SET formats = (Revenue = '$,.0f'); SET formats.share = '.0%'; SET memory_budget = '1GB';
        SET optimize.am4 = false; SET optimize = (cache = false); SET optimize.AM4 = true;
        SET theme = (colors = ['#111', '#222'], mode = 'Dark');
    """)
    assert script.errors == ()
    assert settings_of(script.statements) == Settings(
        title="B",
        version="1.10",
        time_zone="Europe/Berlin",
        formats={"Revenue": "$,.0f", "share": ".0%"},
        theme={"colors": ["#111", "#222"], "mode": "dark"},
        memory_budget=10**9,
        disabled=frozenset({"cache"}),
    )


@pytest.mark.parametrize(
    ("text", "control", "default"),
    [
        ("VARCHAR (default = 'O''Brien')", "text", "O'Brien"),
        ("VARCHAR (choices = t.c)", "select", None),
        ("VARCHAR[] (choices = ['a'], default = 'a')", "select", ["a"]),
        ("BOOLEAN (default = false)", "checkbox", False),
        ("INT (min = 0, max = 9, default = 3)", "slider", 3),
        ("DOUBLE[2] (min = 0, max = 9, default = [1, 2.5])", "slider", [1.0, 2.5]),
        ("BIGINT (default = 9007199254740993)", "text", "9007199254740993"),
        ("DECIMAL(30, 20) (default = 0.12345678901234567891)", "text", "0.12345678901234567891"),
        ("DATE[2] (default = [DATE '2024-01-01', '2024-02-01'])", "calendar", ["2024-01-01", "2024-02-01"]),
        ("DATE[2] (default = 'last 30 days')", "calendar", "last 30 days"),
        ("TIMESTAMP (default = '2024-01-01 10:00:00')", "calendar", "2024-01-01T10:00:00"),
        ("INTERVAL (default = INTERVAL 7 DAY)", "text", "7 day"),
        ("DATE USING TEXT", "text", None),
        ("FILE", "file", None),
        ("SELECTION", "selection", None),
    ],
)
def test_the_type_implies_a_control_and_shapes_the_default(text, control, default):
    card = input_card(declare(text), None)
    assert (card["control"], card["default"]) == (control, default)
    assert computed_options(declare(text)) == {}


def test_a_computed_default_is_left_to_the_engine():
    statement = declare("DATE[2] (default = [current_date - 7, current_date], min = '2020-01-01')")
    assert input_card(statement, None)["default"] is None
    assert {key: sql.text for key, sql in computed_options(statement).items()} == {
        "default": "[current_date - 7, current_date]"
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("INT (default = 'many')", "Expected a number"),
        ("DATE (default = '1 March')", "Expected a date"),
        ("INT[2] (default = [1, 2, 3])", "two ends"),
        ("INT (min = 5, max = 1)", "at most"),
        ("DECIMAL(4, 1) (min = 10.5, max = 9)", "at most"),
        ("VARCHAR USING SLIDER", "does not suit"),
        ("VARCHAR USING SELECT", "nothing to choose"),
        ("FILE (default = 'a.csv')", 'no "default"'),
        ("INT (position = (0, 10, 6, 1))", "12 columns"),
        ("INT (position = (wdth = 1))", "wdth"),
    ],
)
def test_a_faulty_input_has_a_placed_error(text, message):
    with pytest.raises(DashlakeError, match=message) as raised:
        input_card(declare(text), None)
    assert raised.value.span is not None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [None, None, 12, 4]),
        ("position = (1, 6, 6, 2)", [1, 6, 6, 2]),
        ("position = (row = 1, column = 8)", [1, 8, 4, 4]),
        ("position.width = 6", [None, None, 6, 4]),
    ],
)
def test_positions(text, expected):
    assert list(position_of(options_of(text), 12, 4).values()) == expected
