"""Moving an experiment forward: its units are observed in the order in which they were assigned.

Arrival order would be invalid, since an outcome's delay can depend on the arm and the result.
"""

from functools import lru_cache
from typing import TypeAlias

import msgspec

from bakeoff.stats.levels import ALPHA
from bakeoff.stats.sequential import BETA, Balance
from bakeoff.store.assignments import (
    Unit,
    answered_by_arm,
    latest_numbers,
    units_after,
    units_by_arm,
)
from bakeoff.store.database import Database
from bakeoff.store.experiments import Experiment, Pair

_Ramp: TypeAlias = tuple[tuple[int, float], ...]
# The challenger's probability against the control, until it has this many observations.
_RAMP = ((10, 0.10), (25, 0.25))
_RAMP_TOP = 0.5
_MANY_PENDING = 200


@lru_cache(maxsize=64)
def read_odds(text: str) -> list[float]:
    return msgspec.json.decode(text, type=list[float])


def level(experiment: Experiment) -> float:
    """Each challenger's share of the chance of a false promotion."""
    return ALPHA / len(experiment.progress.pairs)


def odds_now(experiment: Experiment, ramp: _Ramp = _RAMP) -> list[float] | None:
    """Each arm's share of new traffic, the control's first; None once nothing is being tested.
    With no steps of the `ramp` left to climb, these are the shares that it ends on."""
    progress = experiment.progress
    is_in = [pair.verdict != "keep" for pair in progress.pairs]
    if progress.ended or not any(is_in):
        return None
    if progress.ramp:
        chances = [
            next((chance for until, chance in ramp if counts.observed < until), _RAMP_TOP)
            for counts in progress.counts[1:]
        ]
        weights = [c / (1 - c) * still for c, still in zip(chances, is_in, strict=True)]
        shares = [weight / (1 + sum(weights)) for weight in weights]
    else:
        shares = [progress.fraction / len(is_in) * still for still in is_in]
    return [round(share, 12) for share in (1 - sum(shares), *shares)]


def imbalance(experiment: Experiment, arm: int) -> str | None:
    """Why this challenger's result cannot be trusted, if it cannot."""
    pair = experiment.progress.pairs[arm - 1]
    control, own = experiment.progress.counts[0], experiment.progress.counts[arm]
    names = experiment.terms.control, experiment.terms.challengers[arm - 1]
    if pair.assigned.is_lopsided(pair.assigned):
        return (
            f"the split is lopsided: {names[0]} got {control.observed:,} units and {names[1]} "
            f"{own.observed:,}, which their probabilities cannot explain"
        )
    # How often an arm is rated at all is part of what a rating test measures.
    if experiment.terms.metric == "success" and pair.lost.is_lopsided(pair.assigned):
        counts = (control.missing, control.observed), (own.missing, own.observed)
        return _lopsided_outcomes(experiment, arm, "missing", *counts)
    return None


def unanswered(experiment: Experiment, arm: int) -> str | None:
    """Like `imbalance`, for outcomes that may yet come. One arm may just be slower, which the test
    allows for, so this is a reason only against promoting without a verdict."""
    control, own = experiment.progress.counts[0], experiment.progress.counts[arm]
    pending, units = control.pending + own.pending, control.units + own.units
    if experiment.terms.metric != "success" or pending < _MANY_PENDING:
        return None
    chance = own.units / units
    spread = chance * (1 - chance)
    waiting = Balance(own.pending - chance * pending, spread * pending)
    if not waiting.is_lopsided(Balance(0, spread * units)):
        return None
    counts = (control.pending, control.units), (own.pending, own.units)
    return _lopsided_outcomes(experiment, arm, "pending", *counts)


def _lopsided_outcomes(
    experiment: Experiment, arm: int, state: str, control: tuple[int, int], own: tuple[int, int]
) -> str:
    terms = experiment.terms
    return (
        f"outcomes are lopsided: {control[0]:,} of {control[1]:,} are {state} for {terms.control} "
        f"and {own[0]:,} of {own[1]:,} for {terms.challengers[arm - 1]}; check that every request "
        "is recorded"
    )


def is_settled(experiment: Experiment) -> bool:
    """Whether nothing more can be observed."""
    progress = experiment.progress
    is_over = all(pair.verdict == "keep" for pair in progress.pairs)
    return bool(progress.ended) or (is_over and progress.taken == progress.seen)


def advance(db: Database, experiment: Experiment, now: float, most: int | None = None) -> None:
    """Take in what has arrived, up to `most` units. This changes `experiment` and not the store."""
    progress = experiment.progress
    if is_settled(experiment):
        return
    seen, heard = latest_numbers(db)
    for arm, count in units_by_arm(db, experiment.id, progress.seen):
        progress.counts[arm].units += count
    for arm, count in answered_by_arm(db, experiment.id, progress.heard, progress.taken):
        progress.counts[arm].answered += count
    progress.seen, progress.heard = seen, heard
    for count, unit in enumerate(units_after(db, experiment.id, progress.taken)):
        is_open = now <= unit.deadline and (unit.is_keyed or unit.value is None)
        if is_open or count == most:
            progress.taken = unit.number - 1
            return
        _observe(experiment, unit)
    progress.taken = seen


def _observe(experiment: Experiment, unit: Unit) -> None:
    terms, progress = experiment.terms, experiment.progress
    value = terms.missing if unit.value is None else unit.value
    counts, odds = progress.counts[unit.arm], read_odds(unit.odds)
    counts.observed += 1
    counts.missing += unit.value is None
    counts.total += value
    for arm in [unit.arm] if unit.arm else range(1, len(odds)):
        if not (odds[0] and odds[arm]):
            continue  # forced, so it says nothing of this pair
        pair, chance = progress.pairs[arm - 1], odds[arm] / (odds[0] + odds[arm])
        pair.assigned.add(unit.arm > 0, chance)
        if unit.value is None:
            pair.lost.add(unit.arm > 0, chance)
        if pair.verdict == "collecting":
            pair.evidence.observe(unit.arm > 0, chance, value, terms.threshold)
            _decide(experiment, arm, pair)


def _decide(experiment: Experiment, arm: int, pair: Pair) -> None:
    terms, counts, evidence = experiment.terms, experiment.progress.counts, pair.evidence
    better, not_enough, lift = evidence.better, evidence.not_enough, evidence.lift or 0
    if (
        better >= 1 / level(experiment)
        and min(counts[0].observed, counts[arm].observed) >= terms.min_samples
        and lift >= terms.threshold - 1e-9
        and not imbalance(experiment, arm)
    ):
        pair.verdict = "promote"
    elif not_enough >= 1 / BETA:
        pair.verdict = "keep"
    if pair.verdict != "collecting" or not pair.trail or evidence.n >= pair.trail[-1][0] * 1.05:
        pair.trail.append((evidence.n, round(lift, 4), round(better, 3), round(not_enough, 3)))
