"""What the planner knows of a script's Spark tables, and of the datasets that stand in for them."""

from typing import Literal, NotRequired, TypedDict

from dashlake_core.protocol import Column, Json


class SparkTable(TypedDict):
    columns: list[Column]
    publish: Literal["aggregates", "rows", "nothing"]
    rows: NotRequired[int]
    dataset: NotRequired[str]  # its rows, where they are public
    filters: NotRequired[list[str]]  # conditions that every exported row met
    calculated: NotRequired[dict[str, str]]  # by stored column, the expression that it holds


class Rollup(TypedDict):
    """`SELECT dimensions, measures FROM source WHERE filters GROUP BY dimensions`, in canonical SQL."""

    dataset: str
    source: str
    tables: list[str]
    filters: list[str]
    dimensions: dict[str, str]  # by stored column
    measures: dict[str, str]


class Answers(TypedDict):
    """The finished result of one query for each combination of its inputs."""

    dataset: str
    query: str  # a hash of its canonical SQL
    inputs: list[str]
    combinations: list[list[Json]]
    suppressed: list[int]


class Catalog(TypedDict):
    tables: dict[str, SparkTable]  # by name in lower case
    rollups: list[Rollup]
    answers: list[Answers]
