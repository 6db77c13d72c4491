import pytest

from dashlake.pipeline.buckets import bucket_expression

pytestmark = pytest.mark.spark

NUMBER = "nullif(id * 7 % 23 - 11, 5)"


@pytest.mark.parametrize(
    "keys",
    [
        [f"CASE id % 9 WHEN 0 THEN double('NaN') WHEN 1 THEN double('-inf') ELSE {NUMBER} / 3 END"],
        ["nullif(id % 3, 2) = 0", f"CAST({NUMBER} / 7 AS DECIMAL(38, 20))"],
        [f"date_add(DATE '1500-01-01', int({NUMBER}))"],
        [f"CAST(timestamp_micros({NUMBER}) AS TIMESTAMP_NTZ)"],
        ["elt(int(id % 4) + 1, 'O\\'Brien', '${env:HOME}\\\\', '😀', '\\uffff')", "binary(string(id % 50))"],
    ],
)
def test_buckets_are_even_and_rise_with_the_keys(spark, keys):
    names = [f"c{position}" for position in range(len(keys))]
    items = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
    frame = spark.range(0, 2000, 1, 1).selectExpr(*items, "map('id', id) AS rest")
    numbered = frame.selectExpr(*names, f"{bucket_expression(frame, names, 0, 5)} AS bucket")
    ordered = numbered.sortWithinPartitions(*(numbered[name].asc_nulls_last() for name in names))
    buckets = [row.bucket for row in ordered.select("bucket").collect()]
    assert buckets == sorted(buckets)
    assert max(map(buckets.count, range(5))) <= 2000 * 0.4
