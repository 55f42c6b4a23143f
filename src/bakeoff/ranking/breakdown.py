"""Scores within each value of a case field."""

from collections import defaultdict
from collections.abc import Sequence

from bakeoff.ranking.grid import Grid
from bakeoff.ranking.rows import estimate
from bakeoff.records.encoding import as_text
from bakeoff.records.errors import unknown
from bakeoff.records.fields import Fields
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import Row, Slice


def breakdown(sheet: Sheet, rows: Sequence[Row], grid: Grid, by: str) -> list[Slice]:
    """The largest groups first. A case whose field is a list, such as tags, is in each group."""
    column = {case: place for place, case in enumerate(sheet.cases)}
    groups: dict[str, list[int]] = defaultdict(list)
    names = Fields()
    for case, fields in sheet.fields():
        names.update(dict.fromkeys(fields))
        if case in column:
            value = Fields(fields).get(by)
            for each in set(
                map(as_text, (value or [None]) if isinstance(value, list) else [value])
            ):
                groups[each.strip() or "(none)"].append(column[case])
    if by not in names:
        raise unknown("case field", by, names, sheet.board)
    scores = grid.scores
    return [
        Slice(value, row.variant, *estimate(scores[place, columns], sheet.bounded))
        for value, columns in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
        for place, row in enumerate(rows)
    ]
