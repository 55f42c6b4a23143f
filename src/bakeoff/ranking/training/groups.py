"""Runs into groups, and each group's figures."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median, quantiles
from typing import Any

from bakeoff.records.splitting import split
from bakeoff.records.training import (
    MEASURES,
    Band,
    Measure,
    ReportOptions,
    TrainingGroup,
    TrainingRun,
)
from bakeoff.stats.curves import shared_steps, value_at
from bakeoff.stats.seeds import over_seeds


def by_seed(
    runs: Iterable[TrainingRun], value: Callable[[TrainingRun], float | None]
) -> list[list[float]]:
    """The values that the runs have, with those of one seed together."""
    seeds: dict[object, list[float]] = {}
    for run in runs:
        if (found := value(run)) is not None:
            seeds.setdefault(run.seed, []).append(found)
    return list(seeds.values())


def grouped(runs: Sequence[TrainingRun], options: ReportOptions) -> list[TrainingGroup]:
    def key(run: TrainingRun) -> tuple[str | None, ...]:
        # With no seed, nothing says that two runs are the same method.
        alone = run.run_id if run.seed is None else None
        if options.group_by == "preset" and run.preset:
            return run.preset, run.env, run.protocol, run.suite, run.return_kind, alone
        name = run.algo or run.preset or run.name or run.run_id
        label = f"{name}::{run.env}" if run.env and name != run.run_id else name
        return label, run.env, None, None, run.return_kind, alone

    parts = split(runs, key)
    labels = _labels(list(parts))
    groups = [_group(labels[k], members, options.lower_is_better) for k, members in parts.items()]
    return sorted(groups, key=lambda group: (group.env or "", group.return_kind, group.group))


def _labels(keys: list[tuple[str | None, ...]]) -> dict[tuple[str | None, ...], str]:
    """Each key's first part, with whichever others it takes to tell it from its namesakes."""
    labels = {}
    for name, namesakes in split(keys, lambda key: key[0]).items():
        columns = [Counter(column) for column in zip(*namesakes, strict=True)]
        for key in namesakes:
            extras = [
                part for part, seen in zip(key, columns, strict=True) if part and len(seen) > 1
            ]
            is_enough = len(namesakes) == 1 or not key[-1]
            label = f"{name} ({', '.join(extras)})" if extras else str(name)
            labels[key] = label if is_enough else str(key[-1])
    return labels


def _group(label: str, runs: list[TrainingRun], lower_is_better: bool) -> TrainingGroup:
    seeds = {run.seed for run in runs if run.is_measured}
    figures: dict[str, Any] = {}
    for name in ("algo", "env", "preset", "suite", "protocol", "source"):
        values = {getattr(run, name) for run in runs}
        figures[name] = values.pop() if len(values) == 1 else "multiple"
    for measure in MEASURES:
        figures |= _figures(runs, measure, lower_is_better and measure == "return")
    for run in runs:
        run.group = label
    return TrainingGroup(
        group=label,
        return_kind=runs[0].return_kind,
        runs=len(runs),
        seed_count=len(seeds),
        seeds=sorted((s for s in seeds if s is not None), key=lambda s: (isinstance(s, str), s)),
        members=runs,
        **figures | _mean_curve([run for run in runs if run.is_measured], lower_is_better),
    )


def _figures(runs: list[TrainingRun], measure: Measure, lower_is_better: bool) -> dict[str, Any]:
    seeds = by_seed(runs, lambda run: run.latest(measure))
    latest = _summary(seeds) if seeds else {}
    figures: dict[str, Any] = {f"latest_{measure}_{name}": v for name, v in latest.items()}
    if peaks := [peak for run in runs if (peak := run.best(measure)) is not None]:
        best = min(peaks) if lower_is_better else max(peaks)
        figures[f"best_{measure}_max"], figures[f"best_{measure}_mean"] = best, fmean(peaks)
        if (mean := latest.get("mean")) is not None:
            figures[f"best_minus_latest_{measure}_gap"] = best - mean
            figures[f"best_over_latest_{measure}_ratio"] = best / mean if mean else None
    return figures


def _summary(seeds: list[list[float]]) -> dict[str, float]:
    values, estimate = sorted(value for seed in seeds for value in seed), over_seeds(seeds)
    mean = estimate.mean
    found = {"mean": mean, "median": median(values), "min": values[0], "max": values[-1]}
    if len(values) > 1:
        first, _, third = quantiles(values, method="inclusive")
        found |= {"std": _deviation(values, mean, len(values) - 1), "iqr": third - first}
    if estimate.freedom:
        margin = estimate.margin
        found |= {"stderr": estimate.error, "ci95": margin}
        found |= {"low": mean - margin, "high": mean + margin}
    return found


def _mean_curve(runs: list[TrainingRun], lower_is_better: bool) -> dict[str, Any]:
    curves = [run.curve for run in runs if run.curve]
    if not curves or len(curves) < len(runs):
        return {}
    if not (steps := shared_steps([curve.steps for curve in curves])):
        return {}
    seeds = split(zip(runs, curves, strict=True), lambda pair: pair[0].seed).values()

    def at(step: int) -> list[list[float]]:
        return [[value_at(c.steps, c.values, step) for _, c in seed] for seed in seeds]

    estimates = [over_seeds(at(step)) for step in steps]
    means = [each.mean for each in estimates]
    low = [each.mean - each.margin for each in estimates] if len(seeds) > 1 else None
    high = [each.mean + each.margin for each in estimates] if len(seeds) > 1 else None
    peak = min(means) if lower_is_better else max(means)
    step = steps[means.index(peak)]
    values = [value for seed in at(step) for value in seed]
    return {
        "curve": Band(steps, means, low, high),
        "mean_curve_peak": peak,
        "mean_curve_peak_step": step,
        # Papers that report this peak divide by n.
        "mean_curve_peak_std": _deviation(values, peak, len(values)) if low else None,
    }


def _deviation(values: list[float], mean: float, divisor: int) -> float:
    return math.dist(values, [mean] * len(values)) / math.sqrt(divisor)
