"""Drawing a layout in a terminal of a given width."""

import io
from collections.abc import Iterator

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from bakeoff.render.blocks import Block, Column, Layout, Line, Quote, Table, Whisker
from bakeoff.render.text import printable

_STYLES = {
    "plain": "",
    "title": "bold",
    "good": "bold green",
    "unsure": "bold yellow",
    "bad": "bold red",
    "quiet": "dim",
}
_GAP = 2
_PICTURE_WIDTHS = range(10, 25)
_HEAD_RULE = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def draw(layout: Layout, width: int, colour: bool) -> Iterator[str]:
    console = Console(
        file=io.StringIO(), width=width, height=25, force_terminal=colour, force_jupyter=False
    )
    gap = ""
    for group in filter(None, layout):
        with console.capture() as capture:
            for block in group if isinstance(group, list) else [group]:
                for part in _parts(block, width):
                    console.print(part)
        yield gap + "".join(f"{line.rstrip()}\n" for line in capture.get().splitlines())
        gap = "\n"


def _parts(block: Block, width: int) -> Iterator[RenderableType]:
    if isinstance(block, Line):
        yield Text(printable(block.text), _STYLES[block.tone])
    elif isinstance(block, Quote):
        label, text = Text(printable(block.label), _STYLES[block.tone]), printable(block.text)
        if text and "\n" not in text and cell_len(f"  {label}: {text}") <= width:
            yield Text.assemble("  ", label, ": ", text)
        else:
            yield Padding(label, (0, 0, 0, 2))
            if text:
                yield Padding(Text(text), (0, 0, 0, 4))
    else:
        for place, columns in enumerate(_fitted(block, width)):
            if place:
                yield ""
            yield _table(columns, block.highlight)


def _width(column: Column, most: int) -> int:
    cells = max((cell_len(printable(str(cell))) for cell in column.cells), default=0)
    widest = max(cells, cell_len(column.head))
    # A long name wraps, and so does a long heading over numbers.
    return min(widest, most if column.kind == "name" else max(cells, most * 2 // 3))


def _fitted(table: Table, width: int) -> list[list[tuple[Column, int]]]:
    """The table as one or more that fit the width, each column with its own."""
    most = max(width // 2, 12)
    sized = [(each, _width(each, most)) for each in table.columns if each.kind != "picture"]

    def used(columns: list[tuple[Column, int]]) -> int:
        return sum(size + _GAP for _, size in columns) - _GAP

    parts = [sized[: table.keys + 1]]
    for each in sized[table.keys + 1 :]:
        if used([*parts[-1], each]) > width:
            parts.append(sized[: table.keys])
        parts[-1].append(each)
    room = min(width - used(parts[0]) - _GAP, _PICTURE_WIDTHS[-1])
    for place, each_column in enumerate(table.columns):
        if each_column.kind == "picture" and room in _PICTURE_WIDTHS:
            parts[0].insert(place, (each_column, room))
    return parts


def _table(columns: list[tuple[Column, int]], highlight: int | None) -> rich.table.Table:
    table = rich.table.Table(
        box=_HEAD_RULE, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, border_style="dim"
    )
    for each, size in columns:
        table.add_column(
            Text(printable(each.head)),
            justify="right" if each.kind == "number" else "left",
            style=_STYLES[each.tone],
            overflow="fold",
            width=size,
        )
    drawn = [[_cell(cell, size) for cell in each.cells] for each, size in columns]
    for place, cells in enumerate(zip(*drawn, strict=True)):
        table.add_row(*cells, style="bold" if place == highlight else None)
    return table


def _cell(cell: str | Whisker, width: int) -> Text:
    if isinstance(cell, str):
        return Text(printable(cell))
    low, middle, high = (round(share * (width - 1)) for share in cell)
    return Text(" " * low + "─" * (middle - low) + "●" + "─" * (high - middle), "cyan")
