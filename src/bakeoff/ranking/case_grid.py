"""How each variant did on each case, and the cells behind that."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bakeoff.ranking.grid import grid_of
from bakeoff.ranking.sheets import label_of
from bakeoff.records.errors import unknown
from bakeoff.records.listing import CellListing
from bakeoff.records.outcome import CellDetail, Outcome, has_passed
from bakeoff.records.sheet import Entry, Sheet

Only: TypeAlias = Literal["all", "failures", "disagreements"]
State: TypeAlias = Literal["passed", "partly", "missed", "failed", "unmeasured", "unrun", "scored"]


class Square(NamedTuple):
    """One variant on one case, over its reps. A score with no pass mark is only `scored`."""

    state: State
    score: float | None


class CaseGrid:
    """Each question is about some variants, and only their cells are looked at."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._entries = sheet, {entry.name: entry for entry in sheet.entries}

    def matching(self, only: Only | Literal["run"], variants: Sequence[str]) -> NDArray[np.bool_]:
        """For each case: whether any of the variants has run it, or did not pass; or two differ."""
        entries = self._named(variants)
        if only == "disagreements":
            scores = grid_of(replace(self._sheet, entries=entries)).scores
            return np.asarray(np.fmax.reduce(scores) - np.fmin.reduce(scores) > 1e-12)
        found = np.full(len(self._sheet.cases), only == "all")
        for entry in () if only == "all" else entries:
            ran = entry.case[: entry.ran]
            found[ran if only == "run" else ran.compress(~entry.passes[: entry.ran])] = True
        return found

    def squares(self, places: Sequence[int], variants: Sequence[str]) -> list[list[Square]]:
        """A list for each case."""
        moves, columns = self._moves(places), []
        for entry in self._named(variants):
            cells = np.flatnonzero((moves >= 0)[entry.case[: entry.ran]])
            score, at = entry.score[cells], moves[entry.case[cells]]
            failed = np.zeros(len(cells)) if entry.failed is None else entry.failed[cells]
            weights = (np.nan_to_num(score), ~np.isnan(score), None, entry.passes[cells], failed)
            sums = (np.bincount(at, each, len(places)).tolist() for each in weights)
            columns.append(list(map(self._square, *sums)))
        return [list(squares) for squares in zip(*columns, strict=True)]

    def cells(
        self, places: Sequence[int], variants: Sequence[str], failures: bool = False
    ) -> CellListing:
        """Of those cases, by variant and then by rep."""
        sheet, entries = self._sheet, self._named(variants)
        order = {entry.name: place for place, entry in enumerate(entries)}
        on_case = sheet.on_case or self._gathered(places, entries)

        def details(place: int) -> list[CellDetail]:
            own = [
                outcome
                for outcome in on_case(sheet.cases[place])
                if outcome.variant in order
                and not (
                    failures and has_passed(outcome, self._entries[outcome.variant].pass_score)
                )
            ]
            return list(map(sheet.detail, sorted(own, key=lambda o: (order[o.variant], o.rep))))

        pass_score = entries[0].pass_score if sheet.bounded else None
        count = len(places)
        return CellListing(label_of(sheet), map(details, places), count, count, pass_score)

    def _gathered(
        self, places: Sequence[int], entries: Sequence[Entry]
    ) -> Callable[[str], list[Outcome]]:
        moves, ids = self._moves(places), [self._sheet.cases[place] for place in places]
        by_case: dict[str, list[Outcome]] = defaultdict(list)
        for entry in entries:
            for outcome in entry.moved(moves).each_outcome(ids):
                by_case[outcome.case].append(outcome)
        return by_case.__getitem__

    def _moves(self, places: Sequence[int]) -> NDArray[np.intp]:
        moves = np.full(len(self._sheet.cases), -1)
        moves[list(places)] = np.arange(len(places))
        return moves

    def _named(self, variants: Sequence[str]) -> list[Entry]:
        if strays := [name for name in variants if name not in self._entries]:
            raise unknown("variant", strays[0], self._entries)
        return [self._entries[name] for name in variants]

    def _square(self, total: float, measured: int, ran: int, passed: int, failed: int) -> Square:
        if not measured:
            return Square("unmeasured" if ran else "unrun", None)
        score = total / measured
        if failed == ran:
            return Square("failed", score)
        if not self._sheet.bounded:
            return Square("scored", score)
        return Square("passed" if passed == ran else "partly" if score else "missed", score)
