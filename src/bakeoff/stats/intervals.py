"""Intervals for a mean score and for a difference, with cases as the unit.

For scores in [0, 1], pseudo-cases at both ends of the range keep the coverage near 0 and 1, where
the Wald interval and the percentile bootstrap fail. For 0/1 scores these are the Agresti-Coull and
Bonett-Price intervals. Scores with no bounds take Student's t. A score that is missing is NaN.
"""

import math
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bakeoff.stats.levels import Z
from bakeoff.stats.student import t_like

Floats: TypeAlias = NDArray[np.float64]

_Z_POWER = NormalDist().inv_cdf(0.8)


class Sample(NamedTuple):
    """Counts, sums and sums of squares, in arrays of any one shape. The values lie in [floor, 1],
    or anywhere if the floor is None."""

    n: Floats
    total: Floats
    squares: Floats
    floor: float | None

    @property
    def mean(self) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.total / self.n

    def padded(self, pseudo: int | None = None) -> tuple[Floats, Floats, Floats]:
        """The count, mean and variance that an interval rests on."""
        if self.floor is None:
            with np.errstate(invalid="ignore", divide="ignore"):
                spread = np.maximum(self.squares - self.total * self.mean, 0)
                return self.n, self.mean, spread / (self.n - 1)
        pseudo = pseudo or (2 if self.floor == 0 else 1)
        n = self.n + 2 * pseudo
        mean = (self.total + pseudo * (1 + self.floor)) / n
        return n, mean, (self.squares + pseudo * (1 + self.floor**2)) / n - mean**2

    @property
    def variance(self) -> Floats:
        return self.padded()[2]

    def interval(self, z: float = Z) -> tuple[Floats, Floats]:
        """NaN where there is too little to go on."""
        n, mean, variance = self.padded()
        if self.floor is None:
            # Where all values are alike t has nothing to go on, and only the sign test can speak.
            is_luck = (variance <= 1e-12 * mean**2) & (0.5**n > NormalDist().cdf(-z))
            variance = np.where(is_luck, np.nan, variance)
        with np.errstate(invalid="ignore", divide="ignore"):
            return _around(mean, np.sqrt(variance / n), z, n - 1, self.floor)


class Unpaired(NamedTuple):
    """The difference between samples that share no cases (Agresti-Caffo, or Welch)."""

    left: Sample
    right: Sample

    @property
    def mean(self) -> Floats:
        return self.left.mean - self.right.mean

    @property
    def variance(self) -> Floats:
        return self.left.padded(1)[2] + self.right.padded(1)[2]

    def interval(self, z: float = Z) -> tuple[Floats, Floats]:
        (n, x, x_variance), (m, y, y_variance) = self.left.padded(1), self.right.padded(1)
        with np.errstate(invalid="ignore", divide="ignore"):
            a, b = x_variance / n, y_variance / m
            freedom = (a + b) ** 2 / (a**2 / (n - 1) + b**2 / (m - 1))
            return _around(
                x - y, np.sqrt(a + b), z, freedom, None if self.left.floor is None else -1
            )


def _around(
    mean: Floats, error: Floats, z: float, freedom: Floats, floor: float | None
) -> tuple[Floats, Floats]:
    if floor is None:
        half = t_like(z, freedom) * error
        return mean - half, mean + half
    return np.maximum(mean - z * error, floor), np.minimum(mean + z * error, 1)


def scores(matrix: ArrayLike, bounded: bool = True) -> Sample:
    """One sample for each row of a variants x cases matrix."""
    values = np.asarray(matrix, dtype=np.float64)
    total = values.sum(-1)
    count = np.full_like(total, values.shape[-1])
    if np.isnan(total).any():
        values, present = _split(values)
        count, total = present.sum(-1), values.sum(-1)
    return Sample(count, total, _squares(values), 0 if bounded else None)


def differences(left: Floats, right: Floats, bounded: bool = True) -> Sample:
    """At [i, j], row i of `left` minus row j of `right`, on the cases that both have."""
    floor = -1 if bounded else None
    if not bounded:
        # Beside the squares of large scores, those of their differences would be rounded away.
        centre = np.nan_to_num(np.fmax.reduce(left))
        left, right = left - centre, right - centre
    totals = left.sum(1)[:, None] - right.sum(1)
    if not np.isnan(totals).any():
        # No matrix is copied here: one may hold millions of scores.
        squares = _squares(left)[:, None] + _squares(right) - 2 * (left @ right.T)
        return Sample(np.full_like(totals, left.shape[1]), totals, squares, floor)
    (a, has_a), (b, has_b) = _split(left), _split(right)
    squares = a**2 @ has_b.T + has_a @ (b**2).T - 2 * a @ b.T
    return Sample(has_a @ has_b.T, a @ has_b.T - has_a @ b.T, squares, floor)


class Method(NamedTuple):
    """How the variants of one sheet are compared."""

    bounded: bool = True
    paired: bool = True

    def gaps(self, left: Floats, right: Floats) -> Sample | Unpaired:
        """At [i, j], row i of `left` minus row j of `right`."""
        if self.paired:
            return differences(left, right, self.bounded)
        return Unpaired(scores(left[:, None], self.bounded), scores(right[None], self.bounded))


def cases_to_detect(gap: float, variance: float) -> int:
    """The cases at which a true difference of `gap` shows four times out of five."""
    return math.ceil((Z + _Z_POWER) ** 2 * variance / gap**2)


def detectable_gap(cases: int, variance: float) -> float:
    """The smallest true difference that this many cases show four times out of five."""
    return (Z + _Z_POWER) * math.sqrt(variance / cases)


def known(value: ArrayLike) -> float | None:
    """A single number, or None in place of NaN and infinity."""
    number = float(np.asarray(value).item())
    return number if math.isfinite(number) else None


def _squares(values: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", values, values))


def _split(matrix: ArrayLike) -> tuple[Floats, Floats]:
    values = np.asarray(matrix, dtype=np.float64)
    present = ~np.isnan(values)
    return np.where(present, values, 0.0), present.astype(np.float64)
