"""A sheet's scores as variants x cases matrices, with the reps of each case averaged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bakeoff.records.sheet import Entry, Sheet, check_size
from bakeoff.stats.intervals import Floats


class Grid(NamedTuple):
    """For each variant and case: its cells, how many of them were `measured`, and their `total`.

    In the usual grid, which `is_plain`, both counts are 1 everywhere, and take no memory.
    """

    planned: Floats
    measured: Floats
    total: Floats
    is_plain: bool = False

    @classmethod
    def plain(cls, scores: Floats) -> "Grid":
        ones = np.broadcast_to(1.0, scores.shape)
        return cls(ones, ones, scores, True)

    @property
    def scores(self) -> Floats:
        """NaN where nothing was measured."""
        return self.total if self.is_plain else _shares(self.total, self.measured)

    @property
    def worst(self) -> Floats:
        """The scores if every unmeasured cell were 0."""
        return self.total if self.is_plain else _shares(self.total, self.planned)

    @property
    def best(self) -> Floats:
        """The scores if every unmeasured cell were 1."""
        if self.is_plain:
            return self.total
        return _shares(self.total + (self.planned - self.measured), self.planned)

    @property
    def reps(self) -> int:
        """The most that any case has."""
        return 1 if self.is_plain else int(self.planned.max())

    def rows(self, which: list[int] | slice) -> "Grid":
        if self.is_plain:
            return Grid.plain(self.total[which])
        return Grid(self.planned[which], self.measured[which], self.total[which])


def _shares(total: Floats, count: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return total / count


def grid_of(sheet: Sheet) -> Grid:
    return stacked(lines_of(sheet))


def lines_of(sheet: Sheet) -> list[Grid]:
    """A grid of one row for each variant."""
    check_size(sheet.board, len(sheet.entries), len(sheet.cases))
    return [_line(entry, len(sheet.cases)) for entry in sheet.entries]


def stacked(lines: Sequence[Grid]) -> Grid:
    planned, measured, total, are_plain = zip(*lines, strict=True)
    if all(are_plain):
        return Grid.plain(np.vstack(total))
    return Grid(np.vstack(planned), np.vstack(measured), np.vstack(total))


def _line(entry: Entry, cases: int) -> Grid:
    case, score = entry.case, entry.score
    is_whole = entry.measured == len(score)
    if is_whole and entry.is_in_order(cases):
        return Grid.plain(score[None])
    planned = measured = np.bincount(case, minlength=cases).astype(np.float64)
    if not is_whole:
        is_measured = ~np.isnan(score)
        case, score = case[is_measured], score[is_measured]
        measured = np.bincount(case, minlength=cases).astype(np.float64)
    total = np.bincount(case, score, cases).astype(np.float64, copy=False)
    if is_whole and (planned == 1).all():
        return Grid.plain(total[None])
    return Grid(planned[None], measured[None], total[None])
