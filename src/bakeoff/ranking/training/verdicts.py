"""Whether the seeds support a winner, judged on latest values at a step that all runs reached."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from bakeoff.ranking.training.groups import by_seed
from bakeoff.ranking.training.ranks import direction
from bakeoff.readers.training.reading import Reading
from bakeoff.records.numbers import aligned, counted
from bakeoff.records.standings import Verdict
from bakeoff.records.training import (
    CUT_SHORT,
    Curve,
    EnvVerdict,
    Measure,
    TrainingGroup,
    TrainingRun,
)
from bakeoff.stats.curves import shared_steps, value_at
from bakeoff.stats.seeds import Estimate, difference, over_seeds

# Trainers overshoot their budget by part of a rollout, each by its own amount.
_SAME_STEP = 0.02
_UNCLEAR = (
    "no environment is recorded, and the paths may name several. "
    "Say what they name, as in --pattern '{algo}/{env}'"
)


class Moment(NamedTuple):
    """Where runs are compared. A `doubt` says why that is not a fair comparison."""

    step: int | None
    value: Callable[[TrainingRun], float | None]
    doubt: str | None = None


def common_moment(runs: Sequence[TrainingRun], measure: Measure, step_size: int | None) -> Moment:
    runs = [run for run in runs if run.latest(measure) is not None]
    latest = Moment(None, lambda run: run.latest(measure))
    curves = [curve.steps for run in runs if (curve := _curve(run, measure))]
    ends = [run.latest_step for run in runs if not _curve(run, measure)]
    known = [end for end in ends if end is not None]
    units = {_unit(run, step_size) for run in runs if run.latest_step is not None}
    if len(units) > 1:
        return latest._replace(doubt=f"some runs count {' and some '.join(sorted(units))}")
    if None in ends:
        if cut := sum(run.state in CUT_SHORT for run in runs):
            return latest._replace(doubt=f"{counted(cut, 'run')} did not finish")
        return latest._replace(doubt="only some runs record their steps" if units else None)
    # A run with no curve can be compared only at its end.
    spans = [[min(known)]] if known else []
    steps = shared_steps(curves + spans) if curves or spans else []
    if not steps or max(known, default=0) > steps[-1] * (1 + _SAME_STEP):
        return latest._replace(doubt="the runs have no step in common")

    def value(run: TrainingRun) -> float | None:
        curve = _curve(run, measure)
        return value_at(curve.steps, curve.values, steps[-1]) if curve else run.latest(measure)

    return Moment(steps[-1], value)


def env_verdict(groups: Sequence[TrainingGroup], reading: Reading) -> EnvVerdict:
    """The groups share an environment and a kind of return."""
    env, runs = groups[0].env, [run for group in groups for run in group.members]
    measured = [run for run in runs if run.is_measured]
    has_returns = all(run.latest_return is not None for run in measured)
    has_normalized = all(run.latest_normalized is not None for run in measured)
    measure: Measure = "normalized" if has_normalized and not has_returns else "return"
    moment = common_moment(runs, measure, reading.options.step_size)
    if env is None and reading.are_envs_unclear:
        moment = Moment(None, lambda run: run.latest(measure), _UNCLEAR)
    ends = {run.run_id: run.latest_step for run in measured if run.latest_step is not None}
    if moment.step is not None and min(ends.values()) < max(ends.values()) / 2:
        text = "The verdict is from early in training, as far as this run got"
        reading.remark(text, min(ends, key=ends.__getitem__))
    seeds = {group.group: by_seed(group.members, moment.value) for group in groups}
    estimates = {name: over_seeds(values) for name, values in seeds.items() if values}
    basis = "on latest" if moment.step is None else f"at step {moment.step:,}"
    if not (has_returns or has_normalized):
        moment = moment._replace(doubt="some runs have only a normalised score")
    verdict = judged(
        estimates,
        {group.group: group.label for group in groups},
        basis if measure == "return" else f"(normalised) {basis}",
        direction(measure, reading.options.lower_is_better),
        moment.doubt,
        sum(each.env in (env, None) for each in reading.unreadable),
    )
    means = {name: estimate.mean for name, estimate in estimates.items()}
    kind = groups[0].return_kind
    return EnvVerdict(
        verdict.kind, verdict.variant, verdict.text, None, env, kind, moment.step, measure, means
    )


def judged(
    estimates: Mapping[str, Estimate],
    labels: Mapping[str, str],
    basis: str,
    sign: int,
    doubt: str | None,
    unreadable: int,
) -> Verdict:
    """The leader wins if its 95% interval against each rival clears 0."""
    if not estimates:
        return Verdict("incomplete", None, "No verdict: no run has been evaluated.")
    first, *rivals = sorted(estimates, key=lambda name: -sign * estimates[name].mean)
    if not rivals:
        score = aligned(estimates[first].mean)
        text = f"{labels[first]} scores {score} {basis}; there is no other to compare."
        return Verdict("leader", first, text)
    if doubt:
        return Verdict("incomplete", None, f"No verdict: {doubt}.")
    gaps = {rival: difference(estimates[first], estimates[rival]) for rival in rivals}

    rounding = 1e-12 * abs(estimates[first].mean)

    def lead(rival: str) -> str:
        if abs(gaps[rival].mean) <= rounding:
            return f"{labels[first]} and {labels[rival]} are level {basis}"
        return f"{labels[first]} leads {labels[rival]} by {aligned(abs(gaps[rival].mean))} {basis}"

    for rival, gap in gaps.items():
        if abs(gap.mean) <= max(gap.margin if gap.freedom else 0, rounding):
            return Verdict("tie", None, f"Too close to call: {lead(rival)}.")
    for rival, gap in gaps.items():
        if not gap.freedom:
            return Verdict("leader", first, f"{lead(rival)}, but one seed proves nothing.")
    if unreadable:
        text = f"{lead(rivals[0])}, but {counted(unreadable, 'unreadable run')} could change that"
        return Verdict("incomplete", None, f"No verdict: {text}.")
    text = lead(rivals[0]).replace(" leads ", " wins: it leads ", 1)
    return Verdict("winner", first, f"{text}, more than chance explains.")


def _curve(run: TrainingRun, measure: Measure) -> Curve | None:
    """A single point is only a final score."""
    curve = run.curve if measure == "return" else run.normalized_curve
    return curve if curve and len(curve.steps) > 1 else None


def _unit(run: TrainingRun, step_size: int | None) -> str:
    if run.source == "npy" and not step_size:
        return "evaluations"
    return "episodes" if run.source == "table" and run.episodes else "steps"
