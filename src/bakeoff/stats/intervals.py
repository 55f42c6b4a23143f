"""Intervals for a mean score and for a paired difference, with cases as the unit.

Pseudo-cases at both ends of the range keep the coverage near 0 and 1, where the Wald interval and
the percentile bootstrap fail. For 0/1 scores these are the Agresti-Coull and Bonett-Price
intervals. A score that is missing is NaN.
"""

import math
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bakeoff.stats.levels import Z

Floats: TypeAlias = NDArray[np.float64]

_Z_POWER = NormalDist().inv_cdf(0.8)


class Sample(NamedTuple):
    """Counts, sums and sums of squares of values in [floor, 1], in arrays of any one shape."""

    n: Floats
    total: Floats
    squares: Floats
    floor: float

    @property
    def mean(self) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.total / self.n

    def _padded(self) -> tuple[Floats, Floats, Floats]:
        pseudo = 2 if self.floor == 0 else 1
        n = self.n + 2 * pseudo
        mean = (self.total + pseudo * (1 + self.floor)) / n
        return n, mean, (self.squares + pseudo * (1 + self.floor**2)) / n - mean**2

    @property
    def variance(self) -> Floats:
        return self._padded()[2]

    def interval(self, z: float = Z) -> tuple[Floats, Floats]:
        n, mean, variance = self._padded()
        half = z * np.sqrt(variance / n)
        return np.maximum(mean - half, self.floor), np.minimum(mean + half, 1)


def scores(matrix: ArrayLike) -> Sample:
    """One sample for each row of a variants x cases matrix."""
    values, present = _split(matrix)
    return Sample(present.sum(-1), values.sum(-1), (values**2).sum(-1), floor=0)


def differences(left: Floats, right: Floats) -> Sample:
    """At [i, j], row i of `left` minus row j of `right`, on the cases that both have."""
    (x, has_x), (y, has_y) = _split(left), _split(right)
    return Sample(
        has_x @ has_y.T,
        x @ has_y.T - has_x @ y.T,
        x**2 @ has_y.T + has_x @ (y**2).T - 2 * x @ y.T,
        floor=-1,
    )


def cases_to_detect(gap: float, variance: float) -> int:
    """The cases at which a true paired difference of `gap` shows four times out of five."""
    return math.ceil((Z + _Z_POWER) ** 2 * variance / gap**2)


def _split(matrix: ArrayLike) -> tuple[Floats, Floats]:
    values = np.asarray(matrix, dtype=np.float64)
    present = ~np.isnan(values)
    return np.where(present, values, 0.0), present.astype(np.float64)
