"""WHERE, in which a long list of values becomes a lookup table."""

import hashlib

from dashlake.spark.dialect.expressions import expression
from dashlake.spark.dialect.relation import Relation, Translation
from dashlake.spark.dialect.terms import Term
from dashlake.spark.dialect.types import Node

LONGEST_INLINE_LIST = 1000


def where(node: Node, rows: Relation, translation: Translation) -> Relation:
    conditions = [
        _looked_up(condition, rows.columns, translation) or expression(condition, rows.columns).sql
        for condition in node["expressions"]
    ]
    kept = tuple(rows.columns[index] for index in node.get("projection_map", ())) or rows.columns
    return Relation(
        f"(SELECT * FROM {rows.sql} WHERE {' AND '.join(conditions) or 'TRUE'})", kept, rows.ordered
    )


def _looked_up(node: Node, columns: tuple[Term, ...], translation: Translation) -> str | None:
    children = node.get("children", ())
    if node["type"] == "COMPARE_IN" and len(children) > LONGEST_INLINE_LIST:
        value, *items = (expression(child, columns) for child in children)
    elif node.get("name") in ("list_contains", "contains") and children[0]["type"] == "VALUE_CONSTANT":
        listed, value = (expression(child, columns) for child in children)
        items = list(listed.value or ()) if listed.type.id == "LIST" else []
    else:
        return None
    values = [item.value for item in items if item.value is not None]
    if len(values) < LONGEST_INLINE_LIST or value.type.family not in ("int", "text"):
        return None
    if translation.lookup_prefix is None or not all(item.constant for item in items):
        return None
    view = translation.lookup_prefix + hashlib.sha256(repr(values).encode()).hexdigest()[:32]
    translation.lookups[view] = values
    return f"{value} IN (SELECT item FROM {view})"
