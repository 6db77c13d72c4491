"""GeoJSON and TopoJSON as a table of `id`, `geometry` (GeoJSON text) and each feature's properties."""

import json
from itertools import accumulate

from dashlake_core import limits
from dashlake_core.errors import DashlakeError
from dashlake_core.ingest.json_shapes import Columns, from_records
from dashlake_core.language.suggest import did_you_mean
from dashlake_core.protocol import Json

# How many levels of lists lie above a geometry's lines of arcs.
_DEPTHS = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}


def is_geography(document: Json) -> bool:
    return isinstance(document, dict) and document.get("type") in ("Topology", "FeatureCollection")


def feature_columns(document: Json, name: str, feature: str | None) -> Columns:
    try:
        features = _features(document, name, feature)
        properties = [found.get("properties") or {} for found in features]
        ids = [found.get("id", own.get("id")) for found, own in zip(features, properties, strict=True)]
        shapes = [
            found["geometry"] and json.dumps(found["geometry"], separators=(",", ":")) for found in features
        ]
        others = [
            (key, values) for key, values in from_records(properties, name) if (key, values) != ("id", ids)
        ]
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        raise DashlakeError(f"{name} is not valid GeoJSON or TopoJSON") from None
    return [("id", ids), ("geometry", shapes), *others]


def _features(document: Json, name: str, feature: str | None) -> list[Json]:
    kind = document["type"]
    if kind == "FeatureCollection":
        return list(document["features"])
    if kind == "Feature":
        return [document]
    if kind != "Topology":
        return [
            {"geometry": shape} for shape in document.get("geometries") or [document] if shape["coordinates"]
        ]
    objects = document["objects"]
    if feature is None and len(objects) == 1:
        [feature] = objects
    if feature not in objects:
        listed = ", ".join(objects)
        if feature is None:
            raise DashlakeError(
                f"{name} holds {listed}", hint=f"pick one with feature = '{next(iter(objects))}'"
            )
        raise DashlakeError(
            f"{name} has no feature '{feature}', only {listed}", hint=did_you_mean(feature, objects)
        )
    topology, chosen = _Topology(document, name), objects[feature]
    members = chosen["geometries"] if chosen["type"] == "GeometryCollection" else [chosen]
    return [{**member, "geometry": topology.geometry(member)} for member in members]


class _Topology:
    def __init__(self, document: Json, name: str) -> None:
        self._name = name
        self._transform = document.get("transform")
        self._arcs = [self._arc(arc) for arc in document["arcs"]]
        self._points = 0

    def geometry(self, shape: Json) -> Json:
        kind = shape.get("type")
        if kind is None:
            return None
        if kind == "GeometryCollection":
            return {"type": kind, "geometries": list(map(self.geometry, shape["geometries"]))}
        if kind in _DEPTHS:
            coordinates = self._lines(shape["arcs"], _DEPTHS[kind], 4 if "Polygon" in kind else 2)
        elif kind == "Point":
            coordinates = self._position(shape["coordinates"])
        else:
            coordinates = list(map(self._position, shape["coordinates"]))
        return {"type": kind, "coordinates": coordinates}

    def _position(self, point: Json) -> Json:
        if not self._transform:
            return point
        scale, shift = self._transform["scale"], self._transform["translate"]
        return [round(float(point[axis]) * scale[axis] + shift[axis], 7) for axis in (0, 1)]

    def _arc(self, arc: Json) -> Json:
        """In a quantized topology, each point is a step from the one before."""
        if not self._transform:
            return arc
        return list(map(self._position, accumulate(arc, lambda at, step: [at[0] + step[0], at[1] + step[1]])))

    def _lines(self, arcs: Json, depth: int, fewest: int) -> Json:
        if depth:
            return [self._lines(inner, depth - 1, fewest) for inner in arcs]
        line: list[Json] = []
        for index in arcs:
            arc = self._arcs[index] if index >= 0 else self._arcs[~index][::-1]
            line[-1:] = arc  # each arc starts where the last one ended
            self._points += len(arc)
            if self._points > limits.MAP_POINTS:
                raise DashlakeError(f"{self._name} has more than the limit of {limits.MAP_POINTS:,} points")
        return line + line[:1] * (fewest - len(line))
