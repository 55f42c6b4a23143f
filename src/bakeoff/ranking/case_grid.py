"""How each variant did on each case, for looking through a run a page at a time."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bakeoff.ranking.cells import list_cells
from bakeoff.ranking.grid import grid_of
from bakeoff.records.errors import unknown
from bakeoff.records.listing import CellListing
from bakeoff.records.sheet import Entry, Sheet

Only: TypeAlias = Literal["all", "failures", "disagreements"]
State: TypeAlias = Literal["passed", "partly", "missed", "failed", "unmeasured", "unrun", "scored"]


class Square(NamedTuple):
    """One variant on one case, over its reps. A score with no pass mark is only `scored`."""

    state: State
    score: float | None


class CaseGrid:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, grid = sheet, grid_of(sheet)
        self.places = {case: place for place, case in enumerate(sheet.cases)}
        self._rows = {entry.name: row for row, entry in enumerate(sheet.entries)}
        self._scores = grid.scores
        self._ran, self._passed, self._failed = np.zeros((3, *grid.total.shape), np.int32)
        for row, entry in enumerate(sheet.entries):
            ran = entry.case[: None if entry.outcomes is None else len(entry.outcomes)]
            self._ran[row] = np.bincount(ran, minlength=len(sheet.cases))
            self._passed[row] = np.bincount(entry.case, entry.passes, len(sheet.cases))
            if entry.failed is not None:
                self._failed[row] = np.bincount(entry.case, entry.failed, len(sheet.cases))

    def matching(self, only: Only, variants: Sequence[str]) -> NDArray[np.intp]:
        """The places of the cases where any of the variants did not pass, or where two differ."""
        rows = self._rows_of(variants)
        if only == "failures":
            return np.flatnonzero((self._passed[rows] < self._ran[rows]).any(0))
        if only == "disagreements":
            scores = self._scores[rows]
            return np.flatnonzero(np.fmax.reduce(scores) - np.fmin.reduce(scores) > 1e-12)
        return np.arange(len(self.places))

    def squares(self, places: Sequence[int], variants: Sequence[str]) -> list[list[Square]]:
        """A list for each case."""
        part = np.ix_(self._rows_of(variants), places)
        tables = (self._scores, self._ran, self._passed, self._failed)
        by_case = zip(*(table[part].T.tolist() for table in tables), strict=True)
        return [list(map(self._square, *case)) for case in by_case]

    def cells(self, case: str, variants: Sequence[str]) -> CellListing:
        """What `cases --cases ID` lists, without going through the other cases."""
        if case not in self.places:
            raise unknown("case", case, self.places)
        entries = []
        for entry in (self._sheet.entries[row] for row in self._rows_of(variants)):
            outcomes = entry.outcomes or []
            found = np.flatnonzero(entry.case[: len(outcomes)] == self.places[case])
            own = [outcomes[place] for place in found.tolist()]
            entries.append(Entry.of(entry.name, own, {case: 0}, pass_score=entry.pass_score))
        return list_cells(replace(self._sheet, entries=entries, cases=[case]))

    def _rows_of(self, variants: Sequence[str]) -> list[int]:
        if strays := [name for name in variants if name not in self._rows]:
            raise unknown("variant", strays[0], self._rows)
        return [self._rows[name] for name in variants]

    def _square(self, score: float, ran: int, passed: int, failed: int) -> Square:
        if score != score:
            return Square("unmeasured" if ran else "unrun", None)
        if failed == ran:
            return Square("failed", score)
        if not self._sheet.bounded:
            return Square("scored", score)
        return Square("passed" if passed == ran else "partly" if score else "missed", score)
