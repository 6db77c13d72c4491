"""From a text file's bytes to UTF-8, without ever turning letters into other letters in silence."""

import codecs
import re
import unicodedata

from dashlake_core.errors import DashlakeError
from dashlake_core.ingest.options import Notify

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_HINT = "name its encoding, such as encoding = 'windows-1252', 'windows-1251', 'shift_jis' or 'gbk'"


def head_text(head: bytes) -> str:
    """The start of a file, good enough to recognize it by."""
    return head.decode(_wide_or_marked(head) or "utf-8", "replace").lstrip("\ufeff")


def encoding_of(data: bytes, name: str, *, complete: bool = True) -> str:
    if marked := _wide_or_marked(data):
        return marked
    try:
        codecs.utf_8_decode(data, "strict", complete)
        return "utf-8"
    except UnicodeDecodeError as error:
        start = error.start
    near = data[max(0, start - 2**18) : start + 2**18]
    # Western text has its accented letters between plain ones; other scripts have them in runs.
    runs = re.findall(rb"[\x80-\xff]+", near)
    in_long_runs = sum(len(run) for run in runs if len(run) > 2) > sum(map(len, runs)) / 2
    has_utf8 = not data[:start].isascii() or re.search(rb"\xc3[\x80-\xbf][a-z]|\xe2\x80[\x80-\xbf]", near)
    if has_utf8 or in_long_runs or re.search(rb"[\x81\x8d\x8f\x90\x9d]", near):
        raise _undecodable(data, start, "utf-8", name)
    return "cp1252"


def to_utf8(data: bytes, name: str, encoding: str | None, notify: Notify) -> bytes:
    """UTF-8 without a byte-order mark, and with accents composed, so that equal words compare equal."""
    if encoding is None and data.isascii() and not _wide_or_marked(data):
        return data
    codec = encoding or encoding_of(data, name)
    if codec == "cp1252" and encoding is None:
        notify(f"{name} is not UTF-8, so it was read as Windows-1252; the option `encoding` names another")
    try:
        text = data.decode(codec)
    except UnicodeError as error:
        raise _undecodable(data, getattr(error, "start", 0), codec, name) from None
    return unicodedata.normalize("NFC", text.lstrip("\ufeff")).encode(errors="replace")


def _wide_or_marked(data: bytes) -> str | None:
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return codec
    even, odd = data[0:2000:2], data[1:2000:2]
    for zeros, others, codec in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > max(len(zeros) / 3, 4 * others.count(0), 1):
            return codec
    return None


def _undecodable(data: bytes, position: int, codec: str, name: str) -> DashlakeError:
    line = data[:position].decode(codec, "replace").count("\n") + 1
    return DashlakeError(f"{name}, line {line}: the text is not in the {codec.upper()} encoding", hint=_HINT)
