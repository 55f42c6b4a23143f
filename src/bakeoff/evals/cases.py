"""Cases: from a file or an iterable, each with a stable id."""

import copy
import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from bakeoff.records.encoding import digest
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.fields import Fields
from bakeoff.records.model import Message
from bakeoff.records.validation import selected

CaseSource: TypeAlias = str | os.PathLike[str] | Iterable[Any]
CaseId: TypeAlias = str | Callable[[Any], object] | None

_SCALARS = frozenset({str, int, float, bool, type(None)})


class Case(msgspec.Struct):
    """`value` is the case as the user gave it, `fields` the same by name, and `prompts` its
    messages for each prompt."""

    id: str
    value: Any
    fields: Fields
    prompts: dict[str, list[Message]] = {}

    def copy(self) -> Any:
        """The value for one callback, so that changing it cannot reach another variant."""
        return _copied(self.value)


def _copied(value: Any) -> Any:
    kind = type(value)
    if kind is dict or kind is Fields:
        if _SCALARS.issuperset(map(type, value.values())):
            return kind(value)
        return kind({key: _copied(item) for key, item in value.items()})
    if kind is list:
        return [_copied(item) for item in value]
    try:
        return value if kind in _SCALARS else copy.deepcopy(value)
    except TypeError:  # it holds something live, such as a connection
        return value


def load_cases(source: CaseSource, case_id: CaseId = None) -> list[Case]:
    """Read cases. An id is the `case_id` field or function, else `id`, else a hash of the case."""
    origin = f"{source}, " if isinstance(source, str | os.PathLike) else ""
    places: dict[str, str] = {}
    cases = []
    for place, value in _placed(source):
        try:
            fields = fields_of(value)
            name = _id_of(value, fields, case_id)
        except InputError as error:
            raise InputError(f"{origin}{place}: {error}") from None
        identifier = name or digest(fields)
        if identifier in places:
            first = places[identifier]
            raise InputError(
                f"{origin}{place}: duplicate id {name!r}, first used on {first}."
                if name
                else f"{origin}{place}: a duplicate of {first}. Remove one, or give each an id; "
                "to repeat cases, use reps."
            )
        places[identifier] = place
        cases.append(Case(identifier, value, fields))
    if not cases:
        raise InputError(f"{origin.removesuffix(', ') or 'The eval'} has no cases.")
    return cases


def choose_cases(
    cases: Sequence[Case],
    ids: str | Iterable[Any] | None = None,
    limit: int | None = None,
    split: str | None = None,
) -> list[Case]:
    """Those in the split, then those with the ids, then the first `limit`."""
    if split is not None:
        splits = [str(case.fields.get("split", "")).strip() for case in cases]
        if not any(splits):
            raise InputError(f"No case has a `split` field, so there is no split {split!r}.")
        wanted = split.casefold()
        cases = [c for c, name in zip(cases, splits, strict=True) if name.casefold() == wanted]
        if not cases:
            raise unknown("split", split, dict.fromkeys(filter(None, splits)))
    if ids is not None:
        by_id = {case.id: case for case in cases}
        kind = "case" if split is None else f"{split!r} case"
        cases = [by_id[name] for name in selected(kind, ids, by_id)]
    if not cases or (limit is not None and limit < 1):
        raise InputError("No case is selected.")
    return list(cases[:limit])


def _placed(source: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(source, str | os.PathLike):
        from bakeoff.readers.rows import read_rows

        return read_rows(Path(source))
    if hasattr(source, "iterrows"):  # pandas would give its header
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    elif hasattr(source, "to_dicts"):  # and Polars its columns
        source = source.to_dicts()
    return ((f"case {number}", value) for number, value in enumerate(source, 1))


def fields_of(value: Any) -> Fields:
    if isinstance(value, dict | Mapping):
        return value if type(value) is Fields else Fields(value)
    if dataclasses.is_dataclass(value):
        return Fields({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    if isinstance(value, msgspec.Struct):
        return Fields(msgspec.structs.asdict(value))
    if hasattr(value, "model_dump"):
        return Fields(iter(value))
    if hasattr(value, "_asdict"):
        return Fields(value._asdict())
    raise InputError(f"a case must be a dict, a dataclass or a model, not {value!r:.60}.")


def _id_of(value: Any, fields: Fields, case_id: CaseId) -> str | None:
    if callable(case_id):
        name = case_id(value)
    else:
        try:
            name = fields[case_id or "id"]
        except KeyError:
            if case_id is None:
                return None
            raise unknown("case_id field", case_id, fields) from None
    if name is None or not str(name).strip():
        raise InputError("the id is empty.")
    return str(name).strip()
