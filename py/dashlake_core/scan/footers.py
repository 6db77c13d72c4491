"""Reads a footer, or says what the file is instead."""

from dashlake_core.errors import DashlakeError, EngineLost
from dashlake_core.ingest.identify import not_parquet
from dashlake_core.ports import Files, Footer, Source


async def read_footer(files: Files, source: Source) -> Footer:
    try:
        return await files.footer(source)
    except EngineLost:
        raise
    except DashlakeError as error:
        raise await not_parquet(files, source, error) from None
