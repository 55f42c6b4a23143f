"""Scoring the number that an answer settles on."""

import math
import re
from decimal import Context, Decimal
from typing import Any

from bakeoff.records.errors import InputError
from bakeoff.scorers.base import BuiltIn, text_of, unusable, value_of

# Every repeat is possessive or bounded, which keeps a search linear in the text's length.
_DIGITS = r"(?:(?:\d{1,3}(?:,\d{3}(?!\d))++|\d++)(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d{1,3}(?!\d))?"
_NUMBER = re.compile(
    rf"(?=[-.\d])(?:(?<![\w)])(-)[$€£¥]?)?(?<!\d)(?!(?<=[\w.])\.)({_DIGITS})(?:/({_DIGITS}))?"
)
_PLAIN = re.compile(r"-?\d++(?:\.\d++)?")
_MARKER = re.compile(
    r"(?:\\boxed\{|####(?! ?\d+[.)] +\w)|^a:|answer[*\"]{0,2}(?: is\b|:| =|>))"
    r"(?:[\s:*_`\"$€£¥({\[~≈]|\\[(\[$]|\\text\{|about|approximately){0,12}+(?=-?[$€£¥]?\.?\d)",
    re.MULTILINE,
)
_WORKING = re.compile(r"(?:[-+*/×÷x^()$.,\d ]{0,80}+=[ $*]{0,4}+)++")
_HEDGE = re.compile(r"[ *$%]{0,4}+(?:or |to |[-–](?=\S))[ *$]{0,4}+")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?[\d.,]++)\}\{([\d.,]++)\}")
_GROUPING = re.compile(r"(?<=\d)(?:\{,\}|\\,|,\\!|[\u00a0\u2009\u202f])(?=\d{3})")
# Without traps, overflow and division by zero give values that equal no expected number.
_ARITHMETIC = Context(traps=[])


class Number(BuiltIn, frozen=True, tag="number"):
    field: str
    abs_tol: float
    rel_tol: float

    def __post_init__(self) -> None:
        if not (0 <= self.abs_tol < math.inf and 0 <= self.rel_tol < math.inf):
            raise InputError("abs_tol and rel_tol must be finite, and 0 or more.")

    def __call__(self, output: Any, case: Any) -> bool:
        expected = self.expected(case)
        found = _candidates(output)
        if not found or not found[-1].is_finite():
            return False
        if found[-1] == expected or not (self.abs_tol or self.rel_tol):
            return found[-1] == expected
        # In decimal, so that 3.15 is within 0.01 of 3.14.
        relative = _ARITHMETIC.multiply(Decimal(str(self.rel_tol)), expected.copy_abs())
        distance = _ARITHMETIC.subtract(found[-1], expected).copy_abs()
        return distance <= max(Decimal(str(self.abs_tol)), relative)

    def expected(self, case: Any) -> Decimal:
        value = value_of(case, self.field)
        found = _candidates(value)
        if not found or not found[-1].is_finite():
            raise unusable(self.field, value, "holds no number")
        if len(found) > 1:
            raise unusable(self.field, value, "holds several numbers and no '#### ' before one")
        return found[0]


def number(field: str = "expected", *, abs_tol: float = 0.0, rel_tol: float = 0.0) -> Number:
    """Passes if the output's final number is the field's, within either tolerance."""
    return Number.from_settings(field=field, abs_tol=abs_tol, rel_tol=rel_tol)


def _candidates(value: Any) -> list[Decimal]:
    """The number marked as the answer, else the last two. Empty if the answer hedges."""
    if isinstance(value, (list, tuple, set)):
        return []
    text = text_of(value)
    if _PLAIN.fullmatch(text):
        return [Decimal(text)]
    text = text.lower()
    if "\\" in text or "{" in text or not text.isascii():
        text = _LATEX_FRACTION.sub(r"\1/\2", _GROUPING.sub(",", text.replace("−", "-")))
    if markers := list(_MARKER.finditer(text)):
        start = markers[-1].end()
        working = _WORKING.match(text, start)
        if marked := _NUMBER.search(text, working.end() if working else start):
            hedge = _HEDGE.match(text, marked.end())
            return [] if hedge and _NUMBER.match(text, hedge.end()) else [_decimal(marked)]
    last = list(_NUMBER.finditer(text))[-2:]
    if len(last) == 2 and text[last[0].end() : last[1].start()].strip(" *$%") == "or":
        return []
    return [_decimal(match) for match in last]


def _decimal(match: re.Match[str]) -> Decimal:
    sign, digits, denominator = match.groups("")
    value = Decimal(sign + digits.replace(",", ""))
    if denominator:
        return _ARITHMETIC.divide(value, Decimal(denominator.replace(",", "")))
    return value
