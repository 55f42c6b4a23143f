"""Importing files: results as a run of an eval's board, and logs as a live board's outcomes."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from bakeoff.ranking.outlines import keep_outline
from bakeoff.ranking.sheets import check_scales, side_by_side
from bakeoff.readers.results import read_sources
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.export import ExportedLog, WholeRun
from bakeoff.records.held import sheet_of
from bakeoff.records.names import checked_board_name, role_board_name
from bakeoff.records.numbers import counted, some
from bakeoff.records.outcome import Outcome
from bakeoff.records.run import Run
from bakeoff.records.secrets import protect_environment
from bakeoff.records.sheet import Sheet, check_size
from bakeoff.records.validation import validated
from bakeoff.store.boards import find_board
from bakeoff.store.database import Database, Location
from bakeoff.store.importing import board_for, import_logs
from bakeoff.store.runs import StoredRun, runs_of
from bakeoff.store.variants import current_variants, wording_row
from bakeoff.transfer.runs import digests_of, whole_run


class Imported(msgspec.Struct, frozen=True):
    """`added` counts the outcomes that were new. `run` holds them, unless the board is live."""

    board: str
    run: int | None
    added: int
    text: str
    notes: list[str] = []

    def __str__(self) -> str:
        return "\n".join([*self.notes, self.text])


def import_results(
    *sources: Any, board: str, store: Location = None, **choices: str | None
) -> Imported:
    """Store what files, folders and data frames hold: all of it or, on any error, none."""
    name = role_board_name(board)
    if not sources:
        raise InputError("Name a file, a folder or a data frame to import.")
    protect_environment()
    sheets, logs = read_sources(sources, how := validated(choices, Choices))
    if sheets:
        check_scales(sheets, how)
        return _import_sheets(sheets, checked_board_name(name), store)
    return _import_logs(logs, name, store)


def _import_sheets(sheets: list[Sheet], board: str, store: Location) -> Imported:
    sheet = side_by_side(sheets)
    check_size(sheet.board, len(sheet.entries), len(sheet.cases))
    whole = whole_run(sheet)
    digests = digests_of(whole, [entry.name for each in sheets for entry in each.entries])
    added, notes = len(whole.results()), list(sheet.notes)
    with Database(store, create=True) as db:
        with db.transaction():
            runs = runs_of(db, board)
            for each in runs:
                if set(digests) <= set(_digests_in(each, whole.run)):
                    text = f"Added nothing: run {each.run.number} of {board} holds these already."
                    return Imported(board, each.run.number, 0, text)
            if previous := next((each for each in runs if each.run.imported is not None), None):
                whole = _carrying_over(previous, sheet, whole, digests, notes)
            run = replace(whole.run, board=board, imported=digests, continues=None)
            stored = StoredRun.create(db, run, whole.cases())
            stored.save(whole.results())
        del whole
        keep_outline(stored)
    size = f"{counted(added, 'outcome')} of {counted(len(sheet.entries), 'variant')}"
    return Imported(
        board, run.number, added, f"Added {size} to {board}, as run {run.number}.", notes
    )


def _digests_in(stored: StoredRun, new: Run) -> list[str]:
    if stored.run.imported is not None:
        return stored.run.imported
    is_its_export = (stored.run.started_at, stored.run.seed) == (new.started_at, new.seed)
    return digests_of(stored) if is_its_export else []


def _carrying_over(
    previous: StoredRun, sheet: Sheet, whole: WholeRun, digests: list[str], notes: list[str]
) -> WholeRun:
    """The new run with the previous one's variants of other names, whose digests are added."""
    old, names = previous.run, {entry.name for entry in sheet.entries}
    kept = [variant.name for variant in old.variants if variant.name not in names]
    if again := [variant.name for variant in old.variants if variant.name in names]:
        notes.append(f"The earlier results of {some(again)} stay in run {old.number}.")
    if not kept:
        return whole
    if reason := _difference(old, whole.run):
        notes.append(f"Did not carry over {some(kept)} from run {old.number}: {reason}.")
        return whole
    earlier = sheet_of(previous)
    earlier.entries = [entry for entry in earlier.entries if entry.name not in names]
    both = side_by_side([sheet, earlier], rename=False)
    check_size(both.board, len(both.entries), len(both.cases))
    pairs = zip(old.variants, old.imported or (), strict=False)
    digests += [digest for variant, digest in pairs if variant.name not in names]
    notes.append(f"Carried over {some(kept)} from run {old.number}.")
    return whole_run(both)


def _difference(old: Run, new: Run) -> str | None:
    if old.epsilon is not None or new.epsilon is not None:
        return "a race stands alone"
    if old.metric != new.metric:
        return f"it measures {old.metric or 'score'}, and this {new.metric or 'score'}"
    if old.bounded != new.bounded:
        return "only one of the two is scored from 0 to 1"
    if old.shots != new.shots or (old.scorer and new.scorer and old.scorer != new.scorer):
        return "it was scored in another way"
    return None


def _import_logs(
    logs: Sequence[Mapping[str | None, Sequence[Outcome]]], board: str, store: Location
) -> Imported:
    with Database(store, create=True) as db, db.transaction():
        added = import_logs(db, board, logs)
        edited = [name for log in logs for name in _worded_otherwise(db, board, log)]
    read = sum(len(outcomes) for log in logs for outcomes in log.values())
    text = f"Added {counted(added, 'outcome')} to {board}; {read - added:,} were there already."
    note = f"{some(edited)}: worded differently here, so the file's outcomes are kept apart."
    return Imported(board, None, added, text, [note] if edited else [])


def _worded_otherwise(db: Database, board: str, log: object) -> list[str]:
    names = []
    for wording in log.wordings if isinstance(log, ExportedLog) else ():
        variant, board_id = wording.variant, find_board(db, board_for(board, wording.role)).id
        if not (wording.is_current and variant.registered):
            continue
        if wording_row(db, board_id, variant) != current_variants(db, board_id)[variant.id].row:
            names.append(variant.id)
    return names
