"""Scoring the option that an answer picks."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from bakeoff.records.errors import InputError
from bakeoff.scorers.base import BuiltIn, text_of, unusable, value_of

_DECORATION = " \t\r\n*_`\"'()[]{}$.:!"
_OPEN = r"(?:[\s:*_`\"'(\[{$]|\\text(?:bf)?\{|(?i:option|choice|letter)\b){0,12}+"
_CLOSE = r"[ *_`\"')\]}$]{0,8}+"
_MARKER = (
    r"(?i:\\boxed\{|\b(?:answer|choice|option)[*\"]{0,2}(?: is\b| would be\b|:|>)"
    r"|\b(?:i|i'd|i'll|i would|i will) (?:choose|pick|select|go with)\b)"
)
# Words that follow the letters A and I, and never the article or the pronoun.
_AFTER_LETTER = r"(?:is|or|and|because|since|seems|looks|fits)\b"
_DOUBT = r"\b(?i:or|maybe|perhaps|possibly|(?:could|might|may)(?: also)? be)\b"
_RULING_OUT = re.compile(r"\b(?:not|cannot|unlike|neither|than)\b|n't|\n\n", re.IGNORECASE)
_NEGATION = re.compile(r"(?:\bnot|n't)[ *(\[]{1,4}(?:option )?\Z", re.IGNORECASE)


class Choice(BuiltIn, frozen=True, tag="choice"):
    field: str
    options: tuple[str, ...]

    def __post_init__(self) -> None:
        keys = {_key(option) for option in self.options}
        if len(self.options) < 2 or len(keys) < len(self.options) or "" in keys:
            raise InputError("options must be two or more different labels, such as [yes, no].")

    def __call__(self, output: Any, case: Any) -> bool:
        return _reader(self.options).pick(text_of(output)) == self.expected(case)

    def expected(self, case: Any) -> str:
        value = value_of(case, self.field)
        if label := _reader(self.options).labels.get(_key(text_of(value))):
            return label
        raise unusable(self.field, value, f"is not among the options {', '.join(self.options)}")


def choice(
    field: str = "expected", *, options: Sequence[str | int] = tuple("ABCDEFGHIJ")
) -> Choice:
    """Passes if the output picks the option that the field names, and no other."""
    if isinstance(options, str) or not isinstance(options, Sequence):
        raise InputError(f"scorer choice: options is {options!r}. Give a list, such as [A, B, C].")
    return Choice.from_settings(field=field, options=[text_of(each) for each in options])


class _Reader:
    """The patterns for one set of options."""

    def __init__(self, options: tuple[str, ...]) -> None:
        self.labels = {_key(option): option for option in options}
        # Longest first, so that "not sure" is not read as "not".
        forms = "|".join(_pattern(key) for key in sorted(self.labels, key=len, reverse=True))
        label = rf"(?<![^\W_])(?<!\w[-'’.])({forms})(?![^\W_]|[-'’.]\w|[+#])"
        self.mention = re.compile(label)
        self.marked = re.compile(_MARKER + _OPEN + label)
        self.leading = re.compile(rf"(?m)^[ *_(\[-]{{0,8}}+{label}\**(?:[.):,\]]| [-–—]|\r?$)")
        self.joined = re.compile(
            rf"{_CLOSE}(?:(?:,? ?and\b|[/&]){_OPEN}{label}(?! is (?:wrong|incorrect|not))"
            rf"|,{_OPEN}{label}{_CLOSE}(?:[,.\n]|or\b|and\b|\Z))"
        )
        self.alternative = re.compile(rf"{_DOUBT}{_OPEN}{label}|\band \(?{label}\)(?! is)")

    def pick(self, text: str) -> str | None:
        """The one option that the text chooses, if there is one."""
        if label := self.labels.get(_key(text)):
            return label
        if marked := list(self.marked.finditer(text)):
            return self.unhedged(marked[-1])
        leading = list(self.leading.finditer(text))
        if len(leading) == 1 and not text[: leading[0].start()].strip():
            return self.unhedged(leading[0])
        named = {
            _key(match[1])
            for match in self.mention.finditer(text)
            if not _NEGATION.search(text, max(0, match.start() - 16), match.start())
        }
        return self.labels.get(named.pop()) if len(named) == 1 else None

    def unhedged(self, match: re.Match[str]) -> str | None:
        text, end, key = match.string, match.end(1), _key(match[1])
        if self.joined.match(text, end):
            return None
        # Later sentences tend to rule the other options out, as in "It cannot be A or C."
        stop = _RULING_OUT.search(text, end)
        others = self.alternative.finditer(text, end, stop.start() if stop else len(text))
        if any(_key(other[1] or other[2]) != key for other in others):
            return None
        return self.labels.get(key)


_reader = functools.lru_cache(maxsize=64)(_Reader)


def _key(text: str) -> str:
    return text.strip(_DECORATION).lower()


def _pattern(key: str) -> str:
    if len(key) > 1 or not key.isalpha():
        return f"(?i:{re.escape(key)})"
    capital = key.upper()
    if key in "ai":
        # A capital A inside a sentence is no article, but the pronoun is a capital anywhere.
        inside = r"(?<=[a-z] )A|" if key == "a" else ""
        capital = rf"{inside}{capital}(?! ++(?!{_AFTER_LETTER})[*\"]{{0,2}}\w)"
    # In lower case, a letter is an option only where no word or variable would stand.
    return rf"{capital}|(?<!\w\(){key}(?=[)\]}}*]|[.,]?[ \r]{{0,4}}(?:\n|\Z)|\. | or\b| because\b)"
