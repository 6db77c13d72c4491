"""A small random table with NULLs and awkward values, and random grouped queries over it."""

import datetime
import decimal

import numpy as np
import pyarrow as pa

REGIONS = ["north", "south", "O'Brien", "100%", "a\\b", ""]


def orders(rows=600, seed=1):
    random = np.random.default_rng(seed)

    def holes(values, kind=None):
        return pa.array([None if random.random() < 0.12 else it for it in values], kind)

    start = datetime.datetime(2023, 12, 25)
    hours = random.integers(0, 50, rows) * 24 + random.choice([0, 0, 7, 23], rows)
    return pa.table(
        {
            "id": pa.array(range(rows), pa.int64()),
            "region": holes(random.choice(REGIONS, rows).tolist()),
            "item": holes(random.integers(0, 6, rows).tolist(), pa.int32()),
            "placed": holes([start + datetime.timedelta(hours=int(it)) for it in hours], pa.timestamp("us")),
            "units": holes(random.integers(-3, 12, rows).tolist(), pa.int32()),
            "weight": holes((random.normal(1e6, 3, rows).round(2)).tolist()),
            "price": holes(
                [decimal.Decimal(int(it)).scaleb(-2) for it in random.integers(-500, 9000, rows)],
                pa.decimal128(9, 2),
            ),
            "gift": holes((random.random(rows) < 0.3).tolist()),
        }
    )


def items():
    return pa.table(
        {"item": pa.array([0, 1, 2, 3, 4, 9], pa.int32()), "kind": ["a", "a", "b", None, "c", "z"]}
    )


KEYS = [
    "region",
    "item",
    "gift",
    "units // 4",
    "date_trunc('month', placed)",
    "CAST(placed AS DATE)",
    "isodow(placed)",
    "CASE WHEN units > 5 THEN 'big' ELSE 'small' END",
]
MERGEABLE = [
    "count(*)", "count(units)", "sum(units)", "sum(price)", "sum(weight)", "avg(units)", "avg(price)", "min(region)",
    "max(placed)", "min(price)", "bool_and(gift)", "bool_or(gift)", "count_if(units > 4)", "var_samp(weight)",
    "var_pop(units)", "stddev_samp(price)", "stddev_pop(weight)", "covar_samp(units, weight)", "covar_pop(price, units)",
    "corr(units, weight)", "regr_slope(weight, units)", "regr_intercept(price, units)", "regr_r2(units, item)",
    "regr_count(units, item)", "regr_avgx(units, item)", "regr_sxy(units, price)", "arg_min(region, id)",
    "arg_max(price, id)", "sum(units) FILTER (WHERE gift)", "count(*) FILTER (WHERE units > $least)",
    "sum(CASE WHEN region = $place THEN price ELSE 0 END)", "avg(units) FILTER (WHERE gift AND item >= $least)",
    "sum(units * $least)", "sum(price) / count(*)", "max(units) - min(units)", "var_samp(units) FILTER (WHERE item < $least)",
]  # fmt: skip
HOLISTIC = [
    "count(DISTINCT units)", "sum(DISTINCT units)", "median(units)", "median(price)", "quantile_cont(units, 0.3)",
    "quantile_cont(price, 0.157)", "quantile_disc(units, 0.9)", "quantile_disc(price, [0.25, 0.75])", "mad(units)",
    "median(units) FILTER (WHERE gift)", "count(DISTINCT item) FILTER (WHERE units > $least)",
    "percentile_cont(0.25) WITHIN GROUP (ORDER BY units)", "quantile_cont(units, 0.75) - quantile_cont(units, 0.25)",
]  # fmt: skip
FILTERS = [
    "($place IS NULL OR region = $place)", "units > $least", "gift", "item IS NOT NULL", "placed >= $period[1]",
    "placed BETWEEN $period[1] AND $period[2]", "(item = 1 OR $least > 2)", "(gift AND item > 1 OR region = $place)",
]  # fmt: skip
DECLARATIONS = "DECLARE place AS VARCHAR; DECLARE least AS INTEGER; DECLARE period AS DATE[2];\n"


def random_query(random, aggregates):
    keys = random.sample(KEYS, random.randint(0, 2))
    values = random.sample(aggregates, random.randint(1, 3))
    where = " AND ".join(random.sample(FILTERS, random.randint(0, 2))) or "true"
    source = random.choice(
        ["orders", "orders", "orders JOIN items USING (item)", "orders LEFT JOIN items USING (item)"]
    )
    keys += ["kind"] if "items" in source and random.random() < 0.7 else []
    listed = ", ".join(keys)
    group = random.choice([listed, listed, f"ROLLUP ({listed})", f"CUBE ({listed})"])
    tail = f" GROUP BY {group}" + random.choice(["", "", " HAVING count(*) > 2"]) if keys else ""
    share = ["count(*) / sum(count(*)) OVER ()"] if random.random() < 0.2 else []
    columns = ", ".join(f"{it} AS c{index}" for index, it in enumerate(keys + values + share))
    return f"SELECT {columns} FROM {source} WHERE {where}{tail}"


def random_inputs(random):
    first = datetime.date(2023, 12, 25) + datetime.timedelta(random.randint(0, 40))
    period = [first.isoformat(), (first + datetime.timedelta(random.randint(0, 20))).isoformat()]
    return {
        "place": random.choice([None, "nowhere", *REGIONS]),
        "least": random.choice([None, 0, 2, 3, 99]),
        "period": random.choice([None, period, period]),
    }


def with_values(sql, values):
    """The plain SQL that a query means for these inputs."""
    place = "NULL" if values["place"] is None else "'" + values["place"].replace("'", "''") + "'"
    least = "NULL" if values["least"] is None else values["least"]
    period = values["period"] or "NULL"
    return (
        sql.replace("$place", f"({place}::VARCHAR)")
        .replace("$least", f"({least}::INTEGER)")
        .replace("$period", f"({period}::DATE[2])")
    )
