"""A script that has every statement, and a generator of queries that DuckDB can answer."""

from hypothesis import strategies as st

EVERYTHING = """\
-- Sales; by region
SET title = 'It''s; fine';
SET optimize.am4 = false;
IMPORT raw FROM SPARK (path = 'data/sales.parquet', options = (user = env('USER')));
LOAD sales FROM raw (publish = 'rows', columns = '*');
FETCH archive FROM HTTPS (url = format('https://example.org/{}.zip', main.year), headers = ("X-Team" = 'a'));
LOAD goals FROM archive['goals.csv'] USING CSV (delimiter = ';', null = 'n/a', types = (zip = 'VARCHAR'),);
INPUT year TYPE int (default = 2024, min = -1, max = 2030, position = (0, 0, 3, 1));
DECLARE period AS DATE[2] USING CALENDAR (default = [DATE '2024-01-01', '2024-02-01']);
DECLARE pick AS SELECTION;
CREATE OR REPLACE VIEW chosen (a, b) AS SELECT region, amount FROM sales WHERE main.pick AND year = $year;
CREATE TABLE kept WITH (publish = 'rows') AS SELECT * FROM sales /* all; of /* it */ */;
CREATE TABLE notes (id INT, body VARCHAR);
CREATE MACRO mad(x, scale := 1) AS median(abs(x - median(x))) * scale;
SELECT 1 AS one INTO single;
QUERY answer AS SELECT 42;
INSERT INTO notes VALUES (1, $$a;b$$), (2, E'c\\';');
UPDATE notes SET body = 'x' WHERE id = 1;
DELETE FROM notes WHERE id = 2;
PAGE regions (title = 'Regions');
VISUALIZE chosen USING STACKED BAR, INDEPENDENT LINE (y = [a, b], name = 'both'), Y AXIS (title = 'Sum');
viz (select a, sum(b) as "b;" from chosen group by a) using (mark = 'line', encoding.x = (field = 'a'));
VISUALIZE USING MARKDOWN (text = '**Hello**');
ASSERT (SELECT count(*) > 0 FROM sales) (message = 'No sales');
SUMMARIZE sales;
"""

GAPS = [" "] * 12 + ["\n", "\t", "\r\n  ", " -- note\n", " /* a; b */ ", "\n-- own line\n", "\n/* c\n d */"]
TABLE = """(SELECT 7 AS n, -2.5 AS "Größe", 'x' AS Text, DATE '2024-03-01' AS Day, [1, 2, 3] AS l)"""
_LEAVES = [
    *(
        "n",
        '"Größe"',
        "1",
        "1e2",
        ".5",
        "null",
        "l [ 2 ]",
        "len ( l [ 1 : 2 ] )",
        "extract ( Year from Day )",
    ),
    *(
        "day ( Day + interval 1 day )",
        "length ( text || 'a--b' )",
        "{ 'k' : 1 } . k",
        "t . n",
        "COUNT ( * ) over ( )",
    ),
]
_SHAPES = [
    *(
        "{} + {}",
        "{} - - {}",
        "- {} * {}",
        "( {} ) / ( {} )",
        "cast ( {} as double ) - {}",
        "( {} ) :: double * {}",
    ),
    *("case when {} between 1 and 5 or n is distinct from 2 then {} else 0 end - 1", "Coalesce ( {} , {} )"),
    "( select max ( {} + v ) from ( values ( 1 ) , ( 2 ) ) as w ( v ) where v > 0 and v < 3 ) + {}",
]
_expressions = st.recursive(
    st.sampled_from(_LEAVES),
    lambda inner: st.builds(lambda shape, a, b: shape.format(a, b), st.sampled_from(_SHAPES), inner, inner),
    max_leaves=8,
)


@st.composite
def queries(draw):
    """With any white space and comments between the tokens, and keywords in any case."""
    columns = [draw(_expressions) + draw(st.sampled_from(["", "", " as Day", " as first"])) for _ in range(3)]
    words = (
        f"select {' , '.join(columns)} from TABLE t where n >= 1 order by 1 desc nulls last limit 5".split()
    )
    random = draw(st.randoms(use_true_random=True))
    spelt = [TABLE if word == "TABLE" else random.choice([word, word, word.title()]) for word in words]
    spelt = [words[index] if word[0] in "'\"" else word for index, word in enumerate(spelt)]
    return "".join(word + random.choice(GAPS) for word in spelt)
