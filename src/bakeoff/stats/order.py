"""Orderings that need no distribution: shared ranks, percentiles and the cost frontier."""

from collections.abc import Sequence


def shared_ranks(ordered: Sequence[object]) -> list[int]:
    """Ranks of values that are already in order. Equal values share one: 1, 2, 2, 4."""
    ranks: list[int] = []
    for place, value in enumerate(ordered):
        ranks.append(ranks[-1] if place and value == ordered[place - 1] else place + 1)
    return ranks


def percentile_index(count: int, share: float) -> int:
    """The place, among `count` sorted values, of the first with `share` of them at or below it."""
    return max(-(-count * round(share * 100) // 100) - 1, 0)


def frontier(points: Sequence[tuple[float, float]]) -> list[bool]:
    """For each (cost, score): whether no other point is as cheap and as good, and better in one."""
    return [
        not any(c <= cost and s >= score and (c, s) != (cost, score) for c, s in points)
        for cost, score in points
    ]
