"""What the script allows of each Spark table."""

from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from dashlake_core.aggregates.summary import is_summarizable
from dashlake_core.language import syntax
from dashlake_core.planner import trees
from dashlake_core.workflow.program import Node

Publish = Literal["aggregates", "rows", "nothing"]
_BY_STRICTNESS: tuple[Publish, ...] = ("rows", "aggregates", "nothing")


@dataclass(frozen=True)
class Policy:
    publish: Publish
    expose: frozenset[str] = frozenset()  # in lower case
    min_group: int = 0
    guarded: bool = False  # by a row filter
    grouped: bool = False  # a table of aggregates, which a chart may show as it is


def policy_of(node: Node) -> Policy:
    """A table made from others is as strict as the strictest, unless it says otherwise."""
    statement = node.statement
    assert statement is not None
    options = statement.options
    asked = next(
        (each for each in _BY_STRICTNESS if each == options.choice("publish", _BY_STRICTNESS, None)), None
    )
    expose = frozenset(name.lower() for name in options.names("expose"))
    if isinstance(statement, syntax.Load):
        guarded, least = "row_filter" in options, options.integer("min_group", 0)
        publish: Publish = (
            "nothing" if guarded else "aggregates" if least and asked == "rows" else asked or "aggregates"
        )
        return Policy(publish, expose, least, guarded)
    read = [
        policy_of(each)
        for each in node.tables.values()
        if each.statement and any(source.is_spark_source for source in each.closure())
    ]
    read += [
        policy_of(each) for macro in node.macros.values() for each in macro.closure() if each.is_spark_source
    ]
    strictest = _BY_STRICTNESS[max((_BY_STRICTNESS.index(each.publish) for each in read), default=1)]
    guarded = any(each.guarded for each in read)
    parts = trees.branches(node.sql.tree) if node.sql else []
    grouped = all(each.grouped or each.publish == "rows" for each in read) or all(
        isinstance(each, exp.Select) and is_summarizable(each) for each in parts
    )
    return Policy(
        "nothing" if guarded else asked or strictest,
        expose.union(*(each.expose for each in read)),
        max((each.min_group for each in read), default=0),
        guarded,
        grouped,
    )
