"""A run or a live board held whole, on its way between a store and a file."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from bakeoff.records.live import LiveVariant
from bakeoff.records.model import Message
from bakeoff.records.outcome import Call, Outcome, Result
from bakeoff.records.run import Run, RunCase
from bakeoff.records.sheet import Sheet

VERSION = 1
# The last column of an export, whose name marks a file as one.
REST = "bakeoff_export"

_USAGE = {"latency_ms": float, "input_tokens": int, "output_tokens": int, "cost_usd": float}
_RESULT = {"status": str, "score": float, **_USAGE}
EVAL_COLUMNS = {"variant": str, "case": str, "rep": int, **_RESULT, "error": str, "output": str}
LIVE_COLUMNS = {
    "variant": str,
    "role": str,
    "id": str,
    "time": str,
    **_RESULT,
    "rating": int,
    "session": str,
    "error": str,
}


class WholeRun:
    """A run in memory, read as a stored one is."""

    def __init__(self, run: Run, cases: Iterable[RunCase], results: Iterable[Result]) -> None:
        self.run = run
        self._cases = {case.id: case for case in cases}
        self._results = {(o.case, o.variant, o.rep): (o, calls) for o, calls in results}

    def case_ids(self) -> list[str]:
        return list(self._cases)

    def cases(self) -> list[RunCase]:
        return list(self._cases.values())

    def case(self, case_id: str) -> RunCase:
        return self._cases[case_id]

    def results(self) -> Collection[Result]:
        return self._results.values()

    def outcomes(self) -> list[Outcome]:
        return [self._results[key][0] for key in sorted(self._results)]

    def calls(self, outcome: Outcome) -> list[Call]:
        return list(self._results[outcome.case, outcome.variant, outcome.rep][1])


class ExportedSheet(Sheet, kw_only=True):
    whole: WholeRun


class Wording(msgspec.Struct, omit_defaults=True):
    """One wording of a live variant, on the board itself or on one of its roles."""

    variant: LiveVariant
    role: str | None = None
    is_current: bool = True


class ExportedLog(dict[str | None, list[Outcome]]):
    """Outcomes by role. `origins` gives each one's place in `wordings` and its assignment, by its
    role and id."""

    def __init__(self, roles: list[str], wordings: list[Wording]) -> None:
        super().__init__({role: [] for role in (None, *roles)})
        self.wordings = wordings
        self.origins: dict[tuple[str | None, str | None], tuple[int, str | None]] = {}


class Header(msgspec.Struct, omit_defaults=True):
    """What one row says of the whole file. Only an eval's has a `run`."""

    version: int
    rows: int
    run: Run | None = None
    roles: list[str] = []
    wordings: list[Wording] = []


class ExportedCase(msgspec.Struct):
    position: int
    digest: str
    fields: Any
    prompts: dict[str, list[Message] | None]


class Rest(msgspec.Struct, omit_defaults=True, gc=False):
    """All that a row's flat columns do not hold.

    `exact` has the values that a flat column shows in another form. The output is left out of the
    call that `output_of` points to.
    """

    header: Header | None = None
    case: ExportedCase | None = None
    outcome: dict[str, Any] = {}
    calls: list[Call] = []
    output_of: int | None = None
    exact: dict[str, Any] = {}
    wording: int | None = None
    assignment: str | None = None
