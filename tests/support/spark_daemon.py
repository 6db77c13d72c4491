"""PySpark's daemon, with the libraries already imported that each worker would take a second to import."""

import runpy

import pandas  # noqa: F401
import pyarrow.compute
import pyarrow.parquet  # noqa: F401

runpy.run_module("pyspark.daemon", run_name="__main__")
