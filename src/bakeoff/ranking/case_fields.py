"""Which of a sheet's case fields are worth breaking its scores down by."""

from collections import defaultdict

from bakeoff.records.encoding import as_text
from bakeoff.records.sheet import Sheet

_MOST_VALUES, _LONGEST = 30, 80


def grouping_fields(sheet: Sheet) -> list[str]:
    """Those with a few short values that cases share; the one with the fewest comes first."""
    values: dict[str, set[str]] = defaultdict(set)
    for _, fields in sheet.fields():
        for name, value in fields.items():
            if len(values[name]) <= _MOST_VALUES:
                values[name].update(map(as_text, value if isinstance(value, list) else [value]))
    most = min(_MOST_VALUES, len(sheet.cases) // 2)
    return [
        name
        for name, own in sorted(values.items(), key=lambda field: len(field[1]))
        if 1 < len(own) <= most and max(map(len, own)) <= _LONGEST
    ]
