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
    """What a run would do for one variant or judge. Tokens and costs are of what is left."""

    variant: str
    cells: int = 0
    reused: int = 0
    to_run: int = 0
    input_tokens: int | None = None
    most_output_tokens: int | None = None
    cost_usd_low: float | None = None
    cost_usd_high: float | None = None
    first_prompt: list[Message] | None = None


class Preview(Shown):
    """What a run would do. Making it calls no variant and stores nothing."""

    board: str
    cases: int
    reps: int
    shots: int
    cells: int
    rows: list[PlannedVariant]
    judges: list[PlannedVariant]
    detectable_difference: float


class Disagreement(msgspec.Struct):
    case: str
    label: bool
    score: float
    notes: str | None


class Agreement(Shown, kw_only=True):
    """How a scorer's passes compare with the labels of a sample. `rows` are where they differ."""

    cases: int
    unmeasured: int
    agreement: float | None
    agreement_low: float | None
    agreement_high: float | None
    kappa: float | None
    labelled_pass: int
    false_passes: int
    false_fails: int
    judge_cost_usd: float | None
    rows: list[Disagreement]
    notes: list[str]
