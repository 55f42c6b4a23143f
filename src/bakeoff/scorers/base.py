"""What the built-in scorers share."""

from collections.abc import Mapping
from typing import Any, Self

import msgspec

from bakeoff.records.encoding import as_text
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.fields import field_of
from bakeoff.records.score import Score


class BuiltIn(msgspec.Struct, frozen=True, tag_field="scorer"):
    """A quick scorer that is nothing but its settings. Its JSON names its kind under "scorer"."""

    def __call__(self, output: Any, case: Any) -> bool | float | Score:
        raise NotImplementedError

    def check(self, case: Any) -> None:
        """Raise InputError if no output could be scored against this case."""
        self.expected(case)

    def expected(self, case: Any) -> Any:
        """The case's expected value, in the form that outputs are compared with."""
        raise NotImplementedError

    @classmethod
    def from_settings(cls, **settings: Any) -> Self:
        """Validated, and lenient because YAML hands over `1e-6` and `True` as text."""
        try:
            return msgspec.convert(settings, cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"scorer {cls.__struct_config__.tag}: {error}") from None


def value_of(case: Any, field: str) -> Any:
    try:
        return field_of(case, field)
    except KeyError:
        raise unknown("field", field, _field_names(case)) from None


def unusable(field: str, value: Any, problem: str) -> InputError:
    return InputError(
        f"field {field!r} is {value!r:.80}, which {problem}. Correct it, or score another field."
    )


def text_of(value: Any) -> str:
    """A value as text, which is empty if it has no such form."""
    try:
        return as_text(value)
    except (TypeError, ValueError, RecursionError):
        return ""


def _field_names(case: Any) -> list[Any]:
    if isinstance(case, Mapping):
        return list(case)
    names = getattr(case, "__dict__", None) or getattr(case, "__match_args__", ())
    return [name for name in names if not name.startswith("_")]
