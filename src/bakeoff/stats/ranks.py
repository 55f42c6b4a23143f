"""Which variant is best, and which ranks each could hold, whatever the unmeasured cells hide."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bakeoff.stats.intervals import Floats, Method, Sample, Unpaired
from bakeoff.stats.levels import ALPHA


class Contest(NamedTuple):
    """`winner` is the row that wins however the unmeasured cells turn out; `open` says that no
    row does, but that one still could."""

    winner: int | None
    open: bool
    rank_low: list[int]
    rank_high: list[int]


def contest(worst: Floats, best: Floats, method: Method | None = None) -> Contest:
    """Judge variants x cases scores, given with unmeasured cells at 0 and at 1.

    A winner's ordinary 95% paired interval lies above 0 against every rival, which needs no
    correction for their number (Hung & Fithian, rank verification). Rank intervals hold for all
    variants at once (Mogstad, Romano, Shaikh & Wilhelm).
    """
    k = len(worst)
    if k < 2:
        return Contest(None, False, [1] * k, [1] * k)
    gaps = (method or Method()).gaps
    sure = gaps(worst, best)
    winner = _beats_all(sure)
    z = NormalDist().inv_cdf(1 - ALPHA / (k * (k - 1)))
    beats = sure.interval(z)[0] > 0
    if winner is not None:
        beats[winner] = True
    np.fill_diagonal(beats, False)
    is_open = (
        winner is None
        and worst is not best
        and not np.array_equal(worst, best, equal_nan=True)
        and _beats_all(gaps(best, worst)) is not None
    )
    return Contest(winner, is_open, (1 + beats.sum(0)).tolist(), (k - beats.sum(1)).tolist())


def _beats_all(pairs: Sample | Unpaired) -> int | None:
    ahead = pairs.interval()[0] > 0
    np.fill_diagonal(ahead, True)
    winners = np.flatnonzero(ahead.all(1))
    return int(winners[0]) if len(winners) else None
