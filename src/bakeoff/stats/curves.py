"""Lining up learning curves that were logged at different steps."""

from bisect import bisect_right
from collections.abc import Sequence


def shared_steps(curves: Sequence[Sequence[int]]) -> list[int]:
    """Steps that every curve reached: those that all logged, or else the sparsest one's."""
    start, end = max(steps[0] for steps in curves), min(steps[-1] for steps in curves)
    if start > end:
        return []
    sparsest = min(([s for s in steps if start <= s <= end] for steps in curves), key=len)
    logged = sorted(set(sparsest).intersection(*curves))
    # Curves on different grids meet only by accident, perhaps at step 0 alone.
    is_one_grid = bool(logged) and logged[-1] - start >= 0.9 * (sparsest[-1] - start)
    return logged if is_one_grid and 2 * len(logged) >= len(sparsest) else sparsest or [end]


def value_at(steps: Sequence[int], values: Sequence[float], step: int) -> float:
    """The last value logged by that step. Interpolating would borrow from later training."""
    return values[bisect_right(steps, step) - 1]
