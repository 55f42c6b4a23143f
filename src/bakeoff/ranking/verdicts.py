"""The verdict on a fixed set of cases, in one plain sentence."""

from collections.abc import Sequence

import numpy as np

from bakeoff.ranking.grid import Grid
from bakeoff.records.numbers import counted, percent, roughly
from bakeoff.records.standings import Row, Verdict
from bakeoff.stats.intervals import cases_to_detect, differences
from bakeoff.stats.ranks import Contest

# Where variants score the same, the estimate is for finding a gap of this size.
_SMALL_GAP = 0.02


def verdict_on(rows: Sequence[Row], grid: Grid, result: Contest) -> Verdict:
    """`rows` are best first, and `grid` and `result` are in their order."""
    first, unmeasured = rows[0], sum(row.unmeasured for row in rows)
    if result.open or (unmeasured and len(rows) == 1) or any(row.score is None for row in rows):
        text = f"No verdict yet: {counted(unmeasured, 'unmeasured cell')} could change it."
        return Verdict("incomplete", None, text)
    if len(rows) == 1:
        text = f"{first.variant} scores {percent(first.score)}; there is no other to compare."
        return Verdict("leader", first.variant, text)
    scores = grid.scores
    against_first = differences(scores[:1], scores[1:])
    gaps = np.nan_to_num(against_first.mean[0])
    if result.winner is not None:
        rival = rows[1].variant if len(rows) == 2 else f"the runner-up, {rows[1].variant},"
        text = f"{first.variant} wins: it leads {rival} by {gaps[0] * 100:.1f} points"
        return Verdict("winner", first.variant, f"{text}, more than chance explains.")
    needs = [
        cases_to_detect(gap if gap > 1e-9 else _SMALL_GAP, variance)
        for gap, variance in zip(gaps.tolist(), against_first.variance[0].tolist(), strict=True)
    ]
    hardest = int(np.argmax(needs))
    rival, gap = rows[hardest + 1].variant, gaps[hardest]
    more = roughly(max(needs[hardest] - grid.measured.shape[1], 1))
    if gap > 1e-9:
        state = f"{first.variant} leads {rival} by {gap * 100:.1f} points; confirming that"
    else:
        state = f"{first.variant} and {rival} are level; finding a {_SMALL_GAP * 100:g}-point gap"
    text = f"Too close to call: {state} would take about {counted(more, 'more case')}."
    return Verdict("tie", None, text, more)
