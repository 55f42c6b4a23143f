"""A test of challenger against control that may be checked after every observation.

It is a betting e-process on a propensity-centred score (Waudby-Smith, Wu, Ramdas, Karampatziakis &
Mineiro), so it also stays valid when the split changes or both arms drift.
"""

import math

import msgspec

# The chance of dropping a challenger that is better by the threshold.
BETA = 0.10
# Each side holds two bets, sized for half the threshold and for all of it. Without the smaller,
# some experiments never end.
_BETS = (0.5, 1.0)
_STAKES = (math.log(0.1), math.log(0.9))
_LARGEST_LOG = 700


def _total(logs: list[float]) -> float:
    small, large = logs
    return math.exp(min(small, _LARGEST_LOG)) + math.exp(min(large, _LARGEST_LOG))


class Evidence(msgspec.Struct):
    """The state of one test. `up` and `down` are the logarithms of the bets' wealth."""

    n: int = 0
    total: float = 0
    squares: float = 0
    score: float = 0
    weight: float = 0
    up: list[float] = msgspec.field(default_factory=lambda: list(_STAKES))
    down: list[float] = msgspec.field(default_factory=lambda: list(_STAKES))
    peak: float = 1

    def observe(self, is_challenger: bool, chance: float, value: float, threshold: float) -> None:
        """`chance` is the probability that the challenger had when this unit was assigned."""
        mean, variance = self._moments()
        weight = chance * (1 - chance)
        score = (is_challenger - chance) * (value - mean)
        worst_loss = max((1 - chance) * mean, chance * (1 - mean), 1e-9)
        worst_gain = max((1 - chance) * (1 - mean), chance * mean)
        bar = weight * threshold
        for which, size in enumerate(_BETS):
            bet = size * threshold / variance
            self.up[which] += math.log1p(min(bet, 0.75 / worst_loss) * score)
            self.down[which] += math.log1p(
                min(bet, 0.75 / max(worst_gain - bar, 1e-9)) * (bar - score)
            )
        self.n += 1
        self.total += value
        self.squares += value * value
        self.score += score
        self.weight += weight
        self.peak = max(self.peak, self.better)

    @property
    def better(self) -> float:
        """The evidence that the challenger is better."""
        return _total(self.up)

    @property
    def not_enough(self) -> float:
        """The evidence that it is not better by the threshold."""
        return _total(self.down)

    @property
    def lift(self) -> float | None:
        return self.score / self.weight if self.weight else None

    def observations_needed(self, chance: float, threshold: float, alpha: float) -> float:
        """Roughly how many more until either side has its evidence, if the lift holds."""
        variance = self._moments()[1]
        information = chance * (1 - chance) / variance
        # A few observations say little of the lift, so it starts from the threshold.
        prior = variance / threshold**2
        lift = (self.score + prior * threshold) / (self.weight + prior)
        waits = []
        for logs, gap, level in ((self.up, lift, alpha), (self.down, threshold - lift, BETA)):
            for wealth, size in zip(logs, _BETS, strict=True):
                bet = size * threshold
                if (growth := information * (bet * gap - bet**2 / 2)) > 0:
                    wait = (-math.log(level) - wealth) / growth
                    if logs is self.up and lift < threshold - 1e-9:
                        # Proof is not enough: the estimate itself has to reach the threshold.
                        wait = max(wait, 1 / (information * bet**2))
                    waits.append(wait)
        return max(min(waits), 1)

    def _moments(self) -> tuple[float, float]:
        mean = (self.total + 0.5) / (self.n + 1)
        return mean, max((self.squares + 0.5) / (self.n + 1) - mean**2, 1e-4)


class Balance(msgspec.Struct):
    """How far some units fell to the challenger more often than their probabilities say."""

    excess: float = 0
    variance: float = 0

    def add(self, is_challenger: bool, chance: float) -> None:
        self.excess += is_challenger - chance
        self.variance += chance * (1 - chance)

    def is_lopsided(self, overall: "Balance") -> bool:
        """Beyond chance at the 1% level, by Bernstein's bound, and enough to move a rate among
        the `overall` units by a point."""
        size = abs(self.excess)
        is_unlikely = size**2 > 2 * (self.variance + size / 3) * math.log(2 / 0.01)
        return is_unlikely and size > 0.01 * overall.variance
