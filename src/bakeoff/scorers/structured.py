"""Scoring JSON by value."""

import re
from typing import Any

import msgspec

from bakeoff.records.encoding import to_json
from bakeoff.scorers.base import BuiltIn, unusable, value_of

_UNREADABLE = object()
_FENCE = re.compile(r"```(?i:json5?|jsonc)?((?:[^`\"]|\"(?:[^\"\\\n]|\\.)*+\"?|`(?!``))*+)```")


class JsonMatch(BuiltIn, frozen=True, tag="json_match"):
    field: str
    subset: bool

    def __call__(self, output: Any, case: Any) -> bool:
        expected = self.expected(case)
        try:
            return output is not None and _matches(_parsed(output), expected, self.subset)
        except RecursionError:
            return False

    def expected(self, case: Any) -> Any:
        value = value_of(case, self.field)
        parsed = _parsed(value)
        if parsed is _UNREADABLE:
            raise unusable(self.field, value, "is not JSON")
        if self.subset and parsed == {}:
            raise unusable(self.field, value, "is a subset of every object")
        return parsed


def json_match(field: str = "expected", *, subset: bool = False) -> JsonMatch:
    """Passes if the output is the field's JSON. With `subset`, objects may have more keys."""
    return JsonMatch.from_settings(field=field, subset=subset)


def _parsed(value: Any) -> Any:
    try:
        return msgspec.json.decode(value if isinstance(value, str) else to_json(value))
    except (TypeError, ValueError, RecursionError, msgspec.DecodeError):
        blocks = _FENCE.findall(value) if isinstance(value, str) else []
        return _parsed(blocks[-1]) if blocks else _UNREADABLE


def _matches(found: Any, expected: Any, subset: bool) -> bool:
    if type(expected) is dict:
        if type(found) is not dict or not (subset or len(found) == len(expected)):
            return False
        return all(
            key in found and _matches(found[key], value, subset) for key, value in expected.items()
        )
    if type(expected) is list:
        if type(found) is not list or len(found) != len(expected):
            return False
        return all(_matches(a, b, subset) for a, b in zip(found, expected, strict=True))
    return bool(found == expected) and (type(found) is bool) == (type(expected) is bool)
