"""Scores over many environments, with a stratified bootstrap over seeds.

The measures are those of Agarwal et al., "Deep RL at the Edge of the Statistical Precipice". Every
environment weighs the same, however many seeds it has.
"""

from collections.abc import Sequence

import numpy as np

from bakeoff.stats.intervals import Floats

AGGREGATES = ("iqm", "mean", "median", "optimality_gap")

_CELLS_AT_ONCE = 2**22
_ROWS_AT_ONCE = 16
_MOST_DEALS = 8


def aggregates(envs: Sequence[Sequence[float]], goal: float = 1) -> Floats:
    """The `AGGREGATES` of each environment's scores. The gap is the mean shortfall from `goal`."""
    scores = [np.asarray(each, np.float64) for each in envs]
    shares = [np.full((len(each), 1), 1 / len(each)) for each in scores]
    return _weighted(scores, shares, goal)[:, 0]


def bootstrap(
    envs: Sequence[Sequence[float]], resamples: int, seed: int = 0, goal: float = 1
) -> Floats:
    """For each of the `AGGREGATES`, its value in every resample of the seeds.

    Drawing is most of the work, so environments with equally many seeds share a table of draws.
    Each starts one column further on, which keeps them independent within any one resample, and
    has its seeds shuffled, so that neighbouring resamples are not alike.
    """
    rng = np.random.default_rng(seed)
    scores = [rng.permutation(np.sort(np.asarray(each, np.float64))) for each in envs]
    sizes = sorted({len(each) for each in scores})
    batch = max(_CELLS_AT_ONCE // (sum(sizes) + len(scores)), 100)
    batch, batches = min(batch, resamples), []
    # One block for all the tables, which the allocator then reuses: fresh pages cost more than
    # the drawing does.
    block = np.empty((sum(sizes), batch + len(scores) + _MOST_DEALS))
    tables = dict(zip(sizes, np.split(block, np.cumsum(sizes[:-1], dtype=int)), strict=True))
    for done in range(0, resamples, batch):
        count = min(batch, resamples - done)
        for table in tables.values():
            _fill(table, rng, count, len(scores))
        shares = [tables[len(each)][:, at : at + count] for at, each in enumerate(scores)]
        batches.append(_weighted(scores, shares, goal))
    return np.hstack(batches)


def probability_of_improvement(a: Sequence[Sequence[float]], b: Sequence[Sequence[float]]) -> float:
    """The chance that a seed of A beats a seed of B in a random environment. Ties count half."""
    chances = []
    for ours, theirs in zip(a, map(np.sort, b), strict=True):
        beaten = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
        chances.append(beaten.mean() / (2 * len(theirs)))
    return float(np.mean(chances))


def _fill(table: Floats, rng: np.random.Generator, resamples: int, envs: int) -> None:
    """With shares for at least `resamples + envs` columns, any `envs` in a row being independent.

    Among many seeds, dealing the same shares out in a new order is as good as a new draw.
    """
    seeds = len(table)
    deals = max(min(seeds // 16, resamples // envs, _MOST_DEALS), 1)
    width = (resamples + envs) // deals + 1
    drawn = _shares(rng, seeds, width)
    for start in range(0, deals * width, width):
        table[rng.permutation(seeds), start : start + width] = drawn


def _shares(rng: np.random.Generator, seeds: int, resamples: int) -> Floats:
    """At [seed, resample], the share of that resample's draws that fell on the seed."""
    shares = np.empty((seeds, resamples))
    # A few resamples at a time, so that the counting stays in the processor's cache.
    width = max(2**15 // seeds, 1)
    for start in range(0, resamples, width):
        part = shares[:, start : start + width]
        cells = rng.integers(seeds, size=part.shape, dtype=np.uint32)
        cells *= part.shape[1]
        cells += np.arange(part.shape[1], dtype=np.uint32)
        counts = np.bincount(cells.ravel(), minlength=part.size)
        np.multiply(counts.reshape(part.shape), 1 / seeds, out=part)
    return shares


def _weighted(scores: list[Floats], shares: list[Floats], goal: float) -> Floats:
    # Not `@`: waking BLAS's threads for products this small doubles the time.
    sums = [
        np.einsum("ki,ij->kj", np.stack([each, np.maximum(goal - each, 0)]), table)
        for each, table in zip(scores, shares, strict=True)
    ]
    means, gaps = np.stack(sums, axis=1)
    return np.stack([_iqm(scores, shares), means.mean(0), np.median(means, 0), gaps.mean(0)])


def _iqm(scores: list[Floats], shares: list[Floats]) -> Floats:
    """The mean without a quarter of the weight, in whole runs, at each end.

    Summation by parts gives it from the weight at or below each score, so no resample is sorted.
    """
    pooled = np.concatenate(scores)
    rows = [row for table in shares for row in table]
    low = len(scores) * (len(pooled) // 4) / len(pooled)
    high = len(scores) - low
    order = np.argsort(pooled, kind="stable")
    ranked = pooled[order]
    below, total = np.zeros((2, len(rows[0])))
    block = np.empty((_ROWS_AT_ONCE, len(below)))
    for start in range(0, len(order) - 1, _ROWS_AT_ONCE):
        rises = np.diff(ranked[start : start + _ROWS_AT_ONCE + 1])
        part = block[: len(rises)]
        for place, out in zip(order[start : start + len(rises)].tolist(), part, strict=True):
            below = np.add(below, rows[place], out)
        below = below.copy()
        if below.max() <= low:
            continue
        if part[0].min() >= high:
            total += (ranked[-1] - ranked[start]) * (high - low)
            break
        total += np.einsum("i,ij", rises, part.clip(low, high, out=part)) - rises.sum() * low
    return np.asarray(ranked[-1] - total / (high - low))
