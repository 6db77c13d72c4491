"""Parses a JSON file: one document or one a line, even with comments and last commas."""

import json
import re
from array import array
from itertools import accumulate
from typing import Any

from dashlake_core import limits
from dashlake_core.errors import DashlakeError
from dashlake_core.protocol import Json

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENTS = re.compile(rf"({_STRING})|//[^\r\n]*|/\*(?:[^*]|\*(?!/))*+(?:\*/)?|```\w*|\x1e", re.DOTALL)
_LAST_COMMAS = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.DOTALL)
_BETWEEN = re.compile(r"[\s,]*")
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def parse_documents(data: bytes, name: str) -> list[Json]:
    """`data` is UTF-8."""
    _refuse_deep_nesting(data, name)
    text = data.decode()
    try:
        try:
            return _documents(text)
        except json.JSONDecodeError:
            for pattern in (_COMMENTS, _LAST_COMMAS):
                text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
            _refuse_deep_nesting(text.encode(), name)  # a quote in a comment hid brackets from the first look
            return _documents(text)
    except json.JSONDecodeError as error:
        problem = (
            "it ends too soon" if error.pos >= len(text.rstrip()) else error.msg.removesuffix(" at").lower()
        )
        place = f"line {error.lineno}, column {error.colno}"
        raise DashlakeError(f"{name}, {place}: this is not valid JSON: {problem}") from None
    except ValueError:
        raise DashlakeError(f"{name} has a number with thousands of digits") from None


def _refuse_deep_nesting(data: bytes, name: str) -> None:
    """Before parsing, because a deep recursion would end the browser's worker."""
    brackets = re.sub(_STRING.encode(), b"", data, flags=re.DOTALL).translate(_STEPS, _NOT_BRACKETS)
    if max(accumulate(array("b", brackets)), default=0) > limits.JSON_NESTING:
        raise DashlakeError(f"{name} is nested deeper than the limit of {limits.JSON_NESTING} levels")


def _documents(text: str) -> list[Json]:
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    documents, position = [], 0
    while (gap := _BETWEEN.match(text, position)) and gap.end() < len(text):
        document, position = decoder.raw_decode(text, gap.end())
        if not isinstance(document, dict | list) and text[position : position + 1] not in "\r\n ":
            raise json.JSONDecodeError("expecting an object or an array", text, gap.end())
        documents.append(document)
    return documents


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that comes again becomes `key_1`, so that no value is lost."""
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    kept: dict[str, Any] = {}
    copies: dict[str, int] = {}
    for key, value in pairs:
        name = key
        while name in kept or (name != key and name in members):
            copies[key] = copies.get(key, 0) + 1
            name = f"{key}_{copies[key]}"
        kept[name] = value
    return kept
