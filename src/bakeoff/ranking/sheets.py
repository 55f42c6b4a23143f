"""Sheets put together, or cut down to the cases that all variants ran."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.held import is_planned
from bakeoff.records.outcome import CellDetail, Outcome
from bakeoff.records.sheet import Sheet


def label_of(sheet: Sheet) -> str:
    return f"{sheet.board}@{sheet.run.number}" if sheet.run and sheet.run.number else sheet.board


def check_scales(sheets: Sequence[Sheet], choices: Choices) -> None:
    """Unless the user has said what the scores are, 75 beside 0.9 is more likely a percentage."""
    labels = {sheet.bounded: label_of(sheet) for sheet in sheets}
    if len(labels) > 1 and not (choices.score_column or choices.metric):
        raise InputError(
            f"The scores of {labels[True]} lie from 0 to 1, but those of {labels[False]} do not. "
            "Put them on one scale; or, if they are, name them with --score-column or --metric."
        )


def side_by_side(sheets: Sequence[Sheet], rename: bool = True) -> Sheet:
    """Several sheets as one. Nothing is pooled: a variant in more than one has a row for each."""
    if len(sheets) == 1:
        return sheets[0]
    labels = [label_of(sheet) for sheet in sheets]
    if rename and len(set(labels)) < len(labels):
        raise InputError(f"The same source is given twice: {', '.join(labels)}.")
    for label, sheet in zip(labels, sheets, strict=True):
        if rename and sheet.epsilon is not None:
            raise InputError(
                f"{label} was a race. Resume it without --race to compare it with others."
            )
    cases = list(dict.fromkeys(case for sheet in sheets for case in sheet.cases))
    places = {case: place for place, case in enumerate(cases)}
    uses = Counter(entry.name for sheet in sheets for entry in sheet.entries)
    entries, owners = [], {}
    for label, sheet in zip(labels, sheets, strict=True):
        moves = np.array([places[case] for case in sheet.cases], np.intp)
        for entry in sheet.entries:
            name = f"{label}/{entry.name}" if rename and uses[entry.name] > 1 else entry.name
            moved = replace(entry.moved(moves), name=name)
            if moved.outcomes and name != entry.name:
                moved.outcomes = [replace(outcome, variant=name) for outcome in moved.outcomes]
            entries.append(moved)
            owners[name] = sheet, entry.name

    def detail(outcome: Outcome) -> CellDetail:
        sheet, name = owners[outcome.variant]
        return replace(sheet.detail(replace(outcome, variant=name)), outcome=outcome)

    return Sheet(
        board=" + ".join(labels),
        entries=entries,
        cases=cases,
        bounded=all(sheet.bounded for sheet in sheets),
        metric=" + ".join(dict.fromkeys(sheet.metric for sheet in sheets if sheet.metric)) or None,
        notes=list(dict.fromkeys(note for sheet in sheets for note in sheet.notes)),
        fields=lambda: {c: fields for s in reversed(sheets) for c, fields in s.fields()}.items(),
        detail=detail,
    )


def on_shared_cases(sheet: Sheet) -> tuple[Sheet, bool]:
    """The sheet cut down to the cases that every variant has; and whether there are any."""
    is_full = sheet.run is not None and is_planned(sheet.run)
    if is_full or all(entry.is_in_order(len(sheet.cases)) for entry in sheet.entries):
        return sheet, True
    having = np.zeros(len(sheet.cases), np.intp)
    for entry in sheet.entries:
        having[entry.case] += 1
    is_shared = having == len(sheet.entries)
    shared, some = int(is_shared.sum()), int((having > 0).sum())
    if shared == len(sheet.cases):
        return sheet, True
    if not shared:
        note = "No case was run by all, so each is scored on its own cases, as independent samples."
        return replace(sheet, notes=[*sheet.notes, note]), False
    places = np.where(is_shared, is_shared.cumsum() - 1, -1)
    note = (
        f"The variants ran different cases: compared on the {shared:,} of {some:,} that all share."
    )
    return replace(
        sheet,
        entries=[entry.moved(places) for entry in sheet.entries],
        cases=[case for case, kept in zip(sheet.cases, is_shared, strict=True) if kept],
        notes=[*sheet.notes, *([note] if shared < some else [])],
    ), True
