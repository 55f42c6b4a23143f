"""A race: which variants need more cases before one is certainly within epsilon of the best.

A wrong answer needs one of the K - 1 bets against the true best to reach (K - 1) / alpha. Lowering
that bar voids the guarantee; which variants run when does not touch it. A stored race is judged by
replaying it, so these rules are part of the store's format.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from bakeoff.stats.betting import Wealth, bet
from bakeoff.stats.intervals import Floats
from bakeoff.stats.levels import ALPHA

_STALLED_AFTER = 10
_TIE = 1e-9


class Race:
    """Fill `worst` and `best` (variants x cases, in shuffled order, with unmeasured cells at 0 and
    at 1) for each variant in `wanted` up to the case that it says; then call `advance`. `spans`
    has the same cells, as the (start, stop) of some cases with the variants that are to run them.

    A variant is `out` from the case at which the leader cleared it, and may come back under a new
    leader. One that was `stalled` had ten cases in a row unmeasured, and prevents a winner.
    """

    def __init__(self, worst: Floats, best: Floats, epsilon: float) -> None:
        self._worst, self._best = worst, best
        self._count, self.cases = worst.shape
        self._margins = np.array([epsilon, 0])
        self._bar = (self._count - 1) / ALPHA
        self._pairs: dict[int, tuple[Wealth, list[int]]] = {}
        self._least, self._most = np.zeros(self._count), np.full(self._count, float(self.cases))
        self._alive = list(range(self._count))
        self.taken = [0] * self._count
        self.stalled: set[int] = set()
        self.leader = 0
        self.open = self._alive[1:]
        self._want(self._alive)

    @property
    def winner(self) -> int | None:
        return None if self.wanted or self.open else self.leader

    @property
    def out(self) -> list[int]:
        return [v for v in range(self._count) if v != self.leader and v not in self.open]

    def a_step_on(self, places: dict[int, int]) -> dict[int, int]:
        """Small steps waste few cells. They grow with the race, so that deciding stays cheap."""
        least = max(2, min(self.cases // 100, 10))
        stops = {
            at: min(at + min(max(least, at // 50), 100), self.cases) for at in {*places.values()}
        }
        return {variant: stops[at] for variant, at in places.items()}

    def advance(self) -> None:
        for (start, stop), rows in self.spans:
            at = np.array(rows)
            worst, best = self._worst[at, start:stop].sum(1), self._best[at, start:stop].sum(1)
            self._least[at] += worst
            self._most[at] += best - (stop - start)
            for variant in at[best != worst].tolist():
                recent = (variant, slice(max(stop - _STALLED_AFTER, 0), stop))
                lost = (self._best[recent] - self._worst[recent]).sum()
                if lost > _STALLED_AFTER - _TIE:  # six sixths fall short of one
                    self.stalled.add(variant)
            for variant in rows:
                self.taken[variant] = stop
        # A new leader must clear everyone again, so a slight lead does not unseat the old one.
        # But the race never ends on a leader who is behind.
        self._lead(self._margins[0] * math.sqrt(self.taken[self.leader] * self.cases) / 2)
        self._judge()
        if not self.open:
            self._lead(0)
            self._judge()
        rivals = [v for v in self.open if v not in self.stalled]
        lagging = [v for v in rivals if self.taken[v] < self.taken[self.leader]]
        self._want(lagging or ([self.leader, *rivals] if rivals else []))

    def holds_on_new_cases(self) -> bool:
        """Whether the leader is also ahead of every rival in the population behind the cases."""
        rivals = (v for v in range(self._count) if v != self.leader)
        shared = ((v, 0, min(self.taken[v], self.taken[self.leader])) for v in rivals)
        for (_, stop), rows in sorted(_grouped(shared), reverse=True):
            gaps = self._worst[self.leader, :stop] - self._best[rows, :stop]
            wealth = bet(Wealth.fresh(1, len(rows)), gaps, 0, np.zeros(1), None)
            if (wealth.peak < self._bar).any():
                return False
        return True

    def _lead(self, head_start: float) -> None:
        able = [v for v in self._alive if v not in self.stalled] or self._alive
        least = self._least.tolist()
        least[self.leader] += float(head_start)
        furthest = max(map(self.taken.__getitem__, able))
        able = [v for v in able if self.taken[v] == furthest]
        nearly = max(map(least.__getitem__, able)) - 2 * _TIE  # since rounding is slow
        able = [v for v in able if least[v] >= nearly]
        self.leader = max(able, key=lambda v: (round(least[v], 9), v == self.leader))

    def _judge(self) -> None:
        """Only the leader's pairs are followed. A new leader's catch up from where they were."""
        leader, taken = self.leader, self.taken
        if leader not in self._pairs:
            self._pairs[leader] = Wealth.fresh(2, self._count), [0] * self._count
        wealth, seen = self._pairs[leader]
        rivals = [v for v in self._alive if v != leader]
        for (start, stop), rows in _grouped(
            (v, seen[v], min(taken[v], taken[leader])) for v in rivals
        ):
            gaps = self._worst[leader, start:stop] - self._best[rows, start:stop]
            at = np.array(rows)
            after = bet(
                Wealth(*(part[..., at] for part in wealth)), gaps, start, self._margins, self.cases
            )
            for part, values in zip(wealth, after, strict=True):
                part[..., at] = values
            for variant in rows:
                seen[variant] = stop
        # The lead that is left if every case not yet counted goes the rival's way.
        floor = self._least[leader] - self._most
        is_beaten = (wealth.peak[1] >= self._bar) | (floor > _TIE)
        is_cleared = (wealth.peak[0] >= self._bar) | (floor > -self._margins[0] * self.cases - _TIE)
        beaten, cleared = is_beaten.tolist(), is_cleared.tolist()
        self._alive = [v for v in self._alive if v == leader or not beaten[v]]
        self.open = [v for v in self._alive if v != leader and not cleared[v]]

    def _want(self, variants: list[int]) -> None:
        taken = self.taken
        self.wanted = self.a_step_on({v: taken[v] for v in variants if taken[v] < self.cases})
        self.spans = _grouped((v, taken[v], stop) for v, stop in self.wanted.items())


def _grouped(spans: Iterable[tuple[int, int, int]]) -> list[tuple[tuple[int, int], list[int]]]:
    """Variants with the same (start, stop), so that each group is one array operation."""
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for variant, start, stop in spans:
        if stop > start:
            groups[start, stop].append(variant)
    return list(groups.items())
