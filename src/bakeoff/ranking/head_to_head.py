"""Every variant against every other, as `compare` would judge each pair."""

from typing import NamedTuple

from bakeoff.ranking.grid import Grid
from bakeoff.stats.intervals import Method, known


class Duel(NamedTuple):
    """One variant minus another. `lead` is 1 if it wins, -1 if it loses, and else 0."""

    difference: float | None
    low: float | None
    high: float | None
    lead: int


def duels(grid: Grid, method: Method) -> list[list[Duel]]:
    """At [i][j], row i against row j. A win holds however the unmeasured cells turn out."""
    scores = grid.scores
    gaps = method.gaps(scores, scores)
    mean, (low, high) = gaps.mean, gaps.interval()
    if grid.is_plain:
        wins = low > 0
    elif method.bounded:
        wins = method.gaps(grid.worst, grid.best).interval()[0] > 0
    else:
        is_whole = (grid.planned == grid.measured).all(1)
        wins = (low > 0) & is_whole & is_whole[:, None]
    return [
        [
            Duel(known(mean[i, j]), known(low[i, j]), known(high[i, j]), int(won) - int(wins[j, i]))
            for j, won in enumerate(row)
        ]
        for i, row in enumerate(wins.tolist())
    ]
