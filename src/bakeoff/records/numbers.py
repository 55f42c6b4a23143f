"""Numbers as people read them, in sentences and in tables."""

import math
from collections.abc import Iterable
from typing import NamedTuple

NONE = "–"
# Sums of squares of anything larger could overflow.
LARGEST = 1e100


def percent(share: float | None) -> str:
    if share is None:
        return NONE
    # Only a perfect score reads 100%, and only nothing reads 0%.
    shown = share if share in (0, 1) else min(max(share, 0.001), 0.999)
    return f"{shown:.1%}"


def span(low: float | None, high: float | None) -> str:
    return NONE if low is None or high is None else f"{low * 100:.1f}–{high * 100:.1f}"


def points(difference: float | None) -> str:
    """A difference between scores, in percentage points."""
    return NONE if difference is None else f"{difference * 100:+.1f}"


def figure(value: float | None) -> str:
    if value is None:
        return NONE
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def aligned(value: float | None, beside: float | None = None, sign: str = "") -> str:
    """To four figures; or, to line up in a column, to as many places as `beside` would get."""
    if value is None:
        return NONE
    size = abs(beside or value) or 1
    if not 1e-5 <= size < 1e12:
        return f"{value:{sign}.3g}"
    return f"{value:{sign}z,.{max(3 - math.floor(math.log10(size)), 0)}f}"


class Scale(NamedTuple):
    """Scores as percentages and points, or, if they have no bounds, as plain numbers."""

    bounded: bool = True

    def score(self, value: float | None) -> str:
        return percent(value) if self.bounded else figure(value)

    def span(self, low: float | None, high: float | None) -> str:
        return (
            span(low, high) if self.bounded or low is None else f"{figure(low)} to {figure(high)}"
        )

    def change(self, gap: float | None) -> str:
        return (
            points(gap)
            if self.bounded or gap is None
            else f"{'+' if gap >= 0 else ''}{figure(gap)}"
        )

    def size(self, gap: float) -> str:
        return self.change(gap).removeprefix("+") + self.unit

    @property
    def unit(self) -> str:
        return " points" if self.bounded else ""


def dollars(usd: float | None, at_least: bool = False) -> str:
    if usd is None:
        return NONE
    places = 2 if usd == 0 else min(max(2, 2 - math.floor(math.log10(usd))), 6)
    return f"{'≥' if at_least else ''}${usd:,.{places}f}"


def duration(ms: float | None) -> str:
    if ms is None:
        return NONE
    for limit, unit, size in ((0.9995, "µs", 0.001), (999.5, "ms", 1), (99_950, "s", 1000)):
        if ms < limit:
            return f"{ms / size:.3g} {unit}" if ms >= size else "<1 µs"
    return f"{ms / 60_000:,.1f} min"


def amount(count: float | None) -> str:
    if count is None:
        return NONE
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= max(size, 100_000):
            return f"{count / size:.1f}{suffix}"
    return f"{count:,.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str], most: int = 8) -> str:
    every = list(dict.fromkeys(names))
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def roughly(count: float) -> int:
    """Rounded up to two significant figures, for estimates."""
    step = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return int(math.ceil(count / step) * step)
