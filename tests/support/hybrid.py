"""A dashboard with public, private and guarded tables, and tokens for its server."""

import time

import duckdb
import jwt

SECRET = "only for tests: 0123456789abcdef0123456789"

SCRIPT = """
IMPORT visits_file FROM SPARK (path = 'visits.parquet');
LOAD visits FROM visits_file (publish = 'rows', columns = '*', sort_by = page);
IMPORT stock_file FROM SPARK (path = 'stock.parquet');
LOAD stock FROM stock_file (publish = 'nothing');
IMPORT orders_file FROM SPARK (path = 'orders.parquet');
LOAD orders FROM orders_file (row_filter = list_contains(claim('regions'), region));

DECLARE buyer AS VARCHAR USING SELECT (label = 'Customer', choices = orders.customer);
DECLARE least AS INTEGER (default = 0);
DECLARE own AS FILE (label = 'Targets');
LOAD targets FROM own USING CSV;

VISUALIZE (SELECT page, count(*) AS n FROM visits GROUP BY page) USING BAR (name = 'public');
VISUALIZE (SELECT region, sum(amount) AS total FROM orders WHERE matches(customer, main.buyer) GROUP BY region)
  USING BAR (name = 'guarded');
VISUALIZE (SELECT id, customer, amount FROM orders WHERE amount >= main.least ORDER BY amount, id LIMIT 5)
  USING TABLE (name = 'detail');
VISUALIZE (SELECT note, sum(units) AS units FROM stock JOIN targets USING (product) GROUP BY note)
  USING BAR (name = 'split');

DECLARE divisor AS INTEGER;
VISUALIZE (SELECT page, count(*) AS n, sum(visitor % main.divisor) AS rest FROM visits GROUP BY page)
  USING TABLE (name = 'heavy', show_if = main.divisor IS NOT NULL);
"""
TARGETS = "product,note\n1,my secret plan\n2,my secret plan\n5,my other plan\n"

_TABLES = {
    "visits": "SELECT i % 7 AS page, (hash(i) >> 8)::BIGINT AS visitor FROM range(600000) t(i)",
    "stock": "SELECT i % 9 AS product, i AS units, md5(i::VARCHAR) AS code FROM range(600) t(i)",
    "orders": "SELECT i AS id, ['north', 'south', 'west', NULL][1 + i % 4] AS region,"
    " coalesce(region, 'nowhere') || '-' || i % 3 AS customer, (i * 37 % 1000)::INTEGER AS amount FROM range(40000) t(i)",
}


def token(**claims):
    return jwt.encode({"exp": time.time() + 3600} | claims, SECRET)


def signed_in(*regions, name=None):
    return {"Authorization": f"Bearer {token(sub=name or '+'.join(regions), regions=regions)}"}


def hybrid_database():
    database = duckdb.connect()
    for name, sql in _TABLES.items():
        database.execute(f"CREATE TABLE {name} AS {sql}")
    return database


def hybrid_files(database):
    return {f"{name}.parquet": database.table(name).fetch_arrow_table() for name in _TABLES}
