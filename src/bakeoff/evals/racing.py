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
        self._worst, self._best = np.zeros((2, len(variants), len(cases)))
        self._finished = np.zeros(self._worst.shape, np.min_scalar_type(reps))
        self._race = Race(self._worst, self._best, epsilon)
        self._news: list[Outcome] = []
        self._awaited = 0
        self._issued = [0] * len(variants)
        self._moved = asyncio.Event()

    def still_in(self) -> list[str]:
        race = self._race
        return [self._variants[row].name for row in (race.leader, *race.open)]

    def hear(self, outcomes: Iterable[Outcome]) -> None:
        """They are only collected, until there are enough that the step could be over."""
        self._news += outcomes
        if not self._news or len(self._news) < self._awaited:
            return
        self._enter(self._news)
        self._news = []
        race = self._race
        while race.wanted:
            steps = (self._finished[rows, start:stop] for (start, stop), rows in race.spans)
            self._awaited = sum(step.size * self._reps - int(step.sum()) for step in steps)
            if self._awaited:
                return
            race.advance()
            self._moved.set()

    def _enter(self, outcomes: list[Outcome]) -> None:
        rows, places, width = self._rows, self._places, len(self._cases)
        cells = np.array([rows[each.variant] * width + places[each.case] for each in outcomes])
        scores = np.array([each.score for each in outcomes], np.float64)  # NaN if unmeasured
        np.add.at(self._finished.reshape(-1), cells, self._finished.dtype.type(1))
        np.add.at(self._worst.reshape(-1), cells, np.fmax(scores, 0) / self._reps)
        np.add.at(self._best.reshape(-1), cells, np.fmin(scores, 1) / self._reps)

    def __iter__(self) -> Iterator[Cell | asyncio.Event]:
        race, issued = self._race, self._issued
        while wanted := race.wanted:
            ahead = race.a_step_on(wanted)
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
