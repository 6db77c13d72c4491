"""The same build on the caller's session, through Spark Connect and on a standalone cluster."""

import datetime
import importlib.util
import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path
from unittest.mock import ANY

import duckdb
import pyarrow as pa
import pytest

from dashlake import query
from dashlake.pipeline.build import build
from dashlake.site.reader import read_manifest
from dashlake_core.errors import DashlakeError
from tests.support.built import events, painted
from tests.support.connect import connect_server, serverless
from tests.support.fixtures.s3 import free_ports
from tests.support.fixtures.sites import write_project, write_small_assets
from tests.support.lakehouse import Iceberg, sales
from tests.support.quick_jvm import JVM_FLAGS

pytestmark = pytest.mark.spark


DAYS = "SELECT strftime(date_trunc('day', moment), '%Y-%m-%d') AS date, count(*) AS n FROM events"
SCRIPT = f"""IMPORT raw FROM SPARK (path = 'events.parquet');
LOAD events FROM raw;
LOAD detail FROM raw (publish = 'rows');
DECLARE chosen AS VARCHAR (choices = events.kind);
VISUALIZE ({DAYS} WHERE matches(kind, main.chosen) GROUP BY 1 ORDER BY 1) USING BAR (name = 'days');
VISUALIZE (SELECT moment, amount FROM detail) USING TABLE (name = 'detail');
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, spark):
    """The script, its source, its assets, and the report of a build on the shared session."""
    folder, table = tmp_path_factory.mktemp("project"), events()
    start = datetime.datetime(2024, 3, 9, tzinfo=datetime.UTC)  # the clocks change in America the next day
    table = table.append_column(
        "moment", pa.array(start + datetime.timedelta(minutes=n) for n in range(4000))
    )
    script = write_project(folder, SCRIPT, {"events.parquet": table})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dashlake.site.assets.FOLDER", write_small_assets(folder / "assets"))
        yield script, table, build(script, folder / "site", spark=spark)


def test_the_report_says_what_became_public(project):
    script, events, report = project
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        days = database.sql(f"{DAYS} GROUP BY 1 ORDER BY 1").fetchall()
        groups = database.sql(f"SELECT count(*), min(n) FROM ({DAYS} GROUP BY 1, kind)").fetchone()
    assert list(map(tuple, painted(script.parent / "site")["days"])) == days
    rollup = max((each for each in report.published if each.kind == "rollup"), key=lambda each: each.rows)
    assert (rollup.rows, rollup.smallest_group) == groups
    assert len(rollup.dimensions) == 2
    assert rollup.bytes == sum((script.parent / "site" / path).stat().st_size for path in rollup.files)
    [rows] = [each for each in report.published if each.kind == "rows"]
    assert (rows.rows, report.charts["detail"].files[0]) == (len(events), rows.files[0])


def test_a_callers_session_in_another_zone_gives_the_same_site_and_is_left_as_it_was(
    project, spark, tmp_path
):
    script, _, report = project
    theirs = spark.newSession()
    theirs.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    theirs.conf.set("spark.sql.ansi.enabled", "false")
    before = theirs.conf.getAll
    assert build(script, tmp_path / "site", spark=theirs).version == report.version
    assert theirs.conf.getAll == before
    assert not [table for table in theirs.catalog.listTables() if table.isTemporary]
    assert not theirs.getTags()


def test_spark_connect_gives_the_same_site(project, spark, tmp_path):
    script, _, report = project
    with connect_server(spark) as address:
        assert build(script, tmp_path / "site", remote=address).version == report.version


def test_a_serverless_session_gives_the_same_site_or_names_what_it_cannot_do(
    project, spark, tmp_path, monkeypatch
):
    script, _, report = project
    defaults = {
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    }
    lake = Iceberg(tmp_path / "lake").create(sales(0))
    with connect_server(spark) as address:
        with serverless(address, monkeypatch, **defaults) as session:
            assert build(script, tmp_path / "site", spark=session).version == report.version
            sql = "SELECT sum(amount::DECIMAL(38,10) + 1e-10::DECIMAL(38,10)) AS total FROM data"
            assert query(lake.location, sql, spark=session)[0].to_pylist() == [Decimal("60.0000000004")]
        with (
            serverless(address, monkeypatch, **{"spark.sql.ansi.enabled": "false"}) as session,
            pytest.raises(DashlakeError, match=r"Cannot set spark\.sql\.ansi\.enabled to true"),
        ):
            build(script, tmp_path / "site", spark=session)


@contextmanager
def standalone_cluster(folder):
    """A master and a worker with two cores, whose Python has only pyarrow and numpy, and no AWS keys."""
    from dashlake.spark.jvm import java_environment

    def home(package):
        return Path(importlib.util.find_spec(package).origin).parent

    (packages := folder / "packages").mkdir(parents=True)
    for path in (*home("pyarrow").parent.glob("pyarrow*"), *home("numpy").parent.glob("numpy*")):
        (packages / path.name).symlink_to(path)
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{packages}:$PYTHONPATH" exec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)

    inherited = {name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ}
    environment = inherited | java_environment(folder)
    environment |= {
        "SPARK_HOME": str(home("pyspark")),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": f"{JVM_FLAGS} -Dspark.master.rest.enabled=false",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    probe = subprocess.run(
        [python, "-c", "import dashlake"], cwd=folder, env=environment, capture_output=True
    )
    assert b"No module named 'dashlake'" in probe.stderr
    port, *pages = free_ports(3)
    master = f"spark://127.0.0.1:{port}"
    daemons = {
        "master.Master": ["--port", port, "--webui-port", pages[0]],
        "worker.Worker": ["--webui-port", pages[1], "-c", 2, "-m", "2g", "-d", folder / "work", master],
    }
    with ExitStack() as stack:
        for (name, arguments), sign in zip(
            daemons.items(), ("ALIVE", "Successfully registered"), strict=True
        ):
            command = [
                home("pyspark") / "bin/spark-class",
                f"org.apache.spark.deploy.{name}",
                "-h",
                "127.0.0.1",
            ]
            log = stack.enter_context((folder / f"{name}.log").open("wb"))
            daemon = subprocess.Popen(map(str, command + arguments), env=environment, stdout=log, stderr=log)
            stack.enter_context(daemon)
            stack.callback(daemon.terminate)
            deadline = time.monotonic() + 120
            while sign not in (text := Path(log.name).read_text()):
                assert daemon.poll() is None and time.monotonic() < deadline, text
                time.sleep(0.2)
        yield master, python


def test_a_cluster_whose_executors_have_no_dashlake_and_cannot_write(project, bucket, tmp_path):
    script, _, report = project
    code = """
