import asyncio
import threading

import pytest

from dashlake.native.engine import NativeEngine
from dashlake.spark.cluster import SparkCluster
from dashlake.spark.lookups import LIFETIME_SECONDS

pytestmark = pytest.mark.spark

SCRIPT = """
IMPORT small FROM SPARK (query = 'SELECT id FROM range(5000)'); LOAD numbers FROM small;
IMPORT huge FROM SPARK (query = 'SELECT id FROM range(2000000000)'); LOAD endless FROM huge;
"""


@pytest.fixture(scope="module")
def warehouse(warehouse_of, tmp_path_factory):
    return warehouse_of(tmp_path_factory.mktemp("cluster"), SCRIPT)


def test_cancelling_frees_the_cluster_and_results_have_duckdbs_types(warehouse):
    engine = NativeEngine()
    cluster = SparkCluster(warehouse, engine)

    async def scenario():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(cluster.fetch("SELECT max(md5(id::VARCHAR)) FROM endless", "never"), 1.5)
        # The first query has every core until it is cancelled.
        await asyncio.wait_for(cluster.fetch("SELECT sum(id) AS total FROM numbers", "answer"), 60)
        return await engine.rows("FROM answer")

    assert asyncio.run(scenario()) == {
        "columns": [{"name": "total", "type": "HUGEINT"}],
        "rows": [[12497500]],
    }
    for thread in threading.enumerate():
        if thread.name.startswith("dashlake-"):
            thread.join(30)
            assert not thread.is_alive()


def test_a_long_list_is_a_temporary_table_that_expires(spark, warehouse, monkeypatch):
    sql = f"SELECT count(*) AS n FROM numbers WHERE list_contains({list(range(0, 20000, 10))}, id)"
    view = warehouse.translate(sql).split("SELECT item FROM ")[1].split(")")[0]
    assert len(warehouse.translate(sql)) < 1000

    assert warehouse.table(sql).to_pylist() == [{"n": 500}]
    assert spark.catalog.tableExists(view)
    later = warehouse.lookups.clock() + LIFETIME_SECONDS + 1
    monkeypatch.setattr(warehouse.lookups, "clock", lambda: later)
    assert warehouse.table("SELECT count(*) AS n FROM numbers WHERE id IN (1, 2)").to_pylist() == [{"n": 2}]
    assert not spark.catalog.tableExists(view)
