"""A sheet's cases, in groups by the value of a field."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from bakeoff.records.encoding import as_text
from bakeoff.records.errors import unknown
from bakeoff.records.fields import Fields, fold
from bakeoff.records.sheet import Groups, Sheet

_MOST_VALUES, _LONGEST, _NONE = 30, 80, "(none)"


def groups_by(sheet: Sheet, field: str) -> Groups:
    """A case whose field is a list, such as tags, is in the group of each item."""
    if known := (sheet.groupings() or {}).get(field):
        return known
    groups: dict[str, list[int]] = defaultdict(list)
    names = Fields()
    for place, fields in _placed(sheet):
        names.update(dict.fromkeys(fields))
        for value in _values(Fields(fields).get(field)):
            groups[value].append(place)
    if field not in names:
        raise unknown("case field", field, names, sheet.board)
    return {value: np.array(places) for value, places in groups.items()}


def groupings(sheet: Sheet) -> dict[str, Groups]:
    """By each field with a few short values that cases share; the one with the fewest first."""
    if (known := sheet.groupings()) is not None:
        return known
    most = min(_MOST_VALUES, len(sheet.cases) // 2)
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, fields in _placed(sheet):
        for name, given in fields.items():
            if len(groups := found[name]) <= most:
                for value in _values(given):
                    groups[value].append(place)
    spellings = Counter(map(fold, found))  # of two, a case may answer to either
    return {
        name: _with_the_rest(groups, len(sheet.cases))
        if spellings[fold(name)] == 1
        else groups_by(sheet, name)
        for name, groups in sorted(found.items(), key=lambda field: len(field[1]))
        if 1 < len(groups) <= most and max(map(len, groups)) <= _LONGEST
    }


def _placed(sheet: Sheet) -> Iterator[tuple[int, dict[str, Any]]]:
    places = {case: place for place, case in enumerate(sheet.cases)}
    return ((places[case], fields) for case, fields in sheet.fields() if case in places)


def _values(given: Any) -> set[str]:
    if not isinstance(given, list):
        return {as_text(given).strip() or _NONE}
    return {as_text(each).strip() or _NONE for each in given} or {_NONE}


def _with_the_rest(groups: dict[str, list[int]], cases: int) -> Groups:
    """Cases that lack the field join those where it is empty."""
    arrays: Groups = {value: np.array(own) for value, own in groups.items() if value != _NONE}
    has_none = np.ones(cases, np.bool_)
    for places in arrays.values():
        has_none[places] = False
    has_none[groups.get(_NONE, [])] = True
    return arrays | ({_NONE: np.flatnonzero(has_none)} if has_none.any() else {})
