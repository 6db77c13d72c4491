"""The columns of a Spark source, in DuckDB's types."""

import re
from pathlib import Path
from urllib.parse import unquote

import duckdb
from pyspark.sql import types as spark

from dashlake.spark.origin import Origin, origin_of
from dashlake.spark.text_files import is_small_file, parse_small_file
from dashlake_core.errors import DashlakeError
from dashlake_core.language.sql import quote
from dashlake_core.language.syntax import Import, Load
from dashlake_core.protocol import Column

_SAME = {"boolean", "tinyint", "smallint", "bigint", "float", "double", "date"}
_RENAMED = {
    "int": "INTEGER",
    "void": "INTEGER",
    "binary": "BLOB",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
    "timestamp_ntz": "TIMESTAMP",
}


def source_columns(load: Load, imported: Import, script_dir: Path) -> list[Column] | None:
    """Without a JVM, where the files are on this machine. None when only Spark can tell."""
    origin = origin_of(load, imported, script_dir)
    return parse_small_file(origin, load)[0] if is_small_file(origin) else parquet_columns(origin)


def parquet_columns(origin: Origin) -> list[Column] | None:
    """The types that DuckDB itself reads, for Parquet on this machine."""
    if not origin.files or origin.format != "parquet" or origin.options:
        return None
    return _with_partitions(_stored_columns(origin), origin)


def _with_partitions(columns: list[Column], origin: Origin) -> list[Column]:
    """Add a column for each `key=value` folder below the source's own, typed as DuckDB would."""
    values: dict[str, set[str]] = {}
    for file in origin.files:
        folders = file.relative_to(origin.text).parts[:-1] if file.is_relative_to(origin.text) else ()
        for key, equals, value in (folder.partition("=") for folder in folders):
            if equals:
                values.setdefault(unquote(key), set()).add(unquote(value))
    keys = {key.lower() for key in values}
    stored = [column for column in columns if column["name"].lower() not in keys]
    return stored + [{"name": key, "type": _partition_type(found)} for key, found in values.items()]


def _partition_type(values: set[str]) -> str:
    spellings = {
        "BIGINT": r"-?(0|[1-9]\d{0,17})|0[1-9]",
        "DATE": r"\d{4}-\d\d-\d\d",
        "TIMESTAMP": r"[\d-]{10} [\d:]{8}",
    }
    present = values - {"__HIVE_DEFAULT_PARTITION__"}
    fitting = (
        name for name, pattern in spellings.items() if all(re.fullmatch(pattern, value) for value in present)
    )
    return next(fitting, "VARCHAR") if present else "VARCHAR"


def _stored_columns(origin: Origin) -> list[Column]:
    paths = [re.sub(r"[*?\[]", r"[\g<0>]", str(file)) for file in origin.files]
    query = "DESCRIBE FROM read_parquet(?, union_by_name = true, hive_partitioning = false)"
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            described = connection.execute(query, [paths]).fetchall()
    except duckdb.Error as error:
        named = [file.name for file in origin.files if str(file) in str(error) and not origin.hidden]
        message = f"{named[0] if named else 'A file of this source'} is not a whole Parquet file"
        raise DashlakeError(message, origin.span, "For another kind of file, give `format`") from None
    return [{"name": name, "type": "VARCHAR" if kind == "JSON" else kind} for name, kind, *_ in described]


def duckdb_type(kind: spark.DataType) -> str:
    """What has no counterpart, such as a variant, is read as its text."""
    name = kind.simpleString()
    match kind:
        case spark.DecimalType():
            return f"DECIMAL({kind.precision},{kind.scale})"
        case spark.ArrayType():
            return f"{duckdb_type(kind.elementType)}[]"
        case spark.MapType():
            return f"MAP({duckdb_type(kind.keyType)}, {duckdb_type(kind.valueType)})"
        case spark.StructType():
            return (
                f"STRUCT({', '.join(f'{quote(field.name)} {duckdb_type(field.dataType)}' for field in kind)})"
            )
        case spark.DayTimeIntervalType() | spark.YearMonthIntervalType():
            return "INTERVAL"
    return name.upper() if name in _SAME else _RENAMED.get(name, "VARCHAR")
