"""Boil Vega-Lite's 2 MB JSON schema down to which keys may stand where.

Run `python scripts/vega_lite_keys.py` after upgrading vega-lite. The result is a list of places, the top of
a specification first. A place maps each key to the index of the place below it, or to null where any
keys are allowed. "*" stands for the keys of a dictionary, and arrays are transparent.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
SCHEMA = ROOT / "node_modules/vega-lite/build/vega-lite-schema.json"
TARGET = ROOT / "py/dashlake_core/charts/vega_lite_keys.json"

Node = dict[str, Any]
Place = dict[str, int | None]


def objects(node: Any, definitions: Node, seen: set[int]) -> Iterator[Node]:
    """The alternatives of a schema that are objects with named keys."""
    if isinstance(node, list):
        for item in node:
            yield from objects(item, definitions, seen)
    elif isinstance(node, dict) and id(node) not in seen:
        seen.add(id(node))
        if "$ref" in node:
            yield from objects(definitions[node["$ref"].rpartition("/")[2]], definitions, seen)
        for key in ("anyOf", "oneOf", "allOf", "items"):
            yield from objects(node.get(key), definitions, seen)
        if node.get("properties") or isinstance(node.get("additionalProperties"), dict):
            yield node


def places_of(schema: Node) -> list[Place]:
    places: list[Place] = []
    known: dict[frozenset[int], int] = {}

    def visit(nodes: list[Node]) -> int | None:
        alternatives = list(objects(nodes, schema["definitions"], set()))
        if not alternatives:
            return None
        identity = frozenset(map(id, alternatives))
        if identity not in known:
            known[identity] = len(places)
            place: Place = {}
            places.append(place)
            below: dict[str, list[Node]] = {}
            for alternative in alternatives:
                for key, child in alternative.get("properties", {}).items():
                    below.setdefault(key, []).append(child)
                if isinstance(alternative.get("additionalProperties"), dict):
                    below.setdefault("*", []).append(alternative["additionalProperties"])
            place.update({key: visit(children) for key, children in sorted(below.items())})
        return known[identity]

    visit([schema])
    return places


def merged(places: list[Place]) -> list[Place]:
    """The same places, with those that allow the same keys all the way down made one."""
    groups = [0] * len(places)
    while True:
        relabelled = [{key: to if to is None else groups[to] for key, to in p.items()} for p in places]
        distinct: dict[str, int] = {}
        refined = [distinct.setdefault(json.dumps(place), len(distinct)) for place in relabelled]
        if refined == groups:
            return [json.loads(place) for place in distinct]
        groups = refined


def key_table() -> str:
    places = merged(places_of(json.loads(SCHEMA.read_text(encoding="utf-8"))))
    return "[\n" + ",\n".join(json.dumps(place, separators=(",", ":")) for place in places) + "\n]\n"


if __name__ == "__main__":
    TARGET.write_text(key_table(), encoding="utf-8")
