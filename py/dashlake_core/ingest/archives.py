"""Takes a file out of its gzip or zip, and refuses one that would expand too far."""

import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from pathlib import PurePosixPath

from dashlake_core import limits
from dashlake_core.errors import DashlakeError
from dashlake_core.ingest.identify import GZIP, ZIP, format_of_name
from dashlake_core.language.suggest import did_you_mean

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_LAYERS = 3
_STEP = 16 * limits.MIB


def unpack(data: bytes, name: str, member: str | None) -> tuple[bytes, str]:
    """The content and its own name. A workbook is a zip too, and stays as it is."""
    for _ in range(_LAYERS):
        try:
            if data.startswith(GZIP):
                data, name = _inflate(data, name), re.sub(r"(?i)\.gz(ip)?$", "", name)
            elif data.startswith(ZIP):
                archive = _open_zip(data, name)
                if member is None and _is_workbook(archive, name):
                    return data, name
                entry = _choose(archive, name, member)
                data, name, member = _extract(archive, entry, name), entry.filename, None
            elif member is not None:
                raise DashlakeError(f"{name} is not a zip archive, so it has no member '{member}'")
            else:
                return data, name
        except DAMAGE as error:
            raise DashlakeError(f"{name} is a damaged archive, or was cut short ({error})") from None
    raise DashlakeError(f"{name} is inside too many archives", hint="unpack it")


def _too_large(name: str) -> DashlakeError:
    limit = limits.size_text(limits.EXPANDED_BYTES)
    return DashlakeError(f"{name} expands to more than the limit of {limit}", hint="import it FROM SPARK")


def _inflate(data: bytes, name: str) -> bytes:
    # Deflate shrinks by 1,032 at most. What could pass the limit is measured first, holding nothing.
    if len(data) * 1032 > limits.EXPANDED_BYTES:
        with gzip.open(io.BytesIO(data)) as stream:
            while stream.read(_STEP):
                if stream.tell() > limits.EXPANDED_BYTES:
                    raise _too_large(name)
    with gzip.open(io.BytesIO(data)) as stream:
        return stream.read()


def _open_zip(data: bytes, name: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if len(archive.infolist()) > limits.ZIP_MEMBERS:
        raise DashlakeError(f"{name} has more than the limit of {limits.ZIP_MEMBERS:,} members")
    return archive


def _is_workbook(archive: zipfile.ZipFile, name: str) -> bool:
    names = archive.namelist()
    if "xl/workbook.bin" in names or {"mimetype", "content.xml"} <= set(names):
        raise DashlakeError(f"{name} is an XLSB or OpenDocument file", hint="save it as XLSX or CSV")
    if "[Content_Types].xml" not in names:
        return False
    if sum(entry.file_size for entry in archive.infolist()) > limits.EXPANDED_BYTES:
        raise _too_large(name)
    return True


def _choose(archive: zipfile.ZipFile, name: str, member: str | None) -> zipfile.ZipInfo:
    entries = {
        unicodedata.normalize("NFC", entry.filename): entry
        for entry in archive.infolist()
        if not entry.filename.endswith("/") and not re.search(r"(^|/)(\.[^./]|__MACOSX/)", entry.filename)
    }
    if member is None:
        found = [path for path in entries if format_of_name(path)] or list(entries)
    elif member in entries:
        found = [member]
    else:
        found = [
            path for path in entries if member.lower() in (path.lower(), PurePosixPath(path).name.lower())
        ]
    if len(found) == 1:
        return entries[found[0]]
    listed = ", ".join(list(found or entries)[:10]) or "nothing"
    if member is not None and not found:
        raise DashlakeError(
            f"{name} has no member '{member}'; it holds {listed}", hint=did_you_mean(member, entries)
        )
    hint = f"pick one, as in LOAD t FROM source['{found[0]}']" if found else None
    raise DashlakeError(f"{name} holds {listed}", hint=hint)


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> bytes:
    if entry.flag_bits & 1:
        raise DashlakeError(f"{name} has a password", hint="unpack it first")
    if entry.file_size > limits.EXPANDED_BYTES:
        raise _too_large(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DashlakeError(f"{name} is not compressed with Deflate", hint="unpack it, or zip it again")
    # Asking for a size bounds the work, whatever the stream really holds.
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)
