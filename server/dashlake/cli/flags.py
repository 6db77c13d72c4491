"""The flags that several commands share, and how their values are read."""

import json
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from dashlake.sessions import SparkChoice


class Format(StrEnum):
    text = "text"
    table = "table"  # the same as text
    json = "json"


class RowFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


class On(StrEnum):
    auto = "auto"
    client = "client"
    spark = "spark"


Report = Annotated[Format, typer.Option(metavar="text|json", help="How to print the report.")]
Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=65535, help="0 picks a free port. Default: 8765, if it is free."),
]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")]
Master = Annotated[str | None, typer.Option(metavar="URL", help="A Spark master. Default: local Spark.")]
Remote = Annotated[str | None, typer.Option(metavar="URL", help="A Spark Connect server, as sc://host:port.")]
Conf = Annotated[list[str] | None, typer.Option(metavar="K=V", help="A Spark setting.")]
Placement = Annotated[On, typer.Option(help="Where to run it.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option(metavar="K=V", help="An input's value. Lists, ranges and selections are JSON."),
]
LoadOption = Annotated[
    list[str] | None, typer.Option(metavar="K=V", help="A LOAD option for a data file, such as decimal=,")
]

_JSON_OPTIONS = ("header", "skip", "sheet", "verbatim", "null", "types")


def pairs(given: list[str] | None, flag: str) -> dict[str, str]:
    found = {}
    for pair in given or []:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise typer.BadParameter(f"{pair!r} is not KEY=VALUE", param_hint=f"'{flag}'")
        found[key.strip()] = value
    return found


def spark_choice(master: str | None, remote: str | None, conf: list[str] | None) -> "SparkChoice":
    if master and remote:
        raise typer.BadParameter("give one of them", param_hint="'--master' and '--remote'")
    return {"master": master, "remote": remote, "conf": pairs(conf, "--conf")}


def load_options(given: list[str] | None) -> dict[str, Any]:
    """`skip=2`, `date_format=%d/%m/%Y`, `types.zip=VARCHAR`."""
    options: dict[str, Any] = {}
    for key, text in pairs(given, "--option").items():
        name, _, column = key.partition(".")
        value: Any = text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text
        if key in _JSON_OPTIONS and text != "null":
            with suppress(ValueError):
                value = json.loads(text)
        if column and not isinstance(options.get(name, {}), dict):
            raise typer.BadParameter(f"{name} has a value, so {key} cannot", param_hint="'--option'")
        options[name] = {**options.get(name, {}), column: value} if column else value
    return options
