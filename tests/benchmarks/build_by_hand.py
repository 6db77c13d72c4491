"""The peer of the `build` benchmark: the histograms' rollup, written by hand. Usage: SOURCE OUT."""

import os
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as sf


def write_rollup(spark, source, out):
    bins = [
        (sf.floor(sf.col("delay") / 10) * 10).alias("delay"),
        sf.hour("date").alias("hour"),
        (sf.floor(sf.col("distance") / 100) * 100).alias("distance"),
    ]
    rollup = spark.read.parquet(str(source)).groupBy(*bins).count()
    ordered = rollup.coalesce(1).sortWithinPartitions("delay", "hour", "distance")
    ordered.write.mode("overwrite").option("compression", "zstd").parquet(str(out))


if __name__ == "__main__":
    settings = {
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": str(os.cpu_count()),
    }
    session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    write_rollup(session, *sys.argv[1:])
    session.stop()
