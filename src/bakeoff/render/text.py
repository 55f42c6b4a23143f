"""Keeping users' text as text, wherever it is shown."""

import csv
import io
import re
from collections.abc import Iterable

from bakeoff.records.secrets import redact

# Control characters but tab and line feed, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#$!]|(?<![^\W_])_|_(?![^\W_])")
_MENTION = re.compile(r"(?<!\w)@(?=\w)")


def printable(text: str) -> str:
    """With keys redacted, and anything that a terminal would obey spelled out."""
    text = redact(text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", printable(text))
    return _MENTION.sub("@<!---->", escaped).replace("\n", "<br>")


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from reading a cell as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip("'").lstrip().startswith(tuple("=+-@")) else text


def csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def for_xml(text: str) -> str:
    """Printable, and without the two characters that XML cannot even escape."""
    return printable(text).translate({0xFFFE: None, 0xFFFF: None})
