"""Reads a Spark source, pinned to one listing of its files or to one snapshot."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from dashlake.spark.dialect.binder import Binder
from dashlake.spark.dialect.types import identifier
from dashlake.spark.origin import Origin
from dashlake.spark.schemas import duckdb_type, local_columns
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
    convert: Callable[[DataFrame], DataFrame] = lambda frame: frame  # from `raw` to `columns`

    def frame(self, files: Sequence[str] | None = None) -> DataFrame:
        if files is None:
            return self.convert(self.raw)
        # Spark tests this on the listing, and opens no other file.
        path = f.regexp_replace("_metadata.file_path", "^file:/+", "file:///")
        return self.convert(self.raw.where(path.isin(list(files))))


def read_source(spark: SparkSession, origin: Origin, load: Load, binder: Binder) -> Source:
    if origin.kind == "query":
        return _inferred(spark.sql(origin.text))
    if origin.kind == "table":
        return _table(spark, origin)
    reader = spark.read.format(origin.format or "parquet").options(**origin.options)
    if columns := local_columns(origin, load):
        pairs = [pair for pair in zip(columns, binder.types(columns), strict=True) if pair[1].carried]
        schema = ", ".join(f"{identifier(column['name'])} {kind.spark}" for column, kind in pairs)
        return Source(columns, reader.schema(schema).load(spark_path(origin)), has_files=True)
    if origin.format == "delta":
        version = _delta_version(spark, f"delta.{identifier(origin.text)}", origin)
        return _inferred(
            reader.options(**version).load(origin.text), snapshot=next(iter(version.values()), None)
        )
    return _inferred(reader.load(spark_path(origin)), has_files=origin.format in _FILE_FORMATS)


def spark_path(origin: Origin) -> str:
    """A path that is on this machine stays so where the cluster's default file system is another."""
    if not os.path.isabs(origin.text):
        return origin.text
    return "file:" + (
        re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", origin.text) if os.path.exists(origin.text) else origin.text
    )


def list_files(spark: SparkSession, frame: DataFrame) -> tuple[SourceFile, ...]:
    """The files behind a frame, each with its size and time."""
    urls = sorted(re.sub("^file:/+", "file:///", url) for url in frame.inputFiles())
    paths = [unquote(urlsplit(url).path) for url in urls]
    if all(url.startswith("file:") for url in urls) and all(map(os.path.exists, paths)):
        return tuple(
            SourceFile(url, found.st_size, found.st_mtime_ns)
            for url, found in zip(urls, map(os.stat, paths), strict=True)
        )
    escaped = [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", unquote(url)) for url in urls]
    listing = spark.read.format("binaryFile").load(escaped)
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
        version = {"versionAsOf": str(row[0]) for row in latest}
    return _inferred(reader.options(**version).table(origin.text), snapshot=version.get("versionAsOf"))


def _delta_version(spark: SparkSession, table: str, origin: Origin) -> dict[str, str]:
    if any(key.lower() in ("versionasof", "timestampasof") for key in origin.options):
        return {}
    return {"versionAsOf": str(spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0]["version"])}
