"""Regular expressions: the part of RE2 that Java reads the same way, and that part only."""

import re

from dashlake.spark.failures import Refused

_ESCAPE = r"\\[dDwWntrf]|\\[!-/:-@\[-`{-~]"
_TOKEN = re.compile(
    rf"(?P<set>\[\^?(?:{_ESCAPE}|\\s|[^\[\]\\])+\])|(?P<repeat>(?:[*+?]|\{{\d+(?:,\d*)?\}})\??)"
    rf"|{_ESCAPE}|\\[sSbAz]|\(\?:|\((?!\?)|[^\\\[({{]"
)
_SPACE, _WORD = r"\t\n\f\r ", "[0-9A-Za-z_]"
_DIFFERENT = {
    ".": r"[^\n]",
    "$": r"\z",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
}


def java_pattern(pattern: str) -> str:
    written, position, previous = [], 0, ""
    while position < len(pattern):
        token = _TOKEN.match(pattern, position)
        # The engines repeat a group that can be empty in different ways, and `*+` is Java's alone.
        if token is None or (token["repeat"] and _repeats_oddly(previous, token[0], pattern[:position])):
            raise Refused(f"The regular expression {pattern!r}")
        if token["set"]:
            inside = {r"\s": _SPACE, "&": r"\&"}
            written.append(re.sub(r"\\.|&", lambda found: inside.get(found[0], found[0]), token[0]))  # noqa: B023
        else:
            written.append(_DIFFERENT.get(token[0], token[0]))
        position, previous = token.end(), "repeat" if token["repeat"] else token[0]
    return "".join(written)


def _repeats_oddly(previous: str, repeat: str, before: str) -> bool:
    if previous != ")" or repeat.startswith("?"):
        return previous == "repeat"
    group = re.search(r"\((?:[^()\\]|\\.)*\)$", before)
    return group is None or can_be_empty(group[0])


def can_be_empty(pattern: str) -> bool:
    """Whether a match might take no characters. Anchors count as if they always held."""
    unanchored = re.sub(r"(?<!\\)\\[bAz]|(?<![\\\[])[$^]", "(?:)", pattern)
    try:
        return re.fullmatch(unanchored, "") is not None
    except re.error:
        return True
