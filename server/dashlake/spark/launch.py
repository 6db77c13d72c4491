"""Starts Spark in a JVM of our own. `pyspark-client` and `databricks-connect` cannot import this."""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession
from pyspark.sql.utils import get_active_spark_context

from dashlake.spark.failures import SparkLost, summary
from dashlake.spark.gateway import launched
from dashlake.spark.jvm import collector_option, environment, java_environment
from dashlake.spark.settings import configured
from dashlake_core.errors import DashlakeError

_DEFAULTS = {
    "spark.app.name": "dashlake",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
# `spark-submit` takes every Python for a shell and sets these itself, so they are no choice of the user's.
_FOR_SHELLS = {"spark.app.name": "pyspark-shell", "spark.ui.showConsoleProgress": "true"}
_LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
_ONE_MACHINE = {
    "spark.sql.shuffle.partitions": str(max(2, os.cpu_count() or 2)),
    "spark.locality.wait": "0",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "20",
}


@contextmanager
def started(master: str | None, conf: Mapping[str, str]) -> Iterator[SparkSession]:
    """A session in a JVM of our own, whose output goes to a file, and which ends with the context."""
    if context := _running_context():
        if master not in (None, context.master):
            raise DashlakeError(f"This process already has a Spark session, so it cannot use {master}")
        running = SparkSession.builder.getOrCreate()
        with configured(running, conf):
            yield running
        return

    given = {**conf, **({"spark.master": master} if master else {})}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dashlake-spark-")))
        log = Path(os.environ.get("DASHLAKE_SPARK_LOG") or scratch / "spark.log")
        output = stack.enter_context(log.open("ab"))
        launch = {"SPARK_DRIVER_MEMORY": "2g", "SPARK_SUBMIT_OPTS": collector_option(given)}
        try:
            with environment(launch | dict(os.environ) | java_environment(scratch)):
                gateway = stack.enter_context(launched(given, output))

            def chosen(key: str) -> str | None:
                """The caller's setting, or that of `spark-defaults.conf`, which only the JVM has read."""
                found = gateway.jvm.System.getProperty(key)
                return given.get(key) or (None if found == _FOR_SHELLS.get(key) else found)

            settings = _defaults(chosen) | given
            local = settings["spark.master"].startswith("local")
            python = chosen("spark.pyspark.python") or (sys.executable if local else "python3")
            with environment({"PYSPARK_PYTHON": python} | dict(os.environ)):
                context = SparkContext(conf=SparkConf().setAll(list(settings.items())), gateway=gateway)
            # If the JVM has died, stopping the session fails halfway, and this completes it.
            stack.callback(_stop, context)
            spark = SparkSession(context)
            stack.callback(_stop, spark)
        except DashlakeError:
            raise
        except Exception as error:
            hint = "DASHLAKE_SPARK_LOG=FILE keeps Spark's own log"
            raise SparkLost(
                f"Spark did not start: {_first_error(log) or summary(error)}", hint=hint
            ) from None
        yield spark


def _running_context() -> SparkContext | None:
    with suppress(RuntimeError):
        return get_active_spark_context()
    return None


def _defaults(chosen: Callable[[str], str | None]) -> dict[str, str]:
    """Our settings, each of which yields to the user's choice."""
    master = chosen("spark.master") or "local[*]"
    defaults = {"spark.master": master, **_DEFAULTS}
    if master.startswith("local"):
        defaults |= _LOOPBACK | _ONE_MACHINE
    elif re.match(r"spark://(127\.0\.0\.1|localhost):", master):
        defaults |= _LOOPBACK
    return {key: chosen(key) or value for key, value in defaults.items()}


def _stop(running: SparkContext | SparkSession) -> None:
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        running.stop()


def _first_error(log: Path) -> str | None:
    found = re.search(
        r"^(?:Error|Exception|Invalid|.* ERROR ).*", log.read_text(errors="replace"), re.MULTILINE
    )
    return found[0][:300] if found else None
