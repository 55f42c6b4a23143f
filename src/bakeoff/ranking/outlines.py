"""A run's outline: its scores as arrays and the rest as totals, kept when the run ends.

It holds no rank, interval or verdict, so it stays true if the way to find those changes. (A race's
rules never do.)
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bakeoff.ranking.case_fields import groupings
from bakeoff.ranking.races import race_in
from bakeoff.ranking.sheets import on_shared_cases
from bakeoff.ranking.totals import totals_of, with_totals
from bakeoff.records.errors import StoreError
from bakeoff.records.held import sheet_of, sheet_with
from bakeoff.records.run import RaceState
from bakeoff.records.sheet import Entry, Groups, Sheet, Totals
from bakeoff.store.runs import StoredRun

# NumPy's name for a type, and the values.
_Array: TypeAlias = tuple[str, bytes]


class _Packed(msgspec.Struct):
    """With no `case`, it has one cell for each, in order."""

    case: _Array | None
    score: _Array
    failed: _Array | None
    passed: _Array | None
    totals: Totals


class _CaseIds(Sequence[str]):
    """Standings need only their number."""

    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored

    @cached_property
    def _ids(self) -> list[str]:
        return self._stored.outline.part("cases", list[str]) or self._stored.case_ids()

    def __len__(self) -> int:
        return self._stored.run.cases

    def __getitem__(self, place: Any) -> Any:
        return self._ids[place]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def index(self, *args: Any) -> int:
        return self._ids.index(*args)


def keep_outline(stored: StoredRun) -> Sheet:
    """For a run that nothing is adding to. Gives its sheet."""
    sheet = sheet_of(stored)
    counts = sum(each.measured for each in sheet.entries), sum(each.ran for each in sheet.entries)
    parts: dict[str, Any] = {"counts": counts}
    # Variants that ran different cases are compared on those that they share, which takes cells.
    if sheet.epsilon is not None or on_shared_cases(sheet)[0] is sheet:
        sheet.entries = list(map(with_totals, sheet.entries))
        if sheet.epsilon is not None:
            parts["race"] = sheet.race = race_in(sheet, sheet.epsilon, stored.run.reps)
        parts["cases"] = sheet.cases
        parts["groupings"] = {
            name: {value: _packed(places) for value, places in groups.items()}
            for name, groups in groupings(sheet).items()
        }
        parts |= {f"variant {n}": _packed_entry(each) for n, each in enumerate(sheet.entries)}
    with suppress(StoreError):  # the cells are safe, and readers can do with them
        stored.outline.keep(parts)
    return sheet


def outlined(stored: StoredRun) -> Sheet:
    """The run's sheet, from its outline if it has one. Then it cannot be cut to fewer cases."""
    run, outline = stored.run, stored.outline
    in_order, entries = np.arange(run.cases), []
    for number, variant in enumerate(run.variants):
        if not (packed := outline.part(f"variant {number}", _Packed)):
            return sheet_of(stored)
        entries.append(
            Entry(
                name=variant.name,
                case=in_order[: packed.totals.ran] if packed.case is None else _array(packed.case),
                score=_array(packed.score).astype(np.float64),
                failed=_flags(packed.failed),
                passed=_flags(packed.passed),
                totals=packed.totals,
                pass_score=run.pass_score,
            )
        )

    @cache
    def known() -> dict[str, Groups] | None:
        found = stored.outline.part("groupings", dict[str, dict[str, _Array]])
        if found is None:
            return None
        return {name: {v: _array(at) for v, at in groups.items()} for name, groups in found.items()}

    return replace(
        sheet_with(stored, entries, _CaseIds(stored)),
        on_case=stored.outcomes_on,
        groupings=known,
        race=outline.part("race", RaceState),
    )


def _packed_entry(entry: Entry) -> _Packed:
    is_in_order = np.array_equal(entry.case, np.arange(entry.ran))
    return _Packed(
        None if is_in_order else _packed(entry.case),
        _packed(entry.score),
        _packed(entry.failed) if entry.failed is not None and entry.failed.any() else None,
        None if entry.passed is None else _packed(entry.passed),
        totals_of(entry),
    )


def _packed(values: NDArray[Any]) -> _Array:
    """In the narrowest type that loses nothing."""
    with np.errstate(invalid="ignore"):
        narrower = (values.astype(kind) for kind in ("u1", "<i4"))
        fitting = next((each for each in narrower if np.array_equal(each, values)), None)
    packed = values.astype("<f8") if fitting is None else fitting
    return packed.dtype.str, packed.tobytes()


def _array(packed: _Array) -> NDArray[Any]:
    return np.frombuffer(packed[1], packed[0])


def _flags(packed: _Array | None) -> NDArray[np.bool_] | None:
    return None if packed is None else _array(packed).astype(np.bool_)
