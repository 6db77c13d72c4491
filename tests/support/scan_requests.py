"""Random scan requests on a table of awkward values."""

from collections import Counter

import duckdb

from dashlake_core.scan.plan import STEPS
from dashlake_core.scan.request import ScanRequest
from tests.support.scanning import applied

ROWS = """
SELECT i AS id, (i // 130)::INTEGER AS run,
  CASE WHEN i // 200 = 3 OR hash(i) % 97 = 0 THEN NULL
    ELSE (i // 50 + hash(i, 1) % 3)::SMALLINT - 20 END AS n,
  CASE WHEN i IN (410, 1999) THEN 'nan' WHEN i = 700 THEN NULL WHEN i = 5 THEN '-inf'
    ELSE (i / 100 - 3)::DOUBLE END AS x,
  (i / 1000 + 0.1)::FLOAT AS f, (i::UBIGINT * 7000000000000000) AS u, ((i - 900) / 8)::DECIMAL(20, 3) AS d,
  TIMESTAMP '2023-12-20' + INTERVAL (i) HOUR AS ts, DATE '1969-12-01' + (i // 30)::INTEGER AS day,
  CASE WHEN i % 701 = 0 THEN NULL
    ELSE ['', '05', 'Abc', 'abc', 'abd', 'b%', 'größe', 'z'][i // 350 + 1 + (i % 7 = 0)::INT] END AS s,
  ['a', 'B', 'c', NULL][(hash(i // 90) % 4)::INTEGER + 1] AS "my ""k",
  NULL::INTEGER AS nothing, i > 1000 AS flag, i % 5 AS rowid
FROM range(2400) t(i)
"""
NUMBERS = ["0", "3", "-7", "1.1", "0.1", "12.5::DOUBLE", "600", "1799", "NULL", "'nan'::DOUBLE", "9.3e18"]
MOMENTS = ["DATE '2024-01-01'", "TIMESTAMP '2024-01-31 00:30'", "'2024-02-29'", "DATE '1970-01-01'", "NULL"]
TEXTS = ["''", "'abc'", "'ABC'", "'b'", "'B'", "'größe'", "'05'", "CAST('z' AS VARCHAR)", "NULL"]
KEY = '"my ""k"'
SUBJECTS = [
    (["id", "run", "n", "x", "f", "u", "d", "nothing", "rowid"], NUMBERS,
     ["-{}", "floor({} / 7)", "{} * 0", "{} % 3", "CAST({} AS DOUBLE)", "5 - {}::DOUBLE",
      "abs({})", "10 / {}"]),
    (["ts", "day"], MOMENTS,
     ["date_trunc('month', {})", "CAST({} AS DATE)", "{} + INTERVAL 1 MONTH", "{} - INTERVAL 36 HOUR"]),
    (["s", KEY], TEXTS, ["left({}, 2)", "lower({})", "({} COLLATE NOCASE)", "coalesce({}, 'b')"]),
]  # fmt: skip
ODD_TESTS = [
    "flag", "true", "NULL", "year(ts) = 2024", "month(day) = 1", "id < run * 140", "n + run > 9",
    "s LIKE 'ab%'", "s NOT LIKE 'a_c%'", "s LIKE 'b%'", "s LIKE 'abc'", "s ILIKE 'ab%'", "s LIKE '%e'",
    "starts_with(s, 'gr')", "isnan(x)", "CAST(id AS VARCHAR) > '5'", "TRY_CAST(s AS INTEGER) = 5",
    "flag IS NOT TRUE", "run IN (1, 3, 9)", "list_contains([2, 11], run)", "NULL IS NULL OR run = NULL",
]  # fmt: skip
COLUMNS = ["id", "run", "n", "x", "f", "u", "d", "ts", "day", "s", 'my "k', "nothing", "flag", "rowid"]
SWITCHES = [*STEPS, "materialize", "stream", "projection_pushdown"]


def random_test(rng):
    if rng.random() < 0.2:
        return rng.choice(ODD_TESTS)
    columns, constants, functions = rng.choice(SUBJECTS)
    subject = (rng.choice(functions) if rng.random() < 0.35 else "{}").format(rng.choice(columns))
    a, b = rng.choice(constants), rng.choice(constants)
    operator, negation = rng.choice(["<", "<=", ">", ">=", "=", "<>"]), rng.choice(["", "NOT "])
    return rng.choice(
        [
            f"{subject} {operator} {a}",
            f"{a} {operator} {subject}",
            f"{subject} {negation}BETWEEN {a} AND {b}",
            f"{subject} {negation}IN ({a}, {b})",
            f"{subject} IS {negation}NULL",
            f"{subject} IS {negation}DISTINCT FROM {a}",
        ]
    )


def random_predicate(rng, depth=2):
    if depth == 0 or rng.random() < 0.5:
        return random_test(rng)
    left, right = random_predicate(rng, depth - 1), random_predicate(rng, depth - 1)
    return rng.choice([f"({left}) AND ({right})", f"({left}) OR ({right})", f"NOT ({left})"])


def random_request(rng, table):
    need = rng.choice(["rows", "rows", "rows", "count", "distinct", "extremes"])
    columns = () if need == "count" else tuple(rng.sample(COLUMNS, rng.choice([1, 1, 2, 5])))
    fields = {"need": need, "predicate": random_predicate(rng) if rng.random() < 0.85 else None}
    if need == "rows" and rng.random() < 0.6:
        fields |= {"limit": rng.choice([0, 1, 30, 450]), "offset": rng.choice([0, 0, 30, 60, 790, 5000])}
        fields["order"] = (rng.choice(COLUMNS), rng.random() < 0.5) if rng.random() < 0.5 else None
    return ScanRequest(table, columns, consumers=rng.choice([1, 1, 2]), **fields)


def add_table(rig, layout):
    pages = {"row_group_size": 200, "write_page_index": True, "data_page_size": 1, "write_batch_size": 50}
    if layout == "dataset":
        domains = ["run", "s", 'my "k', "day", "flag"]
        rig.add_dataset("t", ROWS, files=3, domains=domains, sorted_by=["id", "run", "day"], **pages)
    else:
        statistics = ["id", "s", "x"] if layout == "sparse" else True
        rig.add_files("t", ROWS, files=2, write_statistics=statistics, **pages)


def ask_at_random(rig, rng, count):
    """With random switches and budgets, on what is kept or afresh. Returns how often each step applied."""
    fired = Counter()
    for _ in range(count):
        request, off = random_request(rng, "t"), rng.sample(SWITCHES, rng.choice([0, 0, 1, 4]))
        try:
            rig.plain.sql(f"SELECT count(*) FROM t WHERE {request.predicate or 'true'}").fetchall()
        except duckdb.Error:
            continue
        rig.configure(off, memory_budget=rng.choice([10**8, 10**8, 10**8, 100_000]))
        if rng.random() < 0.5:
            rig.reopen("t")
        scan = rig.ask(request)
        assert not applied(scan) & set(off)
        assert not [line for line in scan.rewrites if "refused" in line["reason"]], request
        fired.update(applied(scan))
    rig.run(rig.scanner.remove("t"))
    assert rig.engine_tables() == []
    return fired
