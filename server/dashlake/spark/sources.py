"""Reads a Spark source, pinned to one listing of its files or to one snapshot."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from dashlake.spark.dialect.binder import Binder
from dashlake.spark.dialect.types import identifier
from dashlake.spark.origin import Origin, exact_path, spark_path
from dashlake.spark.schemas import duckdb_type, parquet_columns
from dashlake.spark.text_files import Describe, is_small_file, parse_small_file, split_csv, split_json
from dashlake.spark.transport import as_frame
from dashlake_core.language.syntax import Load
from dashlake_core.protocol import Column

_FILE_FORMATS = ("parquet", "orc", "csv", "json")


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
        path = f.regexp_replace("_metadata.file_path", "^file:/+", "file:///")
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
        frame, describe = split(spark, origin, spark_path(origin), load)
        return replace(_inferred(frame, has_files=True), describe=describe)
    reader = spark.read.format(origin.format or "parquet").options(**origin.options)
    if columns := parquet_columns(origin):
        pairs = [pair for pair in zip(columns, binder.types(columns), strict=True) if pair[1].carried]
        schema = ", ".join(f"{identifier(column['name'])} {kind.spark}" for column, kind in pairs)
        return Source(columns, reader.schema(schema).load(spark_path(origin)), has_files=True)
    if origin.format == "delta":
        version = _delta_version(spark, f"delta.{identifier(origin.text)}", origin)
        return _inferred(
            reader.options(**version).load(origin.text), snapshot=next(iter(version.values()), None)
        )
    return _inferred(reader.load(spark_path(origin)), has_files=origin.format in _FILE_FORMATS)


def _parsed_here(spark: SparkSession, origin: Origin, load: Load, scratch: Path) -> Source:
    content = hashlib.sha256(origin.files[0].read_bytes()).hexdigest()
    columns, rows = parse_small_file(origin, load)
    return Source(columns, as_frame(spark, rows, scratch), snapshot=content)


def list_files(spark: SparkSession, frame: DataFrame) -> tuple[SourceFile, ...]:
    """The files behind a frame, each with its size and time."""
    urls = sorted(re.sub("^file:/+", "file:///", url) for url in frame.inputFiles())
    paths = [unquote(urlsplit(url).path) for url in urls]
    if all(url.startswith("file:") for url in urls) and all(map(os.path.exists, paths)):
        return tuple(
            SourceFile(url, found.st_size, found.st_mtime_ns)
            for url, found in zip(urls, map(os.stat, paths), strict=True)
        )
    listing = spark.read.format("binaryFile").load([exact_path(url) for url in urls])
    rows = listing.selectExpr("_metadata.file_path", "length", "unix_micros(modificationTime)").collect()
    return tuple(
        SourceFile(re.sub("^file:/+", "file:///", url), size, time * 1000) for url, size, time in sorted(rows)
    )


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
        # The catalog lists a partitioned table's files again for each query.
        source = _inferred(frame, has_files=True)
        files = [re.sub("^file:/+", "file:///", url) for url in frame.inputFiles()]
        return (
            _inferred(source.frame(files), has_files=True) if "# Partition Information" in details else source
        )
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
