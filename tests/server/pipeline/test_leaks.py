"""Nothing is in a site, as bytes or as a decoded value, that the script did not allow."""

import io
import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dashlake.pipeline.build import build
from tests.support.built import contents, events, painted
from tests.support.fixtures.sites import write_project

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("small_assets")]

SALARY = 7_777_123_456
SCRIPT = """-- ask comment-marker about this
IMPORT raw FROM SPARK (path = 'folder-marker/events.parquet',
  options = (token = 'option-marker', password = env('BOARD_PASSWORD')));
IMPORT made FROM SPARK (query = 'SELECT id AS n, ''query-marker'' AS tag FROM range(5)');
LOAD events FROM raw;
LOAD listed FROM raw (publish = 'rows', columns = [day]);
LOAD hidden FROM made (publish = 'nothing');
LOAD scoped FROM raw (row_filter = kind = claim('claim-marker'));
DECLARE chosen AS VARCHAR (choices = ['view', 'buy']);

VISUALIZE (SELECT day, count(DISTINCT "user") AS people FROM events
  WHERE matches(kind, main.chosen) AND kind IN ('view', 'buy') GROUP BY day) USING LINE (name = 'people');
VISUALIZE (SELECT kind, sum(amount) AS total FROM events WHERE kind IN ('view', 'buy') GROUP BY kind)
  USING BAR (name = 'kinds');
VISUALIZE (SELECT kind, amount FROM listed WHERE kind IN ('view', 'buy')) USING TABLE (name = 'rows');
VISUALIZE (SELECT count(*) AS n FROM scoped) USING VALUE (name = 'mine');
VISUALIZE (SELECT max(tag) AS tag FROM hidden) USING VALUE (name = 'tag');
"""


def readable(content):
    """A file's bytes and, for Parquet, all its values and statistics as text."""
    if content[:4] != b"PAR1":
        return content
    file = pq.ParquetFile(io.BytesIO(content))
    return content + repr((file.read().to_pylist(), file.metadata.to_dict(), file.metadata.metadata)).encode()


def test_nothing_private_is_anywhere_in_the_site(tmp_path, spark, monkeypatch):
    monkeypatch.setenv("BOARD_PASSWORD", "env-marker")
    table = events()
    kinds = ["filtered-marker" if kind == "" else kind for kind in table["kind"].to_pylist()]
    table = table.set_column(1, "kind", pa.array(kinds))
    table = table.append_column("note", pa.array([f"unused-marker-{n % 3}" for n in range(len(table))]))
    table = table.append_column("salary", pa.array([SALARY] * len(table)))
    script, site = write_project(tmp_path, SCRIPT, {"folder-marker/events.parquet": table}), tmp_path / "site"

    planned = build(script, site, spark=spark, hybrid=True, dry_run=True)
    assert not site.exists()
    report = build(script, site, spark=spark, hybrid=True)

    everything = b"\n".join(path.encode() + readable(it or b"") for path, it in contents(site).items())
    assert b"buy" in everything and b"datetime.date(2024, 3, 9)" in everything
    for secret in ("-marker", "person-", "BOARD_PASSWORD", str(SALARY), str(tmp_path), "events.parquet"):
        assert secret.encode() not in everything
    assert struct.pack("<q", SALARY) not in everything
    assert set(painted(site)) == {"people", "kinds", "rows"}
    assert "-marker" not in json.dumps(report.to_json())

    listed = [(each.name, each.columns) for each in report.published]
    assert [(each.name, each.columns) for each in planned.published] == listed
    [rows] = [each for each in report.published if each.kind == "rows"]
    assert (rows.tables, sorted(rows.columns)) == (["listed"], ["amount", "day", "kind"])
    parts = {path for path in contents(site) if path.endswith(".parquet")}
    assert parts == {path for each in report.published for path in each.files}
