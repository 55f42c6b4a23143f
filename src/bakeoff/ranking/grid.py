"""A sheet's scores as variants x cases matrices, with the reps of each case averaged."""

from typing import NamedTuple

import numpy as np

from bakeoff.ranking.sheets import Sheet
from bakeoff.stats.intervals import Floats


class Grid(NamedTuple):
    """For each variant and case: how many cells were `measured`, their `total`, how many passed."""

    measured: Floats
    total: Floats
    passed: Floats
    reps: Floats

    @property
    def scores(self) -> Floats:
        """NaN where nothing was measured."""
        with np.errstate(invalid="ignore"):
            return self.total / self.measured

    @property
    def worst(self) -> Floats:
        """The scores if every unmeasured cell were 0."""
        return self.total / self.reps

    @property
    def best(self) -> Floats:
        """The scores if every unmeasured cell were 1."""
        return (self.total + (self.reps - self.measured)) / self.reps

    def rows(self, which: list[int]) -> "Grid":
        return Grid(*(matrix[which] for matrix in self))


def grid_of(sheet: Sheet) -> Grid:
    column = {case: place for place, case in enumerate(sheet.cases)}
    measured, total, passed = np.zeros((3, len(sheet.entries), len(column)))
    for row, entry in enumerate(sheet.entries):
        scored = [outcome for outcome in entry.outcomes if outcome.score is not None]
        at = np.array([column[outcome.case] for outcome in scored], dtype=np.intp)
        scores = np.array([outcome.score for outcome in scored], dtype=np.float64)
        measured[row] = np.bincount(at, minlength=len(column))
        total[row] = np.bincount(at, scores, len(column))
        passed[row] = np.bincount(at, scores >= entry.pass_score, len(column))
    return Grid(measured, total, passed, np.array([[float(e.reps)] for e in sheet.entries]))
