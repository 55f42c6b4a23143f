"""What a view is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from bakeoff.ranking.studies import Shelf
from bakeoff.render.blocks import Block, Line, Quote
from bakeoff.store.database import Database


class Visit(NamedTuple):
    """One request, on one snapshot of the store."""

    db: Database
    shelf: Shelf
    query: Mapping[str, str]


class Link(NamedTuple):
    text: str
    href: str
    is_current: bool = False


class Progress(NamedTuple):
    measured: int
    cells: int


class View(NamedTuple):
    """A template, the layout that it shows, and its other `values`. `trail` is the way to it."""

    template: str
    layout: Sequence[Block | list[Line | Quote]] = ()
    values: Mapping[str, Any] = {}
    trail: Sequence[Link] = ()
    tabs: Sequence[Link] = ()
    progress: Progress | None = None


def address(source: str, tab: str = "", **query: object) -> str:
    """Of a view of `BOARD`, `BOARD@RUN` or `BOARD/ROLE`."""
    name, _, role = source.partition("/")
    # A browser would resolve a name made of dots, as it does `..`; an empty run means the latest.
    name += "" if name.strip(".") else "@"
    asked = urlencode({key: value for key, value in {"role": role, **query}.items() if value})
    return f"/boards/{quote(name, safe='@')}{tab and '/'}{tab}{asked and '?'}{asked}"
