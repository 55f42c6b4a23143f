"""One variant's row of the standings."""

import re

import numpy as np

from bakeoff.ranking.grid import Grid
from bakeoff.ranking.totals import totals_of
from bakeoff.records.outcome import TOKENS
from bakeoff.records.sheet import Entry, Totals
from bakeoff.records.standings import Row
from bakeoff.stats.intervals import Floats, known, scores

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
    totals, measured = totals_of(entry), entry.measured
    row = Row(
        variant=entry.name,
        outcomes=totals.ran,
        failed=0 if entry.failed is None else int(np.count_nonzero(entry.failed)),
        unmeasured=len(entry.score) - measured,
        cut_off=totals.cut_off,
        dimensions=totals.dimensions,
        served_models=sorted({model for _, model in totals.served}),
        substituted=any(ours and _family(ours) != _family(model) for ours, model in totals.served),
    )
    row.cases, row.score, row.score_low, row.score_high = estimate(grid.scores[0], bounded)
    if measured and (bounded or entry.passed is not None):
        _add_passes(row, entry, grid, reps)
    _add_usage(row, totals, measured)
    return row


def _add_passes(row: Row, entry: Entry, grid: Grid, reps: int) -> None:
    measured, passes = grid.measured[0], entry.passes
    row.successes = int(np.count_nonzero(passes))
    row.failures = entry.measured - row.successes
    row.success_rate = row.successes / (row.successes + row.failures)
    if (
        reps > 1
        and (whole := np.bincount(entry.case, passes, measured.size)[measured == reps]).size
    ):
        row.pass_at_k, row.pass_hat_k = float((whole > 0).mean()), float((whole == reps).mean())


def _add_usage(row: Row, totals: Totals, measured: int) -> None:
    for name, total in totals.sums.items():
        setattr(row, name, int(total) if name in TOKENS else total)
    if row.input_tokens is not None:
        cached = (row.cache_read_tokens or 0) + (row.cache_write_tokens or 0)
        row.fresh_input_tokens = row.input_tokens - cached
    if measured and (row.input_tokens, row.output_tokens) != (None, None):
        row.tokens_mean = ((row.input_tokens or 0) + (row.output_tokens or 0)) / measured
    if row.cost_usd is not None:
        row.cost_usd_mean = row.cost_usd / measured if measured else None
        row.cost_is_lower_bound = totals.cost_is_lower_bound
    row.judge_cost_is_lower_bound = totals.judge_cost_is_lower_bound
    if totals.latency_ms:
        row.latency_ms_mean, row.latency_ms_p50, row.latency_ms_p90 = totals.latency_ms


def _family(model: str) -> str:
    name = model.lower().rpartition("/")[2]
    while (shorter := _SNAPSHOT.sub("", name)) != name:
        name = shorter
    return name
