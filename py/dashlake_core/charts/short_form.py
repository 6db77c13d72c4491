"""Lower a short form to Vega-Lite.

VISUALIZE (SELECT day, hits, site …) USING MULTI LINE
-> (mark = (type = 'line'), encoding = (x = (field = 'day'), y = (field = 'hits'), color = (field = 'site')))
"""

import json

from dashlake_core.charts import polar, summaries
from dashlake_core.charts.channels import Channel, Channels, assign, channel_option
from dashlake_core.charts.request import CHANNEL_OPTIONS, Request, Spec
from dashlake_core.errors import DashlakeError
from dashlake_core.language.chart_grammar import VEGA_MARKS
from dashlake_core.language.syntax import Form

_SIZE_LEGEND = {"orient": "top", "titleOrient": "left", "tickCount": 3}
_SUMMARIES = {"BOX": summaries.box, "CANDLESTICK": summaries.candlestick, "ERROR": summaries.error_bars}


def lower_short_form(request: Request) -> Spec:
    forms = request.statement.forms
    channels = assign(request)
    spec = _single(request, forms[0], channels) if len(forms) == 1 else _layers(request, channels)
    return overlay(spec, overrides_of(request.spec))


def overlay(spec: Spec, overrides: Spec) -> Spec:
    """`spec` with what the author wrote on top of it."""
    merged = dict(spec)
    for key, value in overrides.items():
        below = merged.get(key)
        if key == "mark" and "layer" in spec:
            merged["layer"] = [overlay(layer, {key: value}) for layer in merged["layer"]]
        elif key == "transform" and isinstance(value, list):
            merged[key] = [*value, *(below or [])]
        else:
            merged[key] = (
                overlay(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
            )
    return merged


def overrides_of(spec: Spec) -> Spec:
    """The options that are Vega-Lite's own."""
    return {key: value for key, value in spec.items() if key not in CHANNEL_OPTIONS}


def _single(request: Request, form: Form, channels: Channels) -> Spec:
    if form.kind in _SUMMARIES:
        return _SUMMARIES[form.kind](request, channels)
    _require_two(request, form, channels)
    if form.kind == "HEATMAP":
        return _heatmap(form, channels)
    if form.kind == "PIE" and "POLAR" not in form.modifiers:
        return _pie(channels)
    channels, transform = _folded(request, channels)
    if "POLAR" in form.modifiers:
        spec = polar.rose(channels) if form.kind in ("BAR", "PIE") else polar.radar(request, form, channels)
    else:
        spec = _cartesian(request, form, channels)
    return overlay(spec, {"transform": transform}) if transform else spec


def _require_two(request: Request, form: Form, channels: Channels) -> None:
    if channels.x.type is None or (channels.y.type is None and "aggregate" not in channels.y.settings):
        raise DashlakeError(
            f"{form.kind} needs a column for x and one for y, but the result has {len(request.fields)}",
            form.span,
            "Select two columns, such as SELECT carrier, count(*) … GROUP BY carrier.",
        )


def _folded(request: Request, channels: Channels) -> tuple[Channels, list[Spec]]:
    """Several measures become one, with a colour for each."""
    name = "x" if len(channels.x.fields) > 1 else "y"
    measure: Channel = getattr(channels, name)
    if len(measure.fields) < 2:
        return channels, []
    if channels.color.fields:
        raise DashlakeError(
            f"A chart with several {name} columns cannot also have a color", request.span(name)
        )
    series, value = request.fresh("series"), request.fresh("value")
    transform: list[Spec] = [{"fold": [field.reference for field in measure.fields], "as": [series, value]}]
    labels = [request.label(field) for field in measure.fields]
    if labels != [field.alias for field in measure.fields]:
        aliases = json.dumps([field.alias for field in measure.fields])
        transform.append(
            {"calculate": f"{json.dumps(labels)}[indexof({aliases}, datum.{series})]", "as": series}
        )
    folded = Channel(
        measure.fields[:1], {"type": "quantitative", "title": None, **measure.settings, "field": value}
    )
    color = Channel(
        (), {"field": series, "type": "nominal", "title": None, "sort": labels, **channels.color.settings}
    )
    x, y = (folded, channels.y) if name == "x" else (channels.x, folded)
    return Channels(x, y, color), transform


def _cartesian(request: Request, form: Form, channels: Channels) -> Spec:
    mark: Spec = {"type": VEGA_MARKS[form.kind]}
    encoding = {"x": channels.x.encoding(), "y": channels.y.encoding()}
    horizontal = channels.horizontal and form.kind not in ("POINT", "SCATTER")
    group, measure = ("y", "x") if horizontal else ("x", "y")
    stacked = "STACKED" in form.modifiers
    split = "field" in (color := channels.color.encoding())
    if color:
        encoding["color"] = color
    if split and _splits_into_series(form, channels.color):
        color.setdefault("type", "nominal")
    if form.kind == "BAR":
        clustered = split and bool({"CLUSTERED", "MULTI"} & set(form.modifiers))
        if (clustered or horizontal) and not getattr(channels, group).discrete:
            encoding[group].setdefault("type", "ordinal")
        if clustered:
            offset: Spec = {key: color[key] for key in ("field", "type", "sort") if key in color}
            encoding[f"{group}Offset"] = offset
    elif stacked:
        encoding[measure].setdefault("stack", "zero")
    elif form.kind == "AREA":
        encoding[measure].setdefault("stack", None)
        mark |= {"line": True, "fillOpacity": 0.2}
    elif len(request.statement.forms) == 1:
        for name in (measure, group) if mark["type"] == "point" else (measure,):
            if getattr(channels, name).type == "quantitative":
                encoding[name] = overlay({"scale": {"zero": False}}, encoding[name])
    size, settings = channel_option(request, request.spec, "size")
    if size or settings:
        defaults = {"legend": _SIZE_LEGEND} if size else {}
        encoding["size"] = Channel(size or (), settings).encoding(**defaults)
    return {"mark": mark, "encoding": encoding}


def _splits_into_series(form: Form, color: Channel) -> bool:
    """A number such as a year names a series; it is not an amount to shade by."""
    if form.kind in ("LINE", "AREA") or form.modifiers:
        return True
    return form.kind == "BAR" and bool(color.fields) and color.fields[0].encoding_type == "temporal"


def _pie(channels: Channels) -> Spec:
    """Slices go by name and not by size, so that a filter does not shuffle them."""
    category, amount = (channels.y, channels.x) if channels.horizontal else (channels.x, channels.y)
    color = {**category.encoding(type="nominal"), **channels.color.settings}
    return {"mark": {"type": "arc"}, "encoding": {"theta": amount.encoding(stack=True), "color": color}}


def _heatmap(form: Form, channels: Channels) -> Spec:
    if not channels.color.encoding():
        raise DashlakeError("HEATMAP needs three columns: x, y and color", form.span)
    encoding = {
        name: channel.encoding(type="nominal" if channel.discrete else "ordinal")
        for name, channel in (("x", channels.x), ("y", channels.y))
    }
    return {"mark": {"type": "rect"}, "encoding": {**encoding, "color": channels.color.encoding()}}


def _layers(request: Request, channels: Channels) -> Spec:
    forms = request.statement.forms
    name = "x" if len(channels.x.fields) > 1 or channels.horizontal else "y"
    measure: Channel = getattr(channels, name)
    if len(measure.fields) not in (0, 1, len(forms)):
        message = f"There are {len(forms)} layers, but {name} has {len(measure.fields)} columns"
        raise DashlakeError(message, request.span(name), "Give one column for each layer, or one for all.")
    independent = any("INDEPENDENT" in form.modifiers for form in forms)
    own = [_layer_channel(request, form, name, measure, index) for index, form in enumerate(forms)]
    labels = list(dict.fromkeys(request.label(channel.fields[0]) for channel in own if channel.fields))
    layers: list[Spec] = []
    for form, channel in zip(forms, own, strict=True):
        if "POLAR" in form.modifiers or form.kind not in (*VEGA_MARKS, *_SUMMARIES):
            written = " ".join((*form.modifiers, form.kind))
            raise DashlakeError(f"{written} cannot be a layer of a chart", form.span)
        color = _layer_channel(request, form, "color", channels.color, 0)
        if len(labels) > 1 and channel.fields and not color.fields and "value" not in color.settings:
            color = Channel((), {"datum": request.label(channel.fields[0]), **color.settings})
        if len(labels) > 1 and not independent:
            channel = Channel(channel.fields, {"title": None, **channel.settings})
        if independent and layers:
            channel = Channel(channel.fields, overlay({"axis": {"grid": False}}, channel.settings))
        x, y = (channel, channels.y) if name == "x" else (channels.x, channel)
        layer = _single(request, form, Channels(x, y, color))
        if form.kind in ("POINT", "SCATTER"):
            layer["mark"] |= {"opacity": 1, "size": 70}
        layers.append(overlay(layer, overrides_of(request.layer_spec(form))))
    _align_groups(layers, "y" if name == "x" else "x")
    return {"layer": layers, **({"resolve": {"scale": {name: "independent"}}} if independent else {})}


def _layer_channel(request: Request, form: Form, name: str, shared: Channel, index: int) -> Channel:
    fields, settings = channel_option(request, request.layer_spec(form), name)
    if fields is None:
        fields = shared.fields[index : index + 1] if len(shared.fields) > 1 else shared.fields
    return Channel(fields, overlay(shared.settings, settings))


def _align_groups(layers: list[Spec], group: str) -> None:
    """Layers share their grouping axis, so where one needs it discrete, all have it so."""
    encodings = [layer["encoding"][group] for layer in layers if group in layer.get("encoding", {})]
    if any(encoding.get("type") == "ordinal" for encoding in encodings):
        for encoding in encodings:
            encoding.setdefault("type", "ordinal")
