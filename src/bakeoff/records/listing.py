"""Results that are plain lists: runs, boards, the cells of a run, a dry run's plan."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict

from bakeoff.records.encoding import plain
from bakeoff.records.model import Message
from bakeoff.records.outcome import CellDetail
from bakeoff.records.result import Shown


class Listing(Shown):
    """Rows of one type. A table shows the `columns`; JSON and CSV hold every field."""

    title: str
    rows: Sequence[msgspec.Struct]
    columns: list[str]
    empty: str

    def to_dict(self) -> dict[str, Any]:
        return {self.title.lower(): [plain(asdict(row)) for row in self.rows]}


class Item(Shown):
    """One record. A table shows only the `text`, which a script can use as it is."""

    text: str
    record: Any

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(self.record)
        return data


class CellListing(Shown):
    """The cells behind some standings, case by case. They are read as they are shown."""

    title: str
    cases: Iterable[list[CellDetail]]
    shown: int
    matched: int
    pass_score: float | None
    full: bool = False


class PlannedVariant(msgspec.Struct):
    """What a run would do for one variant."""

    variant: str
    cells: int
    reused: int
    to_run: int
    first_prompt: list[Message] | None


class Preview(Shown):
    """What a run would do. Making it calls no variant and stores nothing."""

    board: str
    cases: int
    reps: int
    shots: int
    cells: int
    rows: list[PlannedVariant]
