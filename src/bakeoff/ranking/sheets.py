"""A sheet: the outcomes of some variants on the same cases, ready to be ranked."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from bakeoff.records.errors import InputError
from bakeoff.records.numbers import counted
from bakeoff.records.outcome import Outcome
from bakeoff.records.score import PASS_SCORE
from bakeoff.store.runs import StoredRun


class Entry(msgspec.Struct):
    """One variant's outcomes. Of its `reps` cells a case, any without an outcome is unmeasured."""

    name: str
    outcomes: list[Outcome]
    reps: int = 1
    shots: int = 1
    pass_score: float = PASS_SCORE


class Sheet(msgspec.Struct):
    """`fields` gives each case's id and fields, and is called only for a breakdown."""

    board: str
    entries: list[Entry]
    cases: list[str]
    run: int | None = None
    fields: Callable[[], Iterable[tuple[str, dict[str, Any]]]] = list
    notes: list[str] = []


def sheet_of(stored: StoredRun) -> Sheet:
    run = stored.run
    entries = {v.name: Entry(v.name, [], run.reps, run.shots, run.pass_score) for v in run.variants}
    for outcome in stored.outcomes():
        entries[outcome.variant].outcomes.append(outcome)
    return Sheet(
        run.board,
        list(entries.values()),
        stored.case_ids(),
        run.number,
        lambda: ((case.id, msgspec.json.decode(case.fields)) for case in stored.cases()),
    )


def sheet_from(outcomes: Iterable[Outcome], board: str, pass_score: float = PASS_SCORE) -> Sheet:
    entries: dict[str, Entry] = {}
    cases: dict[str, None] = {}
    for outcome in outcomes:
        if outcome.variant not in entries:
            entries[outcome.variant] = Entry(outcome.variant, [], pass_score=pass_score)
        entries[outcome.variant].outcomes.append(outcome)
        cases[outcome.case] = None
    if not entries:
        raise InputError("There are no outcomes to rank.")
    for entry in entries.values():
        entry.reps = max(Counter(outcome.case for outcome in entry.outcomes).values())
    return Sheet(board, list(entries.values()), list(cases))


def side_by_side(sheets: Sequence[Sheet]) -> Sheet:
    """Several sheets as one, on the cases that they share. Nothing is pooled: a variant that is in
    more than one keeps a row for each."""
    if len(sheets) == 1:
        return sheets[0]
    labels = [
        sheet.board if sheet.run is None else f"{sheet.board}@{sheet.run}" for sheet in sheets
    ]
    if len(set(labels)) < len(labels):
        raise InputError(f"The same source is given twice: {', '.join(labels)}.")
    shared = set.intersection(*(set(sheet.cases) for sheet in sheets))
    if not shared:
        raise InputError(f"{' and '.join(labels)} have no case in common. Show them one by one.")
    uses = Counter(entry.name for sheet in sheets for entry in sheet.entries)
    entries = [
        replace(
            entry,
            name=entry.name if uses[entry.name] == 1 else f"{label}/{entry.name}",
            outcomes=[outcome for outcome in entry.outcomes if outcome.case in shared],
        )
        for label, sheet in zip(labels, sheets, strict=True)
        for entry in sheet.entries
    ]
    notes = [note for sheet in sheets for note in sheet.notes]
    if any(len(sheet.cases) > len(shared) for sheet in sheets):
        notes.append(f"Compared on the {counted(len(shared), 'case')} that all sources share.")
    cases = [case for case in sheets[0].cases if case in shared]
    return Sheet(" + ".join(labels), entries, cases, None, sheets[0].fields, notes)
