"""Reads a Spark source, pinned to one listing of its files or to one snapshot."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

from dashlake.spark.dialect.binder import Binder
from dashlake.spark.dialect.types import identifier
from dashlake.spark.origin import Origin, exact_path, spark_path
from dashlake.spark.partitions import Partitions
from dashlake.spark.schemas import duckdb_type, parquet_columns, time_units
from dashlake.spark.text_files import Describe, is_small_file, parse_small_file, split_csv, split_json
from dashlake.spark.transport import as_frame
from dashlake_core.language.syntax import Load
from dashlake_core.protocol import Column

_FILE_SCHEME = "^file:/+"
_FILE_FORMATS = ("parquet", "orc", "csv", "json")
_FROM_COUNTS: dict[tuple[str, str | None], str] = {
    ("TIMESTAMP WITH TIME ZONE", "nanoseconds"): "timestamp_micros({} div 1000)",
    ("TIME", "nanoseconds"): "{} div 1000",
    ("TIME", "milliseconds"): "{} * 1000",
}


@dataclass(frozen=True)
class SourceFile:
    path: str  # a URL, percent-encoded
    bytes: int
    modified: int  # nanoseconds since 1970


@dataclass(frozen=True)
class Pin:
    """With neither files nor a snapshot, there is no telling whether the source has changed."""

    files: tuple[SourceFile, ...] | None = None
    snapshot: str | None = None
    origin: str = ""  # a hash of the import, with what `env()` gave


@dataclass(frozen=True)
class Source:
    columns: list[Column]
    raw: DataFrame
    has_files: bool = False
    snapshot: str | None = None
    describe: Describe | None = None  # for text that has yet to be typed

    def frame(self, files: Sequence[str] | None = None) -> DataFrame:
        if files is None:
            return self.raw
        # Spark tests this on the listing, and opens no other file.
        path = sf.regexp_replace("_metadata.file_path", _FILE_SCHEME, "file:///")
        return self.raw.where(path.isin(list(files)))


def read_source(spark: SparkSession, origin: Origin, load: Load, binder: Binder, scratch: Path) -> Source:
    if origin.kind == "query":
        return _inferred(spark.sql(origin.text))
    if origin.kind == "table":
        return _table(spark, origin)
    if is_small_file(origin):
        return _parsed_here(spark, origin, load, scratch)
    if origin.format in ("csv", "json"):
        split = split_csv if origin.format == "csv" else split_json
        frame, describe = split(spark, origin, load)
        return replace(_inferred(frame, has_files=True), describe=describe)
    if columns := parquet_columns(origin):
        return Source(columns, _local_parquet(spark, origin, columns, binder), has_files=True)
    reader = spark.read.format(origin.format or "parquet").options(**origin.options)
    if origin.format == "delta":
        version = _delta_version(spark, f"delta.{identifier(origin.text)}", origin)
        return _inferred(reader.options(**version).load(origin.text), snapshot=version.get("versionAsOf"))
    return _inferred(reader.load(spark_path(origin)), has_files=origin.format in _FILE_FORMATS)


def _local_parquet(spark: SparkSession, origin: Origin, columns: list[Column], binder: Binder) -> DataFrame:
    """Read with DuckDB's types, where Spark would infer its own."""
    partitions, units = Partitions(origin), time_units(origin, columns)
    from_paths = partitions.columns if partitions.from_paths else []
    fields, converted = [], {}
    for column, kind in zip(columns, binder.types(columns), strict=True):
        name, unit = identifier(column["name"]), units.get(column["name"].lower())
        if kind.carried and column not in from_paths:
            fields.append(f"{name} {'BIGINT' if unit else kind.spark}")
        if conversion := _FROM_COUNTS.get((column["type"], unit)):
            converted[column["name"]] = sf.expr(conversion.format(name))
    reader = spark.read.schema(", ".join(fields)).options(**partitions.reader_options)
    frame = partitions.added_to(reader.parquet(spark_path(origin)))
    return frame.withColumns(converted) if converted else frame


def _parsed_here(spark: SparkSession, origin: Origin, load: Load, scratch: Path) -> Source:
    content = hashlib.sha256(origin.files[0].read_bytes()).hexdigest()
    columns, rows = parse_small_file(origin, load)
    return Source(columns, as_frame(spark, rows, scratch), snapshot=content)


def list_files(spark: SparkSession, frame: DataFrame) -> tuple[SourceFile, ...]:
    """The files behind a frame, each with its size and time."""
    urls = sorted(map(_plain_url, frame.inputFiles()))
    paths = [unquote(urlsplit(url).path) for url in urls]
    if all(url.startswith("file:") for url in urls) and all(map(os.path.exists, paths)):
        return tuple(
            SourceFile(url, found.st_size, found.st_mtime_ns)
            for url, found in zip(urls, map(os.stat, paths), strict=True)
        )
    listing = spark.read.format("binaryFile").load([exact_path(url) for url in urls])
    rows = listing.selectExpr("_metadata.file_path", "length", "unix_micros(modificationTime)").collect()
    return tuple(SourceFile(_plain_url(url), size, time * 1000) for url, size, time in sorted(rows))


def _plain_url(url: str) -> str:
    """Spark writes a local file's URL with one slash or with three."""
    return re.sub(_FILE_SCHEME, "file:///", url)


def _inferred(frame: DataFrame, has_files: bool = False, snapshot: str | None = None) -> Source:
    columns: list[Column] = [
        {"name": field.name, "type": duckdb_type(field.dataType)} for field in frame.schema
    ]
    return Source(columns, frame, has_files, snapshot)


def _table(spark: SparkSession, origin: Origin) -> Source:
    reader = spark.read.options(**origin.options)
    frame = reader.table(origin.text)
    _ = frame.schema  # an unknown table fails here, and the name is known to be one from here on
    details = {row[0]: row[1] for row in spark.sql(f"DESCRIBE TABLE EXTENDED {origin.text}").collect()}
    provider = (details.get("Provider") or "").lower()
    if provider in _FILE_FORMATS:
        source = _inferred(frame, has_files=True)
        if "# Partition Information" not in details:
            return source
        # The catalog lists a partitioned table's files again for each query.
        return replace(source, raw=source.frame([_plain_url(url) for url in frame.inputFiles()]))
    version: dict[str, str] = {}
    if provider == "delta":
        version = _delta_version(spark, origin.text, origin)
    elif provider == "iceberg" and not origin.options:
        latest = spark.sql(f"SELECT snapshot_id FROM {origin.text}.refs WHERE name = 'main'").collect()
        version = {"versionAsOf": str(latest[0][0])} if latest else {}
    return _inferred(reader.options(**version).table(origin.text), snapshot=version.get("versionAsOf"))


def _delta_version(spark: SparkSession, table: str, origin: Origin) -> dict[str, str]:
    if any(key.lower() in ("versionasof", "timestampasof") for key in origin.options):
        return {}
    return {"versionAsOf": str(spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0]["version"])}
