"""Agreement between two graders, beyond what chance would give."""

from collections.abc import Sequence


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's kappa. It has no value where both graders always say the same one thing."""
    if len(set(pairs)) < 2 and all(a == b for a, b in pairs):
        return None
    first, second = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    by_chance = first * second + (1 - first) * (1 - second)
    return (sum(a == b for a, b in pairs) / len(pairs) - by_chance) / (1 - by_chance)
