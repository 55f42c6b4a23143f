"""One variant's usage, dimensions and errors, added up."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from bakeoff.records.outcome import Outcome
from bakeoff.records.sheet import Entry, Totals
from bakeoff.stats.intervals import Floats
from bakeoff.stats.order import percentile_index


def totals_of(entry: Entry) -> Totals:
    if entry.totals:
        return entry.totals
    outcomes, latency = entry.outcomes or [], None
    if (times := _reported(entry, "latency_ms")).size:
        places = [percentile_index(times.size, share) for share in (0.5, 0.9)]
        middle, high = np.partition(times, places)[places].tolist()
        latency = float(times.mean()), middle, high
    if entry.outcomes is None:
        lacks_costs = _reported(entry, "cost_usd").size < entry.measured
    else:
        lacks_costs = any(
            o.cost_is_lower_bound or (o.cost_usd is None and o.shots) for o in outcomes
        )
    # Backwards, so that the first of each status is the one that stays.
    errors = {o.status: o.error or "no cause given" for o in reversed(outcomes) if o.status != "ok"}
    return Totals(
        ran=entry.ran,
        sums={
            name: math.fsum(values.tolist())
            for name in entry.figures
            if name != "latency_ms" and (values := _reported(entry, name)).size
        },
        latency_ms=latency,
        cost_is_lower_bound=lacks_costs,
        judge_cost_is_lower_bound=any(o.judge_cost_is_lower_bound for o in outcomes),
        cut_off=sum(o.cut_off for o in outcomes),
        dimensions=_dimensions(outcomes),
        served={(o.asked_model, o.served_model) for o in outcomes if o.served_model},
        causes=None
        if entry.outcomes is None
        else {status: " ".join(error[:300].split()) for status, error in errors.items()},
    )


def with_totals(entry: Entry) -> Entry:
    """In place of its figures and outcomes."""
    return replace(entry, totals=totals_of(entry), figures={}, outcomes=None)


def _reported(entry: Entry, figure: str) -> Floats:
    values = entry.figures.get(figure, np.empty(0))
    return values[~np.isnan(values)]


def _dimensions(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Means over cases. A failed cell is 0 in every dimension, as it is in the score."""
    by_case: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        if outcome.dimensions:
            for name, value in outcome.dimensions.items():
                by_case[name][outcome.case].append(value)
    for cases in by_case.values():
        for outcome in outcomes:
            if outcome.status == "failed":
                cases[outcome.case].append(0)
    return {
        name: math.fsum(sum(values) / len(values) for values in cases.values()) / len(cases)
        for name, cases in by_case.items()
    }
