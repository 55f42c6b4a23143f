"""Percentiles from counts in bins, each so narrow that its middle is within 2% of its values."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

from bakeoff.stats.order import percentile_index

_WIDTH = math.log(1.04)
_ZERO = -1000


def bin_of(value: float) -> int:
    return max(round(math.log(value) / _WIDTH), _ZERO) if value > 0 else _ZERO


def percentiles(counts: Mapping[int, int], *shares: float) -> list[float]:
    bins = sorted(counts)
    reached = list(accumulate(map(counts.__getitem__, bins)))
    found = (bins[bisect_right(reached, percentile_index(reached[-1], share))] for share in shares)
    return [0.0 if each == _ZERO else math.exp(each * _WIDTH) for each in found]
