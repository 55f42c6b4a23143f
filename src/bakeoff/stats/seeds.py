"""Student's t for a single mean, such as one over seeds, of values with no bounds.

The quantile is computed here because importing SciPy for it takes as long as reading 10,000 runs.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bakeoff.stats.levels import ALPHA

_PANELS = 400


class Estimate(NamedTuple):
    """With one seed there are no degrees of freedom, and `error` means nothing."""

    mean: float
    error: float
    freedom: float

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return t_quantile(self.freedom) * self.error


def over_seeds(seeds: Sequence[Sequence[float]]) -> Estimate:
    """The mean of all runs, given by seed. Repeats of a seed are one cluster, not new evidence."""
    runs = sum(map(len, seeds))
    mean = math.fsum(map(math.fsum, seeds)) / runs
    freedom = len(seeds) - 1
    squares = sum((sum(values) - len(values) * mean) ** 2 for values in seeds)
    return Estimate(mean, math.sqrt(squares * len(seeds) / (freedom or 1)) / runs, freedom)


def difference(a: Estimate, b: Estimate) -> Estimate:
    """A minus B, for independent estimates (Welch)."""
    error = math.hypot(a.error, b.error)
    if not (error and a.freedom and b.freedom):
        return Estimate(a.mean - b.mean, error, min(a.freedom, b.freedom))
    freedom = 1 / sum((each.error / error) ** 4 / each.freedom for each in (a, b))
    return Estimate(a.mean - b.mean, error, freedom)


@lru_cache(maxsize=1024)
def t_quantile(freedom: float) -> float:
    """The t that bounds a two-sided 95% interval, from one degree of freedom up."""
    # With t = sqrt(freedom) * tan(angle), the density is a power of the angle's cosine. Its
    # integral is concave, so Newton's method climbs to the root without overshooting.
    log_ratio = math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2)
    wanted = (1 - ALPHA) * math.sqrt(math.pi) * math.exp(log_ratio) / 2
    angle = area = 0.0
    for turn in range(50):
        step = (wanted - area) / math.cos(angle) ** (freedom - 1)
        if step <= 1e-12 * angle:
            break
        area += _simpson(freedom - 1, angle, step, max(_PANELS >> turn, 8) // 2 * 2)
        angle += step
    return math.sqrt(freedom) * math.tan(angle)


def _simpson(power: float, start: float, width: float, panels: int) -> float:
    heights = [math.cos(start + width * i / panels) ** power for i in range(panels + 1)]
    inner = 4 * sum(heights[1:-1:2]) + 2 * sum(heights[2:-1:2])
    return float((heights[0] + inner + heights[-1]) * width / panels / 3)
