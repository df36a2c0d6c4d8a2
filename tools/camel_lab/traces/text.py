"""The lines of a recording, picked out of whatever it was pasted into."""

import re
from collections.abc import Iterator

from camel_lab.traces.model import Unreadable

# Of prose before the events, and again after them. A device's description is a few hundred.
MAX_OTHER_LINES = 10_000

# Blank lines, indents and an e-mail's quote marks are passed over without leaving C.
_LINE = re.compile(r"[^\s>][^\n]*")

_WRAPPING = re.compile(
    r"\x1b\[[\d;?]{0,30}[a-z]"  # a terminal's colours
    r"|\^C(?:\[?[\w.-]{1,64}@.*|\d+\|.*)?"  # the echo of a Ctrl-C, and the prompt after it
    r"|[`\u200b\ufeff]|\[/?(?:code|quote|spoiler)\]|\{(?:code|noformat)\}"
    r"|</?(?:pre|code|details|blockquote)>",
    re.IGNORECASE,
)
_LONGEST_WRAPPED = 100_000  # characters; a page's features, which make the longest line, are fewer

Line = re.Match[str]


def lines_of(text: str) -> Iterator[Line]:
    """One at a time, and not numbered: only an error needs a line's number."""
    return _LINE.finditer(text)


def with_plain_spacing(text: str) -> str:
    """`adb shell` ends lines with CR CR LF, and a web page's text has no-break spaces."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\N{NO-BREAK SPACE}", " ")


def unwrapped(line: str) -> str:
    """Without what a terminal or a forum's code block adds to a line."""
    return (_WRAPPING.sub("", line) if len(line) < _LONGEST_WRAPPED else line).strip()


def is_cut_short(line: Line) -> bool:
    """Stopping a recorder can end its last line early, before the newline."""
    return line.end() == len(line.string)


def line_number(line: Line) -> int:
    return line.string.count("\n", 0, line.start()) + 1


def unreadable(line: Line, cause: str) -> Unreadable:
    return Unreadable(line_number(line), cause)
