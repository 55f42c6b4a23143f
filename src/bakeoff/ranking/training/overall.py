"""Algorithms across environments, on normalised scores."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from bakeoff.ranking.training.groups import by_seed
from bakeoff.ranking.training.verdicts import common_moment, judged
from bakeoff.readers.training.reading import Reading
from bakeoff.records.splitting import split
from bakeoff.records.standings import Verdict
from bakeoff.records.training import LeaderboardOptions, Overall, TrainingGroup, TrainingRun
from bakeoff.stats.levels import ALPHA
from bakeoff.stats.seeds import Estimate

_FEW_SEEDS = 5


def across_environments(
    groups: Sequence[TrainingGroup], scale: float, reading: Reading, options: LeaderboardOptions
) -> tuple[list[Overall], Verdict | None]:
    """The rows, best IQM first, and the verdict on IQM; nothing if no algorithm spans two."""
    runs = [
        r for g in groups for r in g.members if r.algo and r.env and r.latest_normalized is not None
    ]
    played = sorted({group.env for group in groups if group.env and group.algo})
    if not runs and len(played) > 1:
        for env in played:
            reading.remark("Comparing across environments needs --reference scores for", env)
    runs = [run for run in runs if run.return_kind == "evaluation"] or runs
    algos, envs = _complete_block(runs, reading)
    if not envs:
        return [], None
    scores: dict[str, list[list[float]]] = {algo: [] for algo in algos}
    by_env, doubt = split((run for run in runs if run.algo in scores), lambda run: run.env), None
    for env in envs:
        moment = common_moment(by_env[env], "normalized", options.step_size)
        doubt = doubt or (moment.doubt and f"in {env}, {moment.doubt}")
        for algo, own in split(by_env[env], lambda run: str(run.algo)).items():
            scores[algo].append([fmean(seed) for seed in by_seed(own, moment.value)])
    rows = {algo: _row(algo, scores, scale, options) for algo in algos}
    for row, _ in rows.values():
        if 1 < row.seeds_min < _FEW_SEEDS:
            reading.remark(f"With under {_FEW_SEEDS} seeds, overall intervals run narrow", row.algo)
    estimates = {algo: estimate for algo, (_, estimate) in rows.items()}
    labels = {algo: algo for algo in algos}
    verdict = judged(estimates, labels, "in IQM", 1, doubt, len(reading.unreadable))
    return sorted((row for row, _ in rows.values()), key=lambda row: -row.iqm), verdict


def _complete_block(runs: list[TrainingRun], reading: Reading) -> tuple[list[str], list[str]]:
    """The largest set of algorithms and environments in which each was run on each."""
    played = {
        algo: frozenset(str(run.env) for run in own)
        for algo, own in sorted(split(runs, lambda run: str(run.algo)).items())
    }
    offers = {a & b for a in set(played.values()) for b in set(played.values())}
    offers.add(frozenset.intersection(*played.values()) if played else frozenset())
    blocks = [
        ([a for a in played if envs <= played[a]], sorted(envs)) for envs in offers if len(envs) > 1
    ]
    if not blocks:
        return [], []
    algos, envs = max(blocks, key=lambda b: (len(b[0]) > 1, len(b[0]) * len(b[1]), len(b[0]), b))
    for name in sorted(played.keys() - {*algos}) + sorted(
        frozenset().union(*played.values()) - {*envs}
    ):
        reading.remark("Left out of overall, which needs each algorithm in each environment", name)
    return algos, envs


def _row(
    algo: str, scores: dict[str, list[list[float]]], scale: float, options: LeaderboardOptions
) -> tuple[Overall, Estimate]:
    import numpy as np

    from bakeoff.stats.aggregates import (
        AGGREGATES,
        aggregates,
        bootstrap,
        probability_of_improvement,
    )

    own = scores[algo]
    seeds, points = min(map(len, own)), aggregates(own, scale).tolist()
    lows = highs = [None] * len(points)
    error = 0.0
    if seeds > 1:
        # Each algorithm has its own stream, so adding one changes no other's interval.
        stream = int.from_bytes(f"{options.seed} {algo}".encode(errors="replace"))
        samples = bootstrap(own, options.resamples, stream, scale)
        lows, highs = np.quantile(samples, [ALPHA / 2, 1 - ALPHA / 2], axis=1).tolist()
        # The bootstrap understates the spread of few seeds, so the verdict widens it as t does.
        error = float(samples[0].std()) * math.sqrt(seeds / (seeds - 1))
    figures: dict[str, Any] = {
        name + end: value
        for end, values in (("", points), ("_low", lows), ("_high", highs))
        for name, value in zip(AGGREGATES, values, strict=True)
    }
    chances = {b: probability_of_improvement(own, scores[b]) for b in scores if b != algo}
    row = Overall(algo, len(own), seeds, probability_of_improvement=chances, **figures)
    return row, Estimate(row.iqm, error, seeds - 1)
