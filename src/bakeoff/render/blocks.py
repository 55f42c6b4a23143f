"""What a result is made of once it is laid out, before any one format draws it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from bakeoff.records.numbers import NONE
from bakeoff.render.charts.shapes import Chart

T = TypeVar("T")
Tone: TypeAlias = Literal["plain", "title", "good", "unsure", "bad", "quiet"]


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"
    is_verdict: bool = False


class Quote(NamedTuple):
    """Users' text under a label, with its line breaks kept."""

    label: str
    text: str
    tone: Tone = "quiet"


class Whisker(NamedTuple):
    """An estimate and its interval, as shares of the width that they are drawn in."""

    low: float
    middle: float
    high: float


class Column(NamedTuple):
    """A `name` column wraps; a `number` never does; a `picture` is drawn where there is room."""

    head: str
    cells: Sequence[str | Whisker]
    kind: Literal["name", "number", "picture"] = "number"
    tone: Tone = "plain"
    links: Sequence[str] = ()


class Table(NamedTuple):
    """A table that is too wide is split, and each part repeats the first `keys` columns. Its
    `charts` show the same figures, in the formats that can draw them; there, a table with
    no chart goes under its `title`."""

    columns: list[Column]
    keys: int = 1
    highlight: int | None = None
    charts: Sequence[Chart] = ()
    title: str = ""


Block: TypeAlias = Line | Quote | Table
# Blocks are set apart by a blank line; those in one list stay together.
Layout: TypeAlias = Iterable[Block | list[Line | Quote]]


def column(head: str, rows: Iterable[T], cell: Callable[[T], str], tone: Tone = "plain") -> Column:
    return Column(head, [cell(row) for row in rows], tone=tone)


def charts_in(layout: Layout) -> list[Chart]:
    return [chart for block in layout if isinstance(block, Table) for chart in block.charts]


def informative(columns: Iterable[Column]) -> list[Column]:
    """Without the columns that hold nothing."""
    return [each for each in columns if any(cell not in (NONE, "", "0") for cell in each.cells)]
