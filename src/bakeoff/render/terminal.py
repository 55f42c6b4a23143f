"""Drawing a layout in a terminal of a given width.

Columns are padded here and not by rich's Table, which takes about a millisecond a row.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest

from bakeoff.render.blocks import Block, Column, Layout, Line, Quote, Table, Whisker
from bakeoff.render.text import printable

_STYLES = {
    "title": "1",
    "good": "1;32",
    "unsure": "1;33",
    "bad": "1;31",
    "quiet": "2",
    "mark": "36",
}
_GAP = "  "
_PICTURE_WIDTHS = range(10, 25)
_NARROW = re.compile("[ -~¡-¬®-ÿ–—…≥─●◆★☆✓✗]*")
_Sized = list[tuple[Column, int]]


def draw(layout: Layout, width: int, colour: bool) -> Iterator[str]:
    pen, gap = _Pen(max(width, 20), colour), ""
    for group in filter(None, layout):
        blocks = group if isinstance(group, list) else [group]
        yield gap + "".join(f"{line.rstrip()}\n" for block in blocks for line in pen.lines(block))
        gap = "\n"


def _length(text: str) -> int:
    if _NARROW.fullmatch(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _wrapped(text: str, width: int) -> list[str]:
    """Broken at spaces where it can be, else between the parts of a name, else anywhere."""
    lines = []
    for paragraph in printable(text).expandtabs(4).split("\n"):
        line, used = "", 0
        for word in (
            [paragraph] if _length(paragraph) <= width else re.findall(r" *[^ ]+", paragraph)
        ):
            if line and used + _length(word) > width:
                lines.append(line)
                line, used, word = "", 0, word.lstrip(" ")
            for piece in [word] if _length(word) <= width else _pieces(word, width):
                if used + (size := _length(piece)) > width:
                    lines.append(line)
                    line, used = "", 0
                line, used = line + piece, used + size
        lines.append(line)
    return lines


def _pieces(word: str, width: int) -> Iterator[str]:
    for part in re.split("(?<=[/:])", word):
        yield from [part] if _length(part) <= width else part


class _Pen:
    def __init__(self, width: int, colour: bool) -> None:
        self._width, self._colour = width, colour

    def lines(self, block: Block) -> Iterator[str]:
        if isinstance(block, Line):
            yield from self._text(block.text, block.tone, 0)
        elif isinstance(block, Quote):
            text = printable(block.text)
            joined = f"  {printable(block.label)}: {text}"
            if block.text and joined.isprintable() and _length(joined) <= self._width:
                yield f"  {self._styled(printable(block.label), block.tone)}: {text}"
            else:
                yield from self._text(block.label, block.tone, 2)
                yield from self._text(block.text, "plain", 4) if block.text else ()
        else:
            for place, columns in enumerate(self._fitted(block)):
                yield from [""] * bool(place)
                yield from self._table(columns, block.highlight)

    def _text(self, text: str, tone: str, indent: int) -> Iterator[str]:
        for line in _wrapped(text, self._width - indent):
            yield " " * indent + self._styled(line, tone)

    def _styled(self, text: str, tone: str) -> str:
        return f"\x1b[{_STYLES[tone]}m{text}\x1b[0m" if self._colour and tone != "plain" else text

    def _fitted(self, table: Table) -> list[_Sized]:
        """The table as one or more that fit the width, each column with its own."""
        parts = self._split(table, tight=False)
        if len(parts) > 1:
            parts = min(parts, self._split(table, tight=True), key=len)
        room = min(self._width - _used(parts[0]) - len(_GAP), _PICTURE_WIDTHS[-1])
        for place, column in enumerate(table.columns):
            if column.kind == "picture" and room in _PICTURE_WIDTHS:
                parts[0].insert(place, (column, room))
        return parts

    def _split(self, table: Table, tight: bool) -> list[_Sized]:
        keys = table.keys
        sized = [(c, self._size(c, tight)) for c in table.columns if c.kind != "picture"]
        parts = [sized[: keys + 1]]
        for each in sized[keys + 1 :]:
            if _used([*parts[-1], each]) > self._width:
                parts.append(sized[:keys])
            parts[-1].append(each)
        if len(parts) > 1 and len(parts[-1]) == keys + 1 and len(parts[-2]) > keys + 2:
            paired = [*sized[:keys], *sized[-2:]]  # or the last column would stand alone
            if _used(paired) <= self._width:
                parts[-2:] = [parts[-2][:-1], paired]
        return parts

    def _size(self, column: Column, tight: bool) -> int:
        """A long name wraps, and so does a long heading over numbers; if `tight`, any heading."""
        head = max(map(_length, column.head.split(" ") if tight else [column.head]))
        cells = max((_length(printable(str(cell))) for cell in column.cells), default=0)
        most = self._width // 2 if column.kind == "name" else max(cells, self._width // 3)
        return max(min(max(cells, head), most), 1)

    def _table(self, columns: _Sized, highlight: int | None) -> Iterator[str]:
        yield from self._row(columns, [each.head for each, _ in columns], "title")
        yield self._styled("─" * _used(columns), "quiet")
        for place, cells in enumerate(zip(*(each.cells for each, _ in columns), strict=True)):
            yield from self._row(columns, list(cells), "title" if place == highlight else None)

    def _row(self, columns: _Sized, cells: list[str | Whisker], tone: str | None) -> Iterator[str]:
        drawn = [
            _wrapped(cell, size) if isinstance(cell, str) else [_whisker(cell, size)]
            for cell, (_, size) in zip(cells, columns, strict=True)
        ]
        for texts in zip_longest(*drawn, fillvalue=""):
            parts = []
            for text, (each, size) in zip(texts, columns, strict=True):
                space = " " * (size - _length(text))
                styled = self._styled(text, "mark" if each.kind == "picture" else tone or each.tone)
                parts.append(space + styled if each.kind == "number" else styled + space)
            yield _GAP.join(parts)


def _used(columns: _Sized) -> int:
    return sum(size + len(_GAP) for _, size in columns) - len(_GAP)


def _whisker(cell: Whisker, width: int) -> str:
    low, middle, high = (round(share * (width - 1)) for share in cell)
    return " " * low + "─" * (middle - low) + "●" + "─" * (high - middle)
