"""How many rows each possible rollup would have, from one Spark pass over each source."""

from collections.abc import Iterable, MutableMapping
from typing import TYPE_CHECKING

from sqlglot import exp

from dashlake.pipeline.advisor.selection import family
from dashlake_core.aggregates.summary import Summary
from dashlake_core.language.sql import quote, to_sql
from dashlake_core.planner import trees

if TYPE_CHECKING:
    from dashlake.spark.warehouse import Warehouse

RELATIVE_ERROR = 0.1


class Sizes:
    """`memo` outlives a build, so that a refresh need not read the whole source again."""

    def __init__(self, warehouse: "Warehouse", memo: MutableMapping[str, int]) -> None:
        self._warehouse = warehouse
        self._memo = memo

    def rows(self, summary: Summary) -> int:
        self.measure([summary])
        return self._memo[_key(summary)]

    def source_rows(self, summary: Summary) -> int:
        self.measure([summary])
        return self._memo[trees.digest(family(summary))]

    def table_rows(self, table: str) -> int:
        if table not in self._memo:
            self._memo[table] = self._warehouse.table(f"SELECT count(*) AS n FROM {quote(table)}")["n"][
                0
            ].as_py()
        return self._memo[table]

    def measure(self, summaries: Iterable[Summary]) -> None:
        families: dict[tuple[str, ...], dict[str, Summary]] = {}
        for each in summaries:
            if _key(each) not in self._memo:
                families.setdefault(family(each), {})[_key(each)] = each
        for name, members in families.items():
            total, *counts = self._count(list(members.values()))
            self._memo[trees.digest(name)] = total
            self._memo.update(
                {key: max(1, min(count, total)) for key, count in zip(members, counts, strict=True)}
            )

    def _count(self, summaries: list[Summary]) -> list[int]:
        from pyspark.sql import functions

        values = {trees.key(node): node for each in summaries for node in each.dimensions.values()}
        names = {text: f"c{index}" for index, text in enumerate(values)}
        select = summaries[0].source.copy()
        select.set(
            "expressions",
            [trees.named(node.copy(), names[text]) for text, node in values.items()]
            or [trees.named(exp.true(), "c")],
        )
        trees.set_where(select, [each.copy() for each in summaries[0].filters])
        groups = [[names[trees.key(node)] for node in each.dimensions.values()] for each in summaries]
        counts = [
            functions.approx_count_distinct(functions.xxhash64(*group), RELATIVE_ERROR)
            if group
            else functions.lit(1)
            for group in groups
        ]
        with self._warehouse.reporting("estimating the rollups' sizes"):
            return list(self._warehouse.frame(to_sql(select)).agg(functions.count("*"), *counts).collect()[0])


def _key(summary: Summary) -> str:
    return trees.digest(family(summary), sorted(map(trees.key, summary.dimensions.values())))
