"""Inspect's score values and epoch reducers, as numbers."""

import re
from collections import Counter
from collections.abc import Mapping
from math import comb
from statistics import median
from typing import Any

from bakeoff.readers.results.parts import Reducer, finite

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_PLAIN: dict[str, Reducer] = {
    "max": max,
    "median": median,
    "mode": lambda scores: Counter(scores).most_common(1)[0][0],
}


def numbers_in(values: Mapping[str, Any]) -> dict[str, float | None]:
    """By scorer; and for each key of a dictionary of scores, by `scorer.key`."""
    numbers: dict[str, float | None] = {}
    for scorer, value in values.items():
        if isinstance(value, dict):
            numbers |= {f"{scorer}.{key}": _number(each) for key, each in value.items()}
        else:
            numbers[scorer] = _number(value)
    return numbers


def _number(value: Any) -> float | None:
    if not isinstance(value, str):
        return finite(value)
    if (known := _LETTERS.get(value, _WORDS.get(value.lower()))) is not None:
        return known
    try:
        return finite(float(value))
    except ValueError:
        return None


def reducer_named(name: str) -> Reducer | None:
    """None for the mean, which reps get anyway, and for a reducer that the task brought."""
    match = re.fullmatch(r"(at_least|pass_at|pass_k)_(\d{1,6})", name)
    if not match:
        return _PLAIN.get(name)
    kind, k = match[1], int(match[2])

    def reduce(scores: list[float]) -> float | None:
        n, right = len(scores), sum(score >= 1 for score in scores)
        if kind == "at_least":
            return float(right >= k)
        if n < k:
            return None
        if kind == "pass_k":
            return comb(right, k) / comb(n, k)
        return 1 - comb(n - right, k) / comb(n, k)

    return reduce
