"""Nested blocks of words, set on lines. A block that does not fit on one breaks by its style."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

WIDTH = 100
INDENT = 2


@dataclass
class Word:
    text: str
    spaced: bool  # from the word before it, when both are on one line
    starts_line: bool = False
    above: list[str] = field(default_factory=list)  # comments on lines of their own
    after: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        """More than any line has, if it cannot share one with both of its neighbours."""
        breaks = self.starts_line or self.above or any(comment.startswith("--") for comment in self.after)
        return (
            2 * WIDTH
            if breaks or "\n" in self.text
            else self.spaced + len(" ".join([self.text, *self.after]))
        )


# run:     side by side; only the blocks in it break
# stack:   one part a line, all at the same depth
# hang:    the first part, then the others one a line, indented
# bracket: like hang, but the last part is back at the depth of the first
# fill:    as many parts on each line as fit
# wrap:    like fill, with the later lines indented
# follow:  the second part moves to the next line, indented, unless it fits or follows a closing bracket
Style = Literal["run", "stack", "hang", "bracket", "fill", "wrap", "follow"]


class Block:
    def __init__(self, style: Style, parts: list["Word | Block"]) -> None:
        self.style = style
        self.parts = parts
        self.width: int = sum(part.width for part in parts)

    def words(self) -> Iterator[Word]:
        for part in self.parts:
            yield from part.words() if isinstance(part, Block) else [part]


def render(block: Word | Block, newline: str) -> str:
    page = _Page()
    page.write(block, 0)
    return newline.join(page.lines)


class _Page:
    def __init__(self) -> None:
        self.lines = [""]
        self.depth = 0  # of the last line
        self.closed = False  # the last line ends in a comment

    def write(self, part: Word | Block, tail: int) -> None:
        """`tail` is the width of what must follow on the same line."""
        if isinstance(part, Word):
            self._word(part)
        elif self._fits(part, tail):
            for word in part.words():
                self._word(word)
        elif part.style == "run":
            for inner, rest in zip(part.parts, _tails(part.parts, tail), strict=True):
                self.write(inner, rest)
        else:
            self._broken(part, tail)

    def _broken(self, block: Block, tail: int) -> None:
        depth, last = self.depth, len(block.parts) - 1
        for index, part in enumerate(block.parts):
            rest = tail if index == last else 0
            stays = (block.style in ("fill", "wrap", "follow") and self._fits(part, rest)) or (
                block.style == "follow" and self.lines[-1].strip() == ")"
            )
            if index and not stays:
                level = block.style in ("stack", "fill") or (block.style == "bracket" and index == last)
                self._break(depth if level else depth + INDENT)
            self.write(part, rest)

    def _fits(self, part: Word | Block, tail: int) -> bool:
        """A comment above the first word or after the last does not break up what is between them."""
        first = last = part
        while isinstance(first, Block):
            first = first.parts[0]
        while isinstance(last, Block):
            last = last.parts[-1]
        width = part.width
        if first.above and self._blank and "\n" not in first.text and (first is last or not first.after):
            width += len(first.text) - first.width
        if last.after and last is not first and not (last.above or last.starts_line or "\n" in last.text):
            width += len(last.text) + last.spaced - last.width
        column = len(self.lines[-1].rpartition("\n")[2]) - (self._blank and first.spaced)
        return column + width + tail <= WIDTH

    @property
    def _blank(self) -> bool:
        return not self.lines[-1].strip(" ")

    def _break(self, depth: int) -> None:
        if self._blank:
            self.lines.pop()
        self.lines.append(" " * depth)
        self.depth, self.closed = depth, False

    def _word(self, word: Word) -> None:
        if (self.closed or word.above or word.starts_line) and not self._blank:
            self._break(self.depth + INDENT)
        for comment in word.above:
            self.lines[-1] += comment
            self._break(self.depth)
        self.lines[-1] += " " * (word.spaced and not self._blank) + " ".join([word.text, *word.after])
        self.closed = any(comment.startswith("--") for comment in word.after)


def _tails(parts: list[Word | Block], tail: int) -> list[int]:
    """For each part of a run, the width from its end to the next place where the line can break."""
    tails = [tail]
    for part in reversed(parts[1:]):
        tails.append(tails[-1] + part.spaced + len(part.text) if isinstance(part, Word) else 2)
    return tails[::-1]
