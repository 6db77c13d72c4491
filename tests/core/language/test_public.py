import pytest

from dashlake_core.language.parser import parse_script
from dashlake_core.language.public import public_text, secret_warnings
from tests.core.language.scripts import EVERYTHING


def test_nothing_private_is_left():
    text = public_text(
        parse_script("""
            -- PRIVATE
            IMPORT raw FROM SPARK (query = 'SELECT PRIVATE', options = (password = env('PRIVATE')));
            LOAD a FROM raw (publish = 'rows', row_filter = (region = claim('PRIVATE')),
              expose = [/* PRIVATE */ id]);
            LOAD b FROM raw (row_fitler = PRIVATE > 1, incremental = PRIVATE, min_group = 10);
            CREATE TABLE c WITH (row_filter = PRIVATE) AS SELECT 1/* PRIVATE */AS one, '-- kept' -- PRIVATE
              FROM a; -- PRIVATE
        """)
    )
    assert "PRIVATE" not in text
    script = parse_script(text)
    assert script.errors == ()
    assert [statement.options.plain() for statement in script.statements] == [
        {},
        {"publish": "nothing", "expose": ["id"]},
        {"min_group": 10},
        {"publish": "nothing"},
    ]
    assert script.statements[3].query.text.split() == [
        "SELECT",
        "1",
        "AS",
        "one,",
        "'--",
        "kept'",
        "FROM",
        "a",
    ]


def test_all_other_statements_stay_as_they_were():
    script = parse_script(EVERYTHING)
    pairs = zip(script.statements, parse_script(public_text(script)).statements, strict=True)
    assert [public.fingerprint for own, public in pairs if own.fingerprint != public.fingerprint] == [
        "IMPORT raw FROM SPARK ( )"
    ]


@pytest.mark.parametrize(
    ("options", "warned"),
    [
        ("url = 'https://a/b', headers = (Authorization = 'hunter22')", True),
        ("""url = 'https://a/b', headers = ("X-Custom" = 'Bearer hunter22')""", True),
        ("url = 'https://a/b?api_key=hunter22'", True),
        ("url = 'https://me:hunter22@a/b'", True),
        ("url = 'https://a/b?page=2', headers = (Accept = 'text/csv')", False),
        ("url = 'https://a/b', headers = (Authorization = 'Bearer ' || main.token)", False),
        ("url = format('https://a/b?token={}', main.token)", False),
    ],
)
def test_a_secret_is_warned_of_and_not_repeated(options, warned):
    warnings = secret_warnings(parse_script(f"IMPORT a FROM HTTPS ({options})"))
    assert [warning.severity for warning in warnings] == ["warning"] * warned
    assert all("hunter22" not in warning.message for warning in warnings)
