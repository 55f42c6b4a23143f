"""The verdict on a fixed set of cases, in one plain sentence."""

from collections.abc import Sequence

import numpy as np

from bakeoff.records.numbers import Scale, counted, roughly
from bakeoff.records.standings import Row, Verdict
from bakeoff.stats.intervals import Floats, Method, cases_to_detect
from bakeoff.stats.ranks import Contest

# Where variants score the same, the estimate is for finding a gap of this size.
_SMALL_GAP = 0.02


def verdict_on(rows: Sequence[Row], scores: Floats, result: Contest, method: Method) -> Verdict:
    """`rows` are best first, and `scores` and `result` are in their order."""
    first, unmeasured = rows[0], sum(row.unmeasured for row in rows)
    scale = Scale(method.bounded)
    # A score with no bounds could be anything, so one that is missing could overturn any verdict.
    could_be_anything = unmeasured and (len(rows) == 1 or not method.bounded)
    if result.open or could_be_anything or any(row.score is None for row in rows):
        text = f"No verdict yet: {counted(unmeasured, 'unmeasured cell')} could change it."
        return Verdict("incomplete", None, text)
    if len(rows) == 1:
        text = f"{first.variant} scores {scale.score(first.score)}; there is no other to compare."
        return Verdict("leader", first.variant, text)
    against_first = method.gaps(scores[:1], scores[1:])
    gaps, variances = np.nan_to_num(against_first.mean[0]), against_first.variance[0]
    if result.winner is not None:
        rival = rows[1].variant if len(rows) == 2 else f"the runner-up, {rows[1].variant},"
        text = f"{first.variant} wins: it leads {rival} by {scale.size(gaps[0])}"
        return Verdict("winner", first.variant, f"{text}, more than chance explains.")
    if not method.bounded and not ((variances > 0) & (gaps > 1e-9)).all():
        return Verdict("tie", None, "Too close to call: these cases cannot tell the best apart.")
    needs = [
        cases_to_detect(gap if gap > 1e-9 else _SMALL_GAP, variance)
        for gap, variance in zip(gaps.tolist(), variances.tolist(), strict=True)
    ]
    hardest = int(np.argmax(needs)) if gaps[0] > 1e-9 else 0
    rival, gap = rows[hardest + 1].variant, gaps[hardest]
    short = needs[hardest] - min(first.cases or 0, rows[hardest + 1].cases or 0)
    if gap <= 1e-9 and short <= 0:
        enough = f"on enough cases to have shown a {_SMALL_GAP * 100:g}-point gap"
        text = f"Too close to call: {first.variant} and {rival} are level, {enough}."
        return Verdict("tie", None, text, 0)
    more = roughly(max(short, 1))
    if gap > 1e-9:
        state = f"{first.variant} leads {rival} by {scale.size(gap)}; confirming that"
    else:
        state = f"{first.variant} and {rival} are level; finding a {_SMALL_GAP * 100:g}-point gap"
    text = f"Too close to call: {state} would take about {counted(more, 'more case')}."
    return Verdict("tie", None, text, more)
