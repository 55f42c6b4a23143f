"""Two variants of a sheet, head to head."""

import numpy as np
from msgspec.structs import replace

from bakeoff.ranking.standings import ranked
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import Comparison, Verdict
from bakeoff.records.validation import checked_pair
from bakeoff.stats.intervals import known


def compare_in(sheet: Sheet, a: str, b: str) -> Comparison:
    entries = {entry.name: entry for entry in sheet.entries}
    checked_pair(a, b, entries, sheet.board)
    is_race = sheet.epsilon is not None
    standings, _, grid, method = ranked(
        sheet if is_race else replace(sheet, entries=[entries[a], entries[b]])
    )
    names = [row.variant for row in standings.rows]
    order = [names.index(a), names.index(b)]
    scores = grid.scores[order]
    gaps = method.gaps(scores[:1], scores[1:])
    gap, verdict = known(gaps.mean), standings.verdict
    low, high = (None, None) if is_race or gap is None else map(known, gaps.interval())
    if is_race and verdict.variant not in (a, b):
        text = (
            "No verdict: the race stopped these two early. Resume without --race to compare them."
        )
        verdict = Verdict("incomplete", None, text)
    return Comparison(
        board=sheet.board,
        a=a,
        b=b,
        pairs=int((~np.isnan(scores).any(0)).sum()),
        difference=gap,
        difference_low=low,
        difference_high=high,
        verdict=verdict,
        a_better=int((scores[0] > scores[1] + 1e-12).sum()),
        b_better=int((scores[1] > scores[0] + 1e-12).sum()),
        bounded=sheet.bounded,
        rows=[standings.rows[place] for place in order],
        notes=standings.notes,
    )