import json, pathlib, sys
from dashlake.pipeline.build import build
from dashlake.site import assets
script, out, master, conf = sys.argv[1:]
assets.FOLDER = pathlib.Path(script).parent / "assets"
build(script, out, master=master, conf=json.loads(conf))
"""
    with standalone_cluster(tmp_path) as (master, python):
        conf = {
            "spark.pyspark.python": str(python),
            "spark.executor.cores": "1",
            "spark.executor.memory": "512m",
            "spark.executor.extraJavaOptions": JVM_FLAGS,
            "spark.driver.extraJavaOptions": JVM_FLAGS,
            "spark.sql.shuffle.partitions": "2",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.cores.max": "2",
        }
        environment = {name: value for name, value in os.environ.items() if not re.match("(PY)?SPARK_", name)}
        command = [sys.executable, "-c", code, script, bucket.out, master, json.dumps(conf)]
        subprocess.run(command, env=environment, check=True, timeout=900)

    assert read_manifest(bucket.url)[0] == {**report.manifest, "built_at": ANY}
    logs = [path.read_text() for path in tmp_path.glob("work/*/*/stderr")]
    assert len([log for log in logs if "Finished task" in log]) == 2
    by_driver = [path for method, path, it in bucket.log if method == "PUT" and "Boto" in it["User-Agent"]]
    staged = {path.split("/", 2)[2] for path in by_driver if path.startswith(".staging/")}
    assert {path for each in report.published for path in each.files} <= staged
