import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashlake_core.errors import DashlakeError
from dashlake_core.language.formatter import format_script
from dashlake_core.language.lexer import tokenize
from dashlake_core.language.parser import parse_script
from tests.core.language.scripts import EVERYTHING, GAPS, queries

MESSY = """\
-- Flights


set title='Flights' ;  -- shown on top
declare airport as varchar using select(label='Airport',choices=flights.origin,
position=(0,0,3,1),required=false,);
create view chosen as select * from flights f left join airlines a on f.carrier=a.carrier
where (main.airport is null or origin=main.airport) and distance between 100 and 2000 and dep_delay>-5
and main.pick and "order" is not null;

viz (select carrier, -- the code
case when avg(arr_delay)>10 then 'very late indeed' when avg(arr_delay)>0 then 'somewhat late'
else 'on time' end as verdict,
count(*)::int from chosen group by all order by 1) using stacked bar chart(name='carriers',select=pick)
"""
TIDY = """\
-- Flights

SET title = 'Flights'; -- shown on top
DECLARE airport AS VARCHAR USING SELECT (
  label = 'Airport',
  choices = flights.origin,
  position = (0, 0, 3, 1),
  required = false,
);
CREATE VIEW chosen AS
  SELECT *
  FROM flights f
  LEFT JOIN airlines a ON f.carrier = a.carrier
  WHERE (main.airport IS NULL OR origin = main.airport)
    AND distance BETWEEN 100 AND 2000
    AND dep_delay > -5
    AND main.pick
    AND "order" IS NOT NULL;

VIZ (
  SELECT
    carrier, -- the code
    CASE
      WHEN avg(arr_delay) > 10 THEN 'very late indeed'
      WHEN avg(arr_delay) > 0 THEN 'somewhat late'
      ELSE 'on time'
    END AS verdict,
    count(*)::INT
  FROM chosen
  GROUP BY ALL
  ORDER BY 1
) USING STACKED BAR CHART (name = 'carriers', select = pick);
"""


def comments(text):
    return [token.text.rstrip() for token in tokenize(text) if token.kind == "comment"]


def answer(sql):
    relation = duckdb.sql(sql)
    return relation.columns, relation.types, relation.fetchall()


def test_layout():
    assert format_script(MESSY) == TIDY


def test_line_ends_and_a_byte_order_mark_stay():
    assert format_script("\ufeff" + MESSY.replace("\n", "\r\n")) == "\ufeff" + TIDY.replace("\n", "\r\n")


def test_a_syntax_error_stops_it_but_a_faulty_option_does_not():
    with pytest.raises(DashlakeError, match="Expected FROM"):
        format_script("LOAD a; SELECT 1")
    assert format_script("load a from b(publish='some')") == "LOAD a FROM b (publish = 'some');\n"


@pytest.mark.parametrize(
    "sql",
    [
        "select 'a'\n'b', 'two\n  lines  '",
        "select 1 - -1, - - 2, 2*-3, 1. ::int, 5 // 2, 2**3, ~ 1, @ -4",
        "select [1,2,3][2:], [1,2,3][:-2], {a:1, first:2}.first, list_transform([1], x->x+1)",
        "select E'a\\'b', $x$ a;  b $x$, 1_000, 1e3, Total: 1",
        "select extract(Year from date '2024-01-01'), interval 1 Day, struct_pack(First := 1)",
    ],
)
def test_awkward_tokens_keep_their_meaning(sql):
    assert answer(format_script(sql)) == answer(sql)


@settings(max_examples=150)
@given(queries())
def test_duckdb_gives_the_same_names_types_and_rows(sql):
    try:
        expected = answer(sql)
    except duckdb.BinderException:  # a window inside an aggregate
        return
    tidy = format_script(sql)
    assert answer(tidy) == expected
    assert comments(tidy) == comments(sql)
    assert format_script(tidy) == tidy


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_any_spacing_of_a_script_keeps_its_statements_and_comments(random):
    tokens = list(tokenize(EVERYTHING))
    text = "".join(
        token.text + ("\n" if token.kind == "comment" else random.choice(GAPS)) for token in tokens
    )
    tidy = format_script(text)
    fingerprints = [
        [s.fingerprint for s in parse_script(version).statements] for version in (EVERYTHING, tidy)
    ]
    assert fingerprints[0] == fingerprints[1]
    assert comments(tidy) == comments(text)
    assert format_script(tidy) == tidy
