"""Thompson sampling: each variant is chosen as often as it is likely to be the best."""

from collections.abc import Sequence

import numpy as np

_DRAWS = 200


def thompson(records: Sequence[tuple[float, int]], seed: int) -> list[float]:
    """For each (total score, outcomes), the share of posterior draws in which it comes first.

    Choosing by these shares is Thompson sampling, with a probability that is known exactly.
    """
    totals, counts = np.array(records, dtype=np.float64).T
    draws = np.random.default_rng(seed).beta(
        1 + totals, 1 + np.maximum(counts - totals, 0), (_DRAWS, len(records))
    )
    shares: list[float] = (np.bincount(draws.argmax(1), minlength=len(records)) / _DRAWS).tolist()
    return shares
