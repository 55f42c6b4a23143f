"""A race as a source of cells for the runner."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat

import numpy as np

from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Cell, Variant
from bakeoff.records.outcome import Outcome
from bakeoff.stats.race import Race


class RacingCells:
    """Yields the cells that the race wants, and an event to wait on when it wants none just now.

    An idle worker may run up to one step ahead, but results count only in the order of `cases`, so
    the result does not depend on timing. `missing` drops the cells that a resumed run already has.
    """

    def __init__(
        self,
        variants: Sequence[Variant],
        cases: Sequence[Case],
        reps: int,
        epsilon: float,
        missing: Callable[[Iterable[Cell]], Iterable[Cell]],
    ) -> None:
        self._variants, self._cases, self._reps, self._missing = variants, cases, reps, missing
        self._rows = {variant.name: row for row, variant in enumerate(variants)}
        self._places = {case.id: place for place, case in enumerate(cases)}
        worst, best = np.zeros((2, len(variants), len(cases)))
        self._race = Race(worst, best, epsilon)
        # NumPy is several times slower than a memoryview at changing one number.
        self._worst, self._best = ([row.data for row in side] for side in (worst, best))
        self._unfinished = [[reps] * len(cases) for _ in variants]
        self._issued = [0] * len(variants)
        self._moved = asyncio.Event()

    def still_in(self) -> list[str]:
        race = self._race
        return [self._variants[row].name for row in (race.leader, *race.open)]

    def hear(self, outcomes: Iterable[Outcome]) -> None:
        rows, places, reps = self._rows, self._places, self._reps
        worst, best, unfinished = self._worst, self._best, self._unfinished
        for outcome in outcomes:
            row, place, score = rows[outcome.variant], places[outcome.case], outcome.score
            unfinished[row][place] -= 1
            if score and reps == 1:
                worst[row][place] = best[row][place] = score
            elif score:
                worst[row][place] += score / reps
                best[row][place] += score / reps
            elif score is None:
                best[row][place] += 1 / reps
        while self._is_step_done():
            self._race.advance()
            self._moved.set()

    def _is_step_done(self) -> bool:
        """The cells that were issued last are the likeliest to be unfinished."""
        race = self._race
        for row, stop in reversed(race.wanted.items()):
            left = self._unfinished[row]
            if left[stop - 1] or any(left[race.taken[row] : stop]):
                return False
        return bool(race.wanted)

    def __iter__(self) -> Iterator[Cell | asyncio.Event]:
        race, issued = self._race, self._issued
        while wanted := race.wanted:
            ahead = {v: min(stop + race.step_at(stop), race.cases) for v, stop in wanted.items()}
            while race.wanted is wanted and (due := [v for v in ahead if issued[v] < ahead[v]]):
                # Those that are furthest behind go together, until they catch up with another.
                place = min(issued[v] for v in due)
                rows = [v for v in due if issued[v] == place]
                stop = min(ahead[v] if issued[v] == place else issued[v] for v in due)
                variants = [self._variants[row] for row in rows] * self._reps
                reps = [rep for rep in range(self._reps) for _ in rows]
                while place < stop and race.wanted is wanted:
                    yield from self._missing(map(Cell, variants, repeat(self._cases[place]), reps))
                    place += 1
                for row in rows:
                    issued[row] = place
            while race.wanted is wanted:
                self._moved.clear()
                yield self._moved

    def left_over(self, outcomes: Iterable[Outcome]) -> Iterator[Cell]:
        """The cells of these outcomes that the race never came to."""
        for outcome in outcomes:
            row, place = self._rows[outcome.variant], self._places[outcome.case]
            if place >= self._issued[row]:
                yield Cell(self._variants[row], self._cases[place], outcome.rep)
