"""Variants that share no cases, compared as independent samples."""

import math
from typing import NamedTuple

from bakeoff.stats.levels import Z
from bakeoff.stats.seeds import Estimate, difference

_Z_ONE_SIDED = 1.645


class Moments(NamedTuple):
    n: int
    total: float
    squares: float

    @property
    def mean(self) -> float:
        return self.total / self.n

    @property
    def estimate(self) -> Estimate:
        variance = max(self.squares / self.n - self.mean**2, 0)
        return Estimate(self.mean, math.sqrt(variance / (self.n - 1)), self.n - 1)


def wilson_bound(total: float, n: int) -> float:
    """The one-sided 95% lower bound of a rate; 0 for what is untried."""
    if not total:
        return 0.0
    rate, z = total / n, _Z_ONE_SIDED
    spread = z * math.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2))
    return (rate + z**2 / (2 * n) - spread) / (1 + z**2 / n)


def score_gap_interval(a: Moments, b: Moments) -> tuple[float, float]:
    """For A minus B, with a 0 and a 1 added to each (Agresti-Caffo, when scores are 0 or 1)."""
    centre = variance = 0.0
    for sign, sample in ((1, a), (-1, b)):
        n = sample.n + 2
        mean = (sample.total + 1) / n
        centre += sign * mean
        variance += ((sample.squares + 1) / n - mean**2) / n
    half = Z * math.sqrt(variance)
    return max(centre - half, -1), min(centre + half, 1)


def means_differ(a: Moments, b: Moments) -> bool:
    """Welch's test at the 5% level, for at least two values each."""
    gap = difference(a.estimate, b.estimate)
    return abs(gap.mean) > max(gap.margin, 1e-9 * max(a.mean, b.mean))
