"""PySpark's daemon, with all that each of its workers would take a second to import."""

import gc
import importlib
import runpy
import sys

# The installed PySpark has bytecode, and the zip that the JVM puts before it has none.
sys.path[:] = [path for path in sys.path if not path.endswith("pyspark.zip")]
for module in ("pandas", "pyarrow.compute", "pyarrow.parquet", "pyspark.worker"):
    importlib.import_module(module)
gc.freeze()  # a worker collects after each task, and would copy every page that it shares with the daemon

runpy.run_module("pyspark.daemon", run_name="__main__")
