"""One variant's outcomes, added up into its row."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bakeoff.ranking.grid import Grid
from bakeoff.records.outcome import Outcome
from bakeoff.records.sheet import Entry
from bakeoff.records.standings import Row
from bakeoff.stats.intervals import Floats, known, scores
from bakeoff.stats.order import percentile_index

# What servers add to a name without changing the model: a revision, a date or an alias.
_SNAPSHOT = re.compile(r"(@.*|[-:]latest|:free|-\d{4}-\d\d-\d\d|-\d{8}|-\d{3,4}|-0|\.gguf)$")


def estimate(
    per_case: Floats, bounded: bool
) -> tuple[int, float | None, float | None, float | None]:
    """The cases that have a score, their mean, and its interval."""
    sample = scores(per_case, bounded)
    if not sample.n:
        return 0, None, None, None
    low, high = sample.interval()
    return int(sample.n), float(sample.mean), known(low), known(high)


def row_of(entry: Entry, grid: Grid, bounded: bool, reps: int) -> Row:
    """`grid` holds this variant alone."""
    outcomes, measured = entry.outcomes or [], int(grid.measured.sum())
    row = Row(
        variant=entry.name,
        outcomes=len(entry.score if entry.outcomes is None else outcomes),
        failed=0 if entry.failed is None else int(entry.failed.sum()),
        unmeasured=len(entry.score) - measured,
        cut_off=sum(outcome.cut_off for outcome in outcomes),
        dimensions=_dimensions(outcomes),
    )
    row.cases, row.score, row.score_low, row.score_high = estimate(grid.scores[0], bounded)
    if measured and (bounded or entry.passed is not None):
        _add_passes(row, entry, grid, reps)
    _add_usage(row, entry, measured)
    if (times := _reported(entry, "latency_ms")).size:
        places = [percentile_index(times.size, share) for share in (0.5, 0.9)]
        row.latency_ms_mean = float(times.mean())
        row.latency_ms_p50, row.latency_ms_p90 = np.partition(times, places)[places].tolist()
    served = {(o.asked_model, o.served_model) for o in outcomes if o.served_model}
    row.served_models = sorted({model for _, model in served})
    row.substituted = any(asked and _family(asked) != _family(model) for asked, model in served)
    return row


def _add_passes(row: Row, entry: Entry, grid: Grid, reps: int) -> None:
    measured, passes = grid.measured[0], entry.passes
    row.successes = int(passes.sum())
    row.failures = int(measured.sum()) - row.successes
    row.success_rate = row.successes / (row.successes + row.failures)
    if (
        reps > 1
        and (whole := np.bincount(entry.case, passes, measured.size)[measured == reps]).size
    ):
        row.pass_at_k, row.pass_hat_k = float((whole > 0).mean()), float((whole == reps).mean())


def _reported(entry: Entry, figure: str) -> Floats:
    values = entry.figures.get(figure, np.empty(0))
    return values[~np.isnan(values)]


def _add_usage(row: Row, entry: Entry, measured: int) -> None:
    for name in entry.figures.keys() - {"latency_ms"}:
        if (values := _reported(entry, name)).size:
            total = math.fsum(values.tolist())
            setattr(row, name, int(total) if name.endswith("tokens") else total)
    if row.input_tokens is not None:
        cached = (row.cache_read_tokens or 0) + (row.cache_write_tokens or 0)
        row.fresh_input_tokens = row.input_tokens - cached
    if measured and (row.input_tokens, row.output_tokens) != (None, None):
        row.tokens_mean = ((row.input_tokens or 0) + (row.output_tokens or 0)) / measured
    if row.cost_usd is not None:
        row.cost_usd_mean = row.cost_usd / measured if measured else None
        row.cost_is_lower_bound = (
            _reported(entry, "cost_usd").size < measured
            if entry.outcomes is None
            else any(
                o.cost_is_lower_bound or (o.cost_usd is None and o.shots) for o in entry.outcomes
            )
        )
    row.judge_cost_is_lower_bound = any(o.judge_cost_is_lower_bound for o in entry.outcomes or ())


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
