"""Scores within each value of a case field."""

from collections.abc import Sequence

from bakeoff.ranking.case_fields import groups_by
from bakeoff.ranking.grid import Grid
from bakeoff.ranking.rows import estimate
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import Row, Slice


def breakdown(sheet: Sheet, rows: Sequence[Row], grid: Grid, by: str) -> list[Slice]:
    """The largest groups first."""
    groups, scores = groups_by(sheet, by), grid.scores
    return [
        Slice(value, row.variant, *estimate(scores[place].take(groups[value]), sheet.bounded))
        for value in sorted(groups, key=lambda value: (-len(groups[value]), value))
        for place, row in enumerate(rows)
    ]
