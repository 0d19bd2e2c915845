"""Lays text out in lines and columns. Widths are in terminal cells, of which a wide character takes two.

rich measures the cells. Its Table and Console are not used: importing them takes 30 ms, a tenth of a warm run,
where rich.cells takes 2 ms. textwrap counts characters, and so cannot wrap wide ones.
"""

import re
import sys
from collections import deque
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

from gpucheck.text import clip, printable, redact

MARK_STYLES = {"✓": "green", "✗": "red", "!": "yellow", "?": "yellow", "·": "dim"}
LABEL_WIDTH = 15  # of a table's first column
_FACT_LABEL_WIDTH = 9
_COLUMN_GAP = 2
_MIN_WIDTH = 30
_NARROW_BELOW = 60
_MAX_TABLE_WIDTH = 80
_LONGEST_WHOLE_WORD = 200  # Paths and URLs stay whole, so that they can be copied.
_SHELL_WORD = re.compile(r"(?:'[^']*'|\"[^\"]*\"|\S)+")


class Line(NamedTuple):
    """One line of the report. Its text is never read as markup."""

    text: str = ""
    style: str = ""  # in rich's notation


class Layout:
    """The shapes that text takes on a terminal of one width. Each spells out control codes."""

    def __init__(self, width: int) -> None:
        self.width = max(width, _MIN_WIDTH)
        self.is_narrow = self.width < _NARROW_BELOW

    def paragraph(self, text: str, first: str = "", rest: str | None = None, style: str = "") -> Iterator[Line]:
        """Wrapped text. `first` begins its first line, and `rest`, if given, the others."""
        break_words = self.is_narrow or any(len(word) > _LONGEST_WHOLE_WORD for word in text.split())
        safe = clip(printable(redact(text)), 2000)
        for line in wrap(safe, self.width, first, first if rest is None else rest, break_words=break_words):
            yield Line(line, style)

    def heading(self, mark: str, text: str) -> Iterator[Line]:
        """A verdict, in the colour of its mark."""
        return self.paragraph(text, f"{mark} ", "  ", f"bold {MARK_STYLES[mark]}")

    def labelled(self, label: str, text: str, style: str = "") -> Iterator[Line]:
        """A fact behind its label."""
        return self.paragraph(text, label.ljust(_FACT_LABEL_WIDTH), " " * _FACT_LABEL_WIDTH, style)

    def table_row(self, label: str, left: str, right: str, style: str) -> Iterator[Line]:
        """A label and two columns of equal width, each wrapped on its own."""
        width = (min(self.width, _MAX_TABLE_WIDTH) - LABEL_WIDTH - _COLUMN_GAP) // 2
        columns = [wrap(clip(printable(text), 300), width) for text in (left, right)]
        for first, second, third in zip_longest([printable(label)], *columns, fillvalue=""):
            text = padded(first, LABEL_WIDTH) + padded(second, width + _COLUMN_GAP) + third
            yield Line(text.rstrip(), style)

    def command(self, command: str) -> Iterator[Line]:
        """A shell command, broken only between words and with the shell's continuation, so that it can be pasted."""
        command = printable(command)
        if sys.platform == "win32":  # Its shells each have a continuation of their own.
            yield Line(f"    {command}", "cyan")
            return
        line = "   "
        for word in _SHELL_WORD.findall(command):
            if line.strip() and cell_len(f"{line} {word} \\") > self.width:
                yield Line(f"{line} \\", "cyan")
                line = "     "
            line += f" {word}"
        yield Line(line, "cyan")


# What to cut is decided at this width, so that a narrow terminal is not told less.
USUAL_LAYOUT = Layout(80)


def padded(text: str, width: int) -> str:
    """The text, with spaces after it up to the width."""
    return text + " " * (width - cell_len(text))


def clipped(text: str, width: int) -> str:
    """The text, cut short with `...` if it is wider."""
    return text if cell_len(text) <= width else _start_of(text, width - 3) + "..."


def wrap(text: str, width: int, first: str = "", rest: str = "", *, break_words: bool = True) -> list[str]:
    """The lines that the text fills, behind the prefixes `first` and `rest`."""
    # What stands in backticks is there to be copied, and so stays on one line where a word would.
    pieces = deque(re.findall(r" +|[^ ]+" if break_words else r" +|(?:`[^`]{1,200}`|[^ ])+", text))
    lines: list[str] = []
    while pieces:
        if lines and pieces[0].isspace():
            pieces.popleft()
        prefix = rest if lines else first
        if line := _take_line(pieces, width - cell_len(prefix), break_words).rstrip():
            lines.append(prefix + line)
    return lines


def _take_line(pieces: deque[str], width: int, break_words: bool) -> str:
    """Remove the words and gaps that fill one line from the start of `pieces`, and return that line."""
    line, room = "", width
    while pieces and cell_len(pieces[0]) <= room:
        room -= cell_len(pieces[0])
        line += pieces.popleft()
    if not pieces or cell_len(pieces[0]) <= width:
        return line
    # The next word fits on no line.
    if not break_words:
        return line or pieces.popleft()
    word = pieces.popleft()
    line_end = _start_of(word, room)
    if not line and not line_end:
        line_end = word[0]  # Every line takes something, however little room it has.
    if remainder := word[len(line_end) :]:
        pieces.appendleft(remainder)
    return line + line_end


def _start_of(text: str, width: int) -> str:
    """As much of the text as fits in the width."""
    for index, character in enumerate(text):
        width -= cell_len(character)
        if width < 0:
            return text[:index]
    return text
