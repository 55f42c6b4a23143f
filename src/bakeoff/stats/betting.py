"""Evidence that one variant is not behind another, from cases drawn without replacement.

Each pair bets on its differences, case by case (Waudby-Smith & Ramdas). If the claim is false, its
wealth reaches T with probability at most 1/T, however often it is looked at.
"""

from typing import NamedTuple

import numpy as np

from bakeoff.stats.intervals import Floats

# Each bet is sized for one lead, and risks at most a share of its wealth on a case. Late in a close
# race all of them are at that limit, where one lost case would ruin them together if it were high.
_BETS = np.array([0.025, 0.05, 0.1, 0.2, 0.4])[:, None, None, None]
_MOST_RISKED = np.array([0.5, 0.6, 0.7, 0.8, 0.9])[:, None, None, None]
# A product of this many factors, each at least 0.1, is still a float.
_STRIDE = 200


class Wealth(NamedTuple):
    """For some pairs: the sums of their differences and squares so far, the logarithm of each bet's
    wealth (bets x margins x pairs), and the highest mean wealth yet (margins x pairs)."""

    total: Floats
    squares: Floats
    logs: Floats
    peak: Floats

    @classmethod
    def fresh(cls, margins: int, pairs: int) -> "Wealth":
        shape = (margins, pairs)
        return cls(np.zeros(pairs), np.zeros(pairs), np.zeros((len(_BETS), *shape)), np.ones(shape))


def bet(wealth: Wealth, gaps: Floats, seen: int, margins: Floats, cases: int | None) -> Wealth:
    """Take in `gaps` (pairs x new cases), which follow `seen` earlier ones.

    The claim is that the mean gap exceeds minus the margin: over all `cases`, or with None, in the
    population that they come from.
    """
    for start in range(0, gaps.shape[1], _STRIDE):
        gap = gaps[:, start : start + _STRIDE]
        t = np.arange(seen + start, seen + start + gap.shape[1])
        totals = wealth.total[:, None] + gap.cumsum(1)
        squares = wealth.squares[:, None] + (gap * gap).cumsum(1)
        boldness = (t + 1) / (squares - gap * gap + 0.25)
        # The mean that the remaining cases would have if the claim were only just false.
        null = -margins[:, None, None]
        if cases is not None:
            null = (null * cases - (totals - gap)) / (cases - t)
            boldness *= cases / (cases - t)
        is_open = (null > -1 + 1e-9) & (null < 1)
        with np.errstate(all="ignore"):
            most = _MOST_RISKED * np.where(is_open, 1 / (1 + null), 0)
            growth = np.minimum(_BETS * boldness, most)
            growth *= gap - null  # in place, as these arrays are most of what deciding costs
            growth += 1
            growth.cumprod(-1, out=growth)
            means = np.einsum("bmp,bmpc->mpc", np.exp(wealth.logs) / len(_BETS), growth)
            logs = wealth.logs + np.log(growth[..., -1])
        wealth = Wealth(totals[:, -1], squares[:, -1], logs, np.fmax(wealth.peak, means.max(-1)))
    return wealth
