"""A sheet's scores as variants x cases matrices, with the reps of each case averaged."""

from typing import NamedTuple

import numpy as np

from bakeoff.records.sheet import Sheet, check_size
from bakeoff.stats.intervals import Floats


class Grid(NamedTuple):
    """For each variant and case: its cells, how many of them were `measured`, and their `total`."""

    planned: Floats
    measured: Floats
    total: Floats

    @property
    def scores(self) -> Floats:
        """NaN where nothing was measured."""
        return _shares(self.total, self.measured)

    @property
    def worst(self) -> Floats:
        """The scores if every unmeasured cell were 0."""
        return _shares(self.total, self.planned)

    @property
    def best(self) -> Floats:
        """The scores if every unmeasured cell were 1."""
        return _shares(self.total + (self.planned - self.measured), self.planned)

    def rows(self, which: list[int] | slice) -> "Grid":
        return Grid(*(matrix[which] for matrix in self))


def _shares(total: Floats, count: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return total / count


def checked_shape(sheet: Sheet) -> tuple[int, int]:
    variants, cases = len(sheet.entries), len(sheet.cases)
    check_size(sheet.board, variants, cases)
    return variants, cases


def grid_of(sheet: Sheet) -> Grid:
    variants, cases = checked_shape(sheet)
    planned, measured, total = np.zeros((3, variants, cases))
    for row, entry in enumerate(sheet.entries):
        planned[row] = measured[row] = np.bincount(entry.case, minlength=cases)
        case, score = entry.case, entry.score
        if (is_missing := np.isnan(score)).any():
            case, score = case[~is_missing], score[~is_missing]
            measured[row] = np.bincount(case, minlength=cases)
        total[row] = np.bincount(case, score, cases)
    return Grid(planned, measured, total)
