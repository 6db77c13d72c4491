"""`dashlake serve --spark` as a process of its own, on the Java from pip."""

import os
import re
import signal
import subprocess
import sys
import time

import httpx
import pyarrow as pa
import pytest

import dashlake
from dashlake.site.reader import read_manifest
from tests.support.fixtures.sites import write_project
from tests.support.quick_jvm import SUBMIT_OPTIONS

pytestmark = pytest.mark.spark

SCRIPT = """
IMPORT file FROM SPARK (path = 'numbers.parquet'); LOAD numbers FROM file (publish = 'nothing');
VISUALIZE numbers USING TABLE (title = '{}');
"""


def children(pid):
    return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()


def test_the_server_outlives_its_jvm_and_follows_a_new_build(spark, small_assets, tmp_path):
    def build(numbers):
        script = write_project(
            tmp_path, SCRIPT.format(len(numbers)), {"numbers.parquet": pa.table({"n": numbers})}
        )
        dashlake.build(script, tmp_path / "site", spark=spark, hybrid=True)

    def total_once_it_answers():
        version, seen = read_manifest(tmp_path / "site")[0]["version"], set()
        for _ in range(1000):
            health = httpx.get(f"{url}api/health", trust_env=False)
            seen.add(health.status_code)
            if health.json().get("version") == version:
                request = {"version": version, "sql": f"SELECT sum(n) AS at{time.time_ns()} FROM numbers"}
                answer = httpx.post(f"{url}api/query", json=request, trust_env=False, timeout=90)
                if answer.is_success:
                    assert health.json()["spark"]["job_ms"] > 0
                    return pa.ipc.open_stream(answer.content).read_all()[0][0].as_py(), seen
                assert answer.status_code == 503, answer.text
            time.sleep(0.25)
        raise AssertionError("The server did not come back")

    build([1, 2])
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    environment |= {"JAVA_HOME": str(tmp_path / "nowhere"), "SPARK_SUBMIT_OPTS": SUBMIT_OPTIONS}
    command = [
        sys.executable,
        "-m",
        "dashlake",
        "serve",
        "site",
        "--spark",
        "board.dashql",
        "--port",
        "0",
        "--allow-adhoc",
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            assert dashlake.query(url, "SELECT sum(n) AS total FROM numbers").to_pylist() == [{"total": 3}]

            (jvm,) = children(server.pid)
            os.kill(int(jvm), signal.SIGKILL)
            assert total_once_it_answers() == (3, {503, 200})

            build([1, 2, 4])
            assert total_once_it_answers()[0] == 7
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
