"""Picking the cells behind some standings: all, the failures, or the disagreements."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from bakeoff.ranking.grid import grid_of
from bakeoff.ranking.sheets import label_of
from bakeoff.records.errors import InputError
from bakeoff.records.listing import CellListing, Listing
from bakeoff.records.outcome import Outcome
from bakeoff.records.score import PASS_SCORE
from bakeoff.records.sheet import Sheet
from bakeoff.records.validation import selected
from bakeoff.store.boards import StoredBoard, roles_of
from bakeoff.store.database import Database
from bakeoff.store.outcomes import outcomes_of
from bakeoff.store.variants import current_variants


def list_cells(
    sheet: Sheet,
    *,
    variants: Iterable[str] | None = None,
    cases: Iterable[str] | None = None,
    failures: bool = False,
    disagree: Sequence[str] | None = None,
    limit: int | None = None,
) -> CellListing:
    """`failures` are the cells that did not pass, for any reason. Two variants `disagree` on a
    case that was measured for both, with different mean scores."""
    entries = {entry.name: entry for entry in sheet.entries}
    names = selected("variant", disagree or variants, entries)
    if disagree and len(names) != 2:
        raise InputError("--disagree takes two different variants.")
    sheet = replace(sheet, entries=[entries[name] for name in names])
    wanted = set(selected("case", cases, sheet.cases))
    is_matched = np.array([case in wanted for case in sheet.cases], np.bool_)
    if disagree:
        first, second = grid_of(sheet).scores
        is_matched &= np.abs(first - second) > 1e-12
    has_cell = np.zeros_like(is_matched)
    for entry in sheet.entries:
        ran = slice(None if entry.outcomes is None else len(entry.outcomes))
        has_cell[entry.case[ran][~entry.passes[ran]] if failures else entry.case[ran]] = True
    matched = np.flatnonzero(is_matched & has_cell)
    shown = matched[:limit]
    ids = [sheet.cases[place] for place in shown.tolist()]
    places = np.full(len(sheet.cases), -1)
    places[shown] = np.arange(len(ids))
    by_case: dict[str, list[Outcome]] = {case: [] for case in ids}
    for entry in (each.moved(places) for each in sheet.entries):
        cells = zip(entry.each_outcome(ids), entry.passes.tolist(), strict=False)
        for outcome, passed in sorted(cells, key=lambda cell: cell[0].rep):
            if not (failures and passed):
                by_case[outcome.case].append(outcome)
    details = ([sheet.detail(outcome) for outcome in own] for own in by_case.values())
    pass_score = sheet.entries[0].pass_score if sheet.bounded else None
    return CellListing(label_of(sheet), details, len(ids), len(matched), pass_score)


def list_outcomes(
    db: Database,
    board: StoredBoard,
    *,
    variants: Iterable[str] | None = None,
    failures: bool = False,
    limit: int | None = None,
    **for_evals: object,
) -> Listing:
    """A live board's outcomes, with its roles', the latest first."""
    if any(for_evals.values()):
        raise InputError(f"{board.name!r} is a live board, whose outcomes share no cases.")
    ids = [board.id, *(role.id for role in roles_of(db, board.name).values())]
    known = [name for each in ids for name in current_variants(db, each)]
    names = set(selected("variant", variants, known))
    every = heapq.merge(
        *(outcomes_of(db, each, newest_first=True) for each in ids), key=lambda o: -(o.at or 0)
    )
    wanted = (
        o for o in every if o.variant in names and not (failures and (o.score or 0) >= PASS_SCORE)
    )
    columns = ["at", "variant", "score", "latency_ms", "rating", "error"]
    return Listing("Outcomes", list(islice(wanted, limit)), columns, "No such outcomes.")
