"""What a scorer returns."""

from typing import Any

import msgspec

PASS_SCORE = 0.999


class Score(msgspec.Struct, frozen=True):
    """A score in [0, 1], with named dimensions (each in [0, 1]) and notes.

    Without a `value`, the score is the mean of the dimensions.
    """

    value: float | None = None
    dimensions: dict[str, float] | None = None
    notes: str | None = None


def checked(result: Any) -> tuple[float, dict[str, float] | None, str | None]:
    """A scorer's result as (value, dimensions, notes). Nothing is clamped: bad values raise."""
    if not isinstance(result, Score):
        return _unit(result, "the score"), None, None
    dimensions = {
        str(name): _unit(value, f"dimension {name!r}")
        for name, value in (result.dimensions or {}).items()
    }
    notes = None if result.notes is None else str(result.notes)
    if result.value is None and dimensions:
        return sum(dimensions.values()) / len(dimensions), dimensions, notes
    return _unit(result.value, "the score"), dimensions or None, notes


def _unit(value: Any, what: str) -> float:
    if not hasattr(value, "__float__") or not 0 <= float(value) <= 1:
        raise ValueError(f"{what} is {value!r:.80}; it must be a bool or a number from 0 to 1")
    return float(value)
