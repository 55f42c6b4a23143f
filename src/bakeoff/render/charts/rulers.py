"""From values to pixels, with round ticks."""

import math
from collections.abc import Iterable

from bakeoff.render.charts.shapes import Axis

_MARGIN = 0.05


class Ruler:
    """An axis laid from pixel `start` to pixel `end`, with ticks about `spacing` apart."""

    def __init__(
        self, axis: Axis, values: Iterable[float], start: float, end: float, spacing: float
    ) -> None:
        self._axis, self._start, self._end = axis, start, end
        known = [value for value in (*values, *axis.includes) if math.isfinite(value)] or [1]
        low, high = self._flat(min(known)), self._flat(max(known))
        margin = (high - low) * _MARGIN or abs(high) * _MARGIN or 1
        self._low, self._high = low - margin, high + margin
        if not axis.log:
            self._low = min(max(self._low, axis.within[0]), low)
            self._high = max(min(self._high, axis.within[1]), high)
        self._count = max(abs(end - start) / spacing, 3.2)

    def __call__(self, value: float) -> float:
        share = (self._flat(value) - self._low) / ((self._high - self._low) or 1)
        return self._start + min(max(share, 0), 1) * (self._end - self._start)

    def ticks(self) -> list[tuple[float, str]]:
        """Each one's pixel and text."""
        least = (self._high - self._low) / self._count
        if not 0 < least < math.inf:
            return []
        if self._axis.log and least < 0.5:
            decades = range(math.floor(self._low), math.ceil(self._high))
            near = (size * 10.0**decade for decade in decades for size in (1, 3))
            return self._placed(v for v in near if self._low <= self._flat(v) <= self._high)
        power = 1 if self._axis.log else 10 ** math.floor(math.log10(least))
        steps = (size * power for size in (1, 2, 5, 10) if size * power >= least * 0.8)
        step = next(steps, math.ceil(least))
        first, last = math.ceil(self._low / step - 1e-9), math.floor(self._high / step + 1e-9)
        flat = [place * step for place in range(first, last + 1)]
        return self._placed([10.0**each for each in flat] if self._axis.log else flat)

    def _placed(self, values: Iterable[float]) -> list[tuple[float, str]]:
        return [(self(value), self._axis.tick(value)) for value in values]

    def _flat(self, value: float) -> float:
        return math.log10(min(max(value, 1e-30), 1e30)) if self._axis.log else value
