"""Opens a Spark session: the caller's, a local one, one on a cluster, or one through Spark Connect."""

import logging
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from dashlake.spark.failures import SparkLost, summary
from dashlake.spark.jvm import java_environment
from dashlake_core.errors import DashlakeError

# Translated SQL has DuckDB's meaning only under these.
REQUIRED_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.legacy.statisticalAggregate": "false",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.legacy.javaCharsets": "true",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}

_DEFAULTS = {
    "spark.app.name": "dashlake",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
_LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
_ONE_MACHINE = {
    "spark.sql.shuffle.partitions": str(max(2, os.cpu_count() or 2)),
    "spark.locality.wait": "0",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "20",
}


@contextmanager
def open_spark(
    spark: SparkSession | None = None,
    master: str | None = None,
    remote: str | None = None,
    conf: Mapping[str, str] | None = None,
) -> Iterator[SparkSession]:
    """A session under `REQUIRED_SETTINGS`. One that was already running is left as it was found."""
    if master and remote:
        raise DashlakeError("Give a Spark master or a Spark Connect address, not both")
    # PySpark prints each failed query, with its text and a stack trace, through these.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    settings = dict(conf or {})
    with ExitStack() as stack:
        if spark is None and not master and not remote:
            spark, remote = SparkSession.getActiveSession(), os.environ.get("SPARK_REMOTE")
        if spark is None and remote:
            spark = stack.enter_context(_connected(remote))
        elif spark is None:
            spark, settings = stack.enter_context(_started(master, settings)), {}
        stack.enter_context(_configured(spark, settings | REQUIRED_SETTINGS))
        yield spark


@contextmanager
def _configured(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    before: dict[str, str | None] = {}
    try:
        for key, value in settings.items():
            old = spark.conf.get(key, None)
            if old == value:
                continue
            try:
                with warnings.catch_warnings(action="ignore"):  # Spark calls one of ours deprecated
                    spark.conf.set(key, value)
            except Exception as error:
                raise DashlakeError(f"Cannot set {key} on a running session: {summary(error)}") from None
            before[key] = old
        yield
    finally:
        # A session that has died has no settings to put back.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            for key, old in before.items():
                if old is None:
                    spark.conf.unset(key)
                else:
                    spark.conf.set(key, old)


@contextmanager
def _connected(remote: str) -> Iterator[SparkSession]:
    try:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession as ConnectSession
    except ImportError:
        raise DashlakeError("Spark Connect needs more packages: `pip install 'pyspark[connect]'`") from None
    try:
        spark = ConnectSession.builder.remote(remote).create()
        # By default PySpark tries for ten minutes before it says that nothing is there.
        spark.client.set_retry_policies([DefaultPolicy(max_retries=4, max_backoff=2000)])
        spark.conf.get("spark.sql.session.timeZone")
    except Exception as error:
        address = remote.split(";")[0]  # a token may follow
        reason = summary(error, hidden=re.findall(r";\w+=([^;]+)", remote))
        raise SparkLost(f"Cannot reach Spark Connect at {address}: {reason}") from None
    try:
        # `pyspark.sql.functions` looks at this to choose between Connect and a JVM.
        with _environment({"SPARK_CONNECT_MODE_ENABLED": "1"}):
            yield spark  # type: ignore[misc]
    finally:
        with suppress(Exception):
            spark.stop()


@contextmanager
def _started(master: str | None, conf: Mapping[str, str]) -> Iterator[SparkSession]:
    """A session in a JVM of our own, whose output goes to a file, and which ends with the context."""
    if SparkContext._active_spark_context is not None:
        if master not in (None, SparkContext._active_spark_context.master):
            raise DashlakeError(f"This process already has a Spark session, so it cannot use {master}")
        running = SparkSession.builder.getOrCreate()
        with _configured(running, conf):
            yield running
        return

    settings = SparkConf(loadDefaults=False).setAll(list(conf.items()))
    if master:
        settings.setMaster(master)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dashlake-spark-")))
        log = Path(os.environ.get("DASHLAKE_SPARK_LOG") or scratch / "spark.log")
        output = stack.enter_context(log.open("ab"))
        launch = {"SPARK_DRIVER_MEMORY": "2g", "SPARK_SUBMIT_OPTS": "-XX:+UseParallelGC"}
        try:
            if SparkContext._gateway is None:
                with _environment(launch | dict(os.environ) | java_environment(scratch)):
                    gateway = launch_gateway(settings, {"stdout": output, "stderr": output})  # type: ignore[no-untyped-call]
                stack.callback(_end_jvm)
                SparkContext._ensure_initialized(gateway=gateway)
            settings = _with_defaults(SparkConf().setAll(settings.getAll()))
            local = settings.get("spark.master", "local").startswith("local")
            python = settings.get("spark.pyspark.python") or (sys.executable if local else "python3")
            with _environment({"PYSPARK_PYTHON": python} | dict(os.environ)):
                spark = SparkSession(SparkContext(conf=settings))
        except DashlakeError:
            raise
        except Exception as error:
            hint = "DASHLAKE_SPARK_LOG=FILE keeps Spark's own log"
            raise SparkLost(
                f"Spark did not start: {_first_fault(log) or summary(error)}", hint=hint
            ) from None
        try:
            yield spark
        finally:
            with suppress(Exception):
                spark.stop()


def _with_defaults(settings: SparkConf) -> SparkConf:
    """Ours yield to the user's `spark-defaults.conf`, which only the JVM has read."""
    master = settings.get("spark.master") or "local[*]"
    defaults = {"spark.master": master, **_DEFAULTS}
    if master.startswith("local"):
        defaults |= _LOOPBACK | _ONE_MACHINE
    elif re.match(r"spark://(127\.0\.0\.1|localhost):", master):
        defaults |= _LOOPBACK
    for key, value in defaults.items():
        settings.setIfMissing(key, value)
    return settings


def _end_jvm() -> None:
    """Also clears PySpark's handles on the JVM, so that this process can start another."""
    gateway = SparkContext._gateway
    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
    SparkSession._instantiatedSession = SparkSession._activeSession = None
    if gateway is not None and gateway.proc is not None:
        with suppress(Exception):
            gateway.shutdown()
        gateway.proc.stdin.close()  # the JVM exits when its input ends
        gateway.proc.wait()


def _first_fault(log: Path) -> str | None:
    found = re.search(
        r"^(?:Error|Exception|Invalid|.* ERROR ).*", log.read_text(errors="replace"), re.MULTILINE
    )
    return found[0][:300] if found else None


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
