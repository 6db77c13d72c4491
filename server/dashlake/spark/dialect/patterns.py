"""Regular expressions: the part of RE2 that Java can be made to read the same way, and that part only."""

import re

from dashlake.spark.failures import Refused

_ESCAPE = r"\\[dDwWsSntrf]|\\[ -/:-@\[-`{-~]"
_TOKEN = re.compile(
    rf"(?P<set>\[\^?(?:{_ESCAPE}|[^\[\]\\])+\])|(?P<repeat>(?:[*+?]|\{{\d+(?:,\d*)?\}})\??)"
    rf"|(?P<open>\(\?i?:|\((?!\?))|{_ESCAPE}|\\[bAz]|[^\\\[({{]"
)
_SPACE, _WORD = r"\t\n\f\r ", "[0-9A-Za-z_]"
_IN_SETS = {r"\s": _SPACE, r"\S": f"[^{_SPACE}]", "&": r"\&"}
_DIFFERENT = {
    ".": r"[^\n]",
    "$": r"\z",
    "(?i:": "(?:",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
}
# To RE2, the long s and the Kelvin sign are cases of these.
_THIRD_CASE = {"s": "\u017f", "k": "\u212a"}


def java_pattern(pattern: str, ignore_case: bool = False) -> str:
    refusal = Refused(f"The regular expression {pattern!r}")
    written, repeatable = [], False
    flagged = pattern.startswith("(?i)")
    groups = [(0, ignore_case or flagged)]  # each open one: its start, and whether it folds case
    position = len("(?i)") if flagged else 0
    while position < len(pattern):
        token, folding = _TOKEN.match(pattern, position), groups[-1][1]
        if token is None or (token["repeat"] and not repeatable and token[0] != "?"):
            raise refusal
        piece = _folded(token[0]) if folding and not (token["open"] or token["repeat"]) else token[0]
        if piece is None:
            raise refusal
        if token["set"]:
            piece = re.sub(r"\\.|&", lambda found: _IN_SETS.get(found[0], found[0]), piece)
        written.append(_DIFFERENT.get(piece, piece))
        position, repeatable = token.end(), not token["repeat"]
        if token["open"]:
            groups.append((token.start(), folding or token[0] == "(?i:"))
        elif token[0] == ")":
            if len(groups) == 1:
                raise refusal
            # The engines repeat a group that can be empty in different ways.
            repeatable = not can_be_empty(pattern[groups.pop()[0] : position])
    if len(groups) > 1:
        raise refusal
    return "".join(written)


def _folded(token: str) -> str | None:
    """A letter or a set in all its cases. None where that takes Unicode's tables, or a range."""
    plain = re.sub(r"\\.", "", token)
    letters = "".join(char for char in plain.lower() if char != char.upper())
    if not letters.isascii() or re.search(r"\\[wW]|[^\d\[^]-[^\]]|\d-[^\d\]]", token):
        return None
    cases = "".join(letter + letter.upper() + _THIRD_CASE.get(letter, "") for letter in letters)
    if not cases:
        return token
    if len(token) == 1:
        return f"[{cases}]"
    return None if "-" in plain else f"{token[:-1]}{cases}]"


def can_be_empty(pattern: str) -> bool:
    """Whether a match might take no characters. Anchors count as if they always held."""
    unanchored = re.sub(
        r"\[(?:\\.|[^\]])+\]|\\.|[$^]",
        lambda found: "(?:)" if found[0] in ("^", "$", r"\b", r"\A", r"\z") else "x",
        pattern,
    )
    try:
        return re.fullmatch(unanchored, "") is not None
    except re.error:
        return True
