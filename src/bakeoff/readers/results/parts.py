"""What every tool's reader gives: one model's rows on one task, before a metric is chosen."""

import re
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec
from msgspec.structs import replace

from bakeoff.records.model import Message
from bakeoff.records.numbers import LARGEST
from bakeoff.records.outcome import Call, Outcome, Status

Reducer: TypeAlias = Callable[[list[float]], float | None]

# Tools keep only an error's text, so whose doing it was has to be told from that.
_OUTAGE = re.compile(
    r"cancell?ed|KeyboardInterrupt|connect(ion)?\W?(error|refused|reset|timeout)|fetch failed"
    r"|ECONN|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|socket hang up|APITimeout|ReadTimeout|request timed out"
    r"|rate.?limit|too many requests|quota|credit balance|overloaded|RetryError|Authentication"
    r"|PermissionDenied|unauthorized|api.?key|InternalServer|service.?unavailable|bad gateway"
    r"|(code|status|error|HTTP)\W{1,3}(40[1-48]|429|5\d\d)\b",
    re.I,
)


class Measure(msgspec.Struct):
    """One metric: a score or None for each of a part's rows, and the mean that the tool reported.

    A `reducer` makes one score of a case's reps. If `sparse`, a row with no score is not a case.
    A `loose` metric has no bounds, even where its scores happen to lie between 0 and 1.
    """

    scores: list[float | None]
    reported: float | None = None
    passed: list[bool] | None = None
    reducer: Reducer | None = None
    sparse: bool = False
    loose: bool = False
    note: str | None = None


class Story(NamedTuple):
    """What one row asked and what came back."""

    fields: dict[str, Any]
    messages: list[Message] | None = None
    call: Call | None = None


class Part(msgspec.Struct, kw_only=True):
    """`rows` have no variant or score yet, and their status is what holds if they get no score.

    `story` is given a row's place. `settings`, the folder and `time` tell runs of a model apart,
    and parts with the same `run` were made together. `lack` says why a part cannot be ranked.
    """

    path: Path
    model: str
    task: str = ""
    filter: str = ""
    settings: dict[str, Any] = {}
    time: str = ""
    run: str = ""
    rows: list[Outcome] = []
    measures: dict[str, Measure] = {}
    story: Callable[[int], Story] = lambda place: Story({})
    notes: list[str] = []
    lack: str | None = None

    def expect(self, count: int) -> None:
        """Note it if the tool says that it wrote more rows than there are."""
        if count > len(self.rows):
            task = f" of {self.task}" if self.task else ""
            self.notes.append(
                f"only {len(self.rows):,} of the run's {count:,} rows{task} are here."
            )


def joined(parts: list[Part]) -> list[Part]:
    """For tools that do not name tasks reliably: parts that share a case are of one task."""
    tasks: dict[str, set[str]] = {}
    for part in parts:
        tasks.setdefault(part.task, set()).update(row.case for row in part.rows)
    names = {task: task for task in tasks}
    for first, second in combinations(tasks, 2):
        if names[first] != names[second] and not tasks[first].isdisjoint(tasks[second]):
            kept, dropped = names[first], names[second]
            names = {task: kept if name == dropped else name for task, name in names.items()}
    return [replace(part, task=names[part.task]) for part in parts]


def status_after(error: str) -> Status:
    return "unmeasured" if _OUTAGE.search(error[:500]) else "failed"


def finite(value: Any) -> float | None:
    """The value, if it is a number or a boolean that can be averaged."""
    is_usable = isinstance(value, int | float) and abs(value) < LARGEST  # which NaN is not
    return float(value) if is_usable else None


def whole_number(amount: float | None) -> int | None:
    return None if amount is None else round(amount)
