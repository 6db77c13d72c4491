"""LOAD: from a file's bytes to an engine table, or to Parquet sources for the scan."""

from dashlake_core.language.options import Options
from dashlake_core.ports import Ports, Source


async def load(
    ports: Ports,
    source: Source,
    *,
    member: str | None,
    format: str | None,
    options: Options | None,
    table: str,
) -> list[Source] | None:
    """Make the engine table `table` and return None, or return the Parquet files for the scan to read."""
    if format == "PARQUET" or source["url"].split("?")[0].lower().endswith(".parquet"):
        return [source]
    path = await ports.files.stage(source)
    try:
        name, text = table.replace('"', '""'), path.replace("'", "''")
        await ports.engine.execute(
            f"""CREATE OR REPLACE TABLE "{name}" AS FROM read_csv('{text}', sample_size = -1, nullstr = ['', 'NA'])"""
        )
    finally:
        await ports.engine.drop_file(path)
    return None
