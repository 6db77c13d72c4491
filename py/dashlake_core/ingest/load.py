"""LOAD: from a file's bytes to an engine table, or to Parquet sources for the scan."""

from dashlake_core import limits
from dashlake_core.errors import DashlakeError
from dashlake_core.ingest import identify
from dashlake_core.ingest.encoding import to_utf8
from dashlake_core.ingest.identify import FORMATS, GZIP, HEAD_BYTES, PARQUET, ZIP
from dashlake_core.ingest.options import LoadOptions, Notify
from dashlake_core.language.options import Options
from dashlake_core.language.suggest import did_you_mean
from dashlake_core.ports import Engine, Files, Ports, Source

_PROBE_BYTES = 256 * limits.KIB


async def load(
    ports: Ports,
    source: Source,
    *,
    member: str | None,
    format: str | None,
    options: Options | None,
    table: str,
    notify: Notify = lambda message: None,
) -> list[Source] | None:
    """Make the engine table `table` and return None, or return the Parquet files for the scan to read.

    Where the name or the statement gives the format, the file is fetched at most once.
    """
    files, name = ports.files, identify.name_of(source)
    loader = format or name.rpartition(".")[2].upper()
    if loader in files.loaders():
        await files.load_with(loader, source, options.plain() if options else {}, table)
        return None
    if format is not None and format not in FORMATS:
        known = ["CSV", "JSON", "PARQUET", "XLSX", "GEOJSON", "TOPOJSON", *files.loaders()]
        hint = did_you_mean(format, known) or f"the formats are {', '.join(known)}; a page can register more"
        raise DashlakeError(f"Unknown format {format}", hint=hint)
    settings, asked = LoadOptions.of(options), format and FORMATS[format]
    if (parts := await files.parts(source)) is not None:
        return parts
    is_packed = member is not None or name.lower().endswith((".gz", ".zip"))
    expected = asked or identify.format_of_name(name)
    if expected == "PARQUET" and not is_packed and source.get("method", "GET") == "GET":
        return [source]
    data = await _fetch(files, source, name, expected or ("CSV" if is_packed else None))
    if data is None:
        return [source]
    if member is not None or data.startswith((GZIP, *ZIP)):
        from dashlake_core.ingest.archives import unpack

        data, name = unpack(data, name, member)
    if data.startswith(PARQUET) and data.endswith(PARQUET):
        return [await files.keep(data, name)]
    await _parse(ports.engine, data, name, asked, settings, table, notify)
    return None


async def _fetch(files: Files, source: Source, name: str, expected: str | None) -> bytes | None:
    """The whole file, or None for one that turns out to be Parquet, which is read in slices."""
    if expected is None and source.get("method", "GET") == "GET":
        head = await files.read(source, 0, _PROBE_BYTES)
        if len(head) < _PROBE_BYTES:
            return head
        if head.startswith(PARQUET):
            return None
        identify.refuse_foreign(head[:HEAD_BYTES], name)
    most = _size_limit(expected or "CSV")
    is_local = not source["url"].startswith(("http:", "https:"))
    if source.get("bytes", 0) > most or (is_local and await files.read(source, most, most + 1)):
        raise _too_large(name, expected or "CSV")
    return await files.read(source)


async def _parse(
    engine: Engine,
    data: bytes,
    name: str,
    asked: str | None,
    options: LoadOptions,
    table: str,
    notify: Notify,
) -> None:
    """Each reader is imported when it is needed, since the browser pays for every import."""

    def tell(note: str) -> None:
        notify(f"{name}: {note}")

    kind = _format_of(data[:HEAD_BYTES], name, asked)
    if len(data) > _size_limit(kind):
        raise _too_large(name, kind)
    if kind == "XLSX":
        from dashlake_core.ingest.workbook import load_workbook

        return await load_workbook(engine, data, name, options, table, tell)
    data = to_utf8(data, name, options.encoding, notify)
    if kind == "CSV":
        from dashlake_core.ingest.delimited import load_delimited

        return await load_delimited(engine, data, name, options, table, tell)
    from dashlake_core.ingest.json_table import load_json

    await load_json(engine, data, name, asked or (None if kind == "JSON" else kind), options, table, tell)


def _format_of(head: bytes, name: str, asked: str | None) -> str:
    identify.refuse_foreign(head, name)
    named = asked or identify.format_of_name(name)
    if head.startswith(ZIP):
        return "XLSX"
    if head.startswith(PARQUET) and (named == "PARQUET" or b"\0" in head):
        raise DashlakeError(f"{name} is a Parquet file that was cut short", hint="copy or download it again")
    if named in ("PARQUET", "XLSX"):
        raise identify.wrong_format(head, name, "Parquet" if named == "PARQUET" else "a workbook")
    if named in (None, "CSV") and not asked and identify.looks_like_json(head):
        return "JSON"
    return named or "CSV"


def _size_limit(kind: str) -> int:
    sizes = {"CSV": limits.CSV_BYTES, "PARQUET": limits.EXPANDED_BYTES, "XLSX": limits.XLSX_BYTES}
    return sizes.get(kind, limits.JSON_BYTES)


def _too_large(name: str, kind: str) -> DashlakeError:
    return DashlakeError(
        f"{name} is over the limit of {limits.size_text(_size_limit(kind))} for {kind} files",
        hint="save it as Parquet, or import it FROM SPARK; neither has a limit",
    )
