"""Scorers that compare text."""

import re
from typing import Any

from bakeoff.records.errors import InputError
from bakeoff.scorers.base import BuiltIn, text_of, unusable, value_of


class Exact(BuiltIn, frozen=True, tag="exact"):
    field: str
    ignore_case: bool

    def __call__(self, output: Any, case: Any) -> bool:
        return _normal(output, self.ignore_case) == self.expected(case)

    def expected(self, case: Any) -> str:
        return _expected_text(case, self.field, self.ignore_case)


class Contains(BuiltIn, frozen=True, tag="contains"):
    field: str
    ignore_case: bool

    def __call__(self, output: Any, case: Any) -> bool:
        text = _normal(output, self.ignore_case)
        return all(map(text.__contains__, self.expected(case)))

    def expected(self, case: Any) -> list[str]:
        value = value_of(case, self.field)
        values = value if isinstance(value, (list, tuple)) else [value]
        needles = [_normal(each, self.ignore_case) for each in values]
        if not needles or not all(needles):
            raise unusable(self.field, value, "every output contains")
        return needles


class Regex(BuiltIn, frozen=True, tag="regex"):
    pattern: str
    field: str | None
    ignore_case: bool

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern)
        except (re.error, OverflowError) as error:
            raise InputError(f"{self.pattern!r} is not a regular expression: {error}.") from None

    def __call__(self, output: Any, case: Any) -> bool:
        text = text_of(output)
        pattern = re.compile(self.pattern, re.IGNORECASE if self.ignore_case else 0)
        if self.field is None:
            return pattern.search(text) is not None
        captured = None
        for match in pattern.finditer(text):
            groups = (group for group in match.groups() if group is not None)
            captured = next(groups, match[0]) or captured
        return _normal(captured, self.ignore_case) == self.expected(case)

    def expected(self, case: Any) -> str | None:
        return None if self.field is None else _expected_text(case, self.field, self.ignore_case)


def exact(field: str = "expected", *, ignore_case: bool = False) -> Exact:
    """Passes if the output is the field's text, apart from whitespace around either."""
    return Exact.from_settings(field=field, ignore_case=ignore_case)


def contains(field: str = "expected", *, ignore_case: bool = False) -> Contains:
    """Passes if the output holds the field's text, or every text of a list."""
    return Contains.from_settings(field=field, ignore_case=ignore_case)


def regex(pattern: str, *, field: str | None = None, ignore_case: bool = False) -> Regex:
    """Passes if the pattern is found; with `field`, if its last match captures that text."""
    return Regex.from_settings(pattern=pattern, field=field, ignore_case=ignore_case)


def _normal(value: Any, ignore_case: bool) -> str:
    text = text_of(value).strip()
    return text.casefold() if ignore_case else text


def _expected_text(case: Any, field: str, ignore_case: bool) -> str:
    value = value_of(case, field)
    if text := _normal(value, ignore_case):
        return text
    raise unusable(field, value, "holds no text")
