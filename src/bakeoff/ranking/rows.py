"""One variant's outcomes, added up into its row."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from bakeoff.ranking.grid import Grid
from bakeoff.ranking.sheets import Entry
from bakeoff.records.outcome import Outcome
from bakeoff.records.standings import Row
from bakeoff.stats.intervals import Floats, scores
from bakeoff.stats.order import percentile_index

# What servers add to a name without changing the model: a revision, a date or an alias.
_SNAPSHOT = re.compile(r"(@.*|[-:]latest|:free|-\d{4}-\d\d-\d\d|-\d{8}|-\d{3,4}|-0|\.gguf)$")


def estimate(per_case: Floats) -> tuple[int, float | None, float | None, float | None]:
    """The cases that have a score, their mean, and its interval."""
    sample = scores(per_case)
    if not sample.n:
        return 0, None, None, None
    low, high = sample.interval()
    return int(sample.n), float(sample.mean), float(low), float(high)


def row_of(entry: Entry, grid: Grid) -> Row:
    """`grid` holds this variant alone."""
    outcomes = entry.outcomes
    measured = int(grid.measured.sum())
    row = Row(
        variant=entry.name,
        outcomes=len(outcomes),
        successes=int(grid.passed.sum()),
        failures=measured - int(grid.passed.sum()),
        failed=sum(outcome.status == "failed" for outcome in outcomes),
        unmeasured=entry.reps * grid.measured.size - measured,
        cut_off=sum(outcome.cut_off for outcome in outcomes),
        dimensions=_dimensions(outcomes),
    )
    row.cases, row.score, row.score_low, row.score_high = estimate(grid.scores[0])
    row.success_rate = row.successes / measured if measured else None
    passes = grid.passed[grid.measured == entry.reps]
    if entry.reps > 1 and passes.size:
        row.pass_at_k = float((passes > 0).mean())
        row.pass_hat_k = float((passes == entry.reps).mean())
    _add_usage(row, outcomes)
    if measured and row.cost_usd is not None:
        row.cost_usd_mean = row.cost_usd / measured
    if measured and row.input_tokens is not None:
        row.tokens_mean = (row.input_tokens + (row.output_tokens or 0)) / measured
    _add_latency(row, outcomes)
    served = {(o.asked_model, o.served_model) for o in outcomes if o.served_model}
    row.served_models = sorted({model for _, model in served})
    row.substituted = any(asked and _family(asked) != _family(model) for asked, model in served)
    return row


def _add_usage(row: Row, outcomes: Sequence[Outcome]) -> None:
    for name in ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"):
        known = [count for outcome in outcomes if (count := getattr(outcome, name)) is not None]
        setattr(row, name, sum(known) if known else None)
    if row.input_tokens is not None:
        cached = (row.cache_read_tokens or 0) + (row.cache_write_tokens or 0)
        row.fresh_input_tokens = row.input_tokens - cached
    if costs := [outcome.cost_usd for outcome in outcomes if outcome.cost_usd is not None]:
        row.cost_usd = math.fsum(costs)
        row.cost_is_lower_bound = any(
            o.cost_is_lower_bound or (o.cost_usd is None and o.shots > 0) for o in outcomes
        )


def _add_latency(row: Row, outcomes: Sequence[Outcome]) -> None:
    if times := sorted(o.latency_ms for o in outcomes if o.latency_ms is not None):
        row.latency_ms_mean = math.fsum(times) / len(times)
        row.latency_ms_p50 = times[percentile_index(len(times), 0.5)]
        row.latency_ms_p90 = times[percentile_index(len(times), 0.9)]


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


def _family(model: str) -> str:
    name = model.lower().rpartition("/")[2]
    while (shorter := _SNAPSHOT.sub("", name)) != name:
        name = shorter
    return name
