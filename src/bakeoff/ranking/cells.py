"""Picking the cells behind some standings: all, the failures, or the disagreements."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from bakeoff.ranking.case_grid import CaseGrid
from bakeoff.records.errors import InputError
from bakeoff.records.listing import CellListing, Listing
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
    names = selected("variant", disagree or variants, (entry.name for entry in sheet.entries))
    if disagree and len(names) != 2:
        raise InputError("--disagree takes two different variants.")
    grid = CaseGrid(sheet)
    is_matched = grid.matching("failures" if failures else "run", names)
    if disagree:
        is_matched &= grid.matching("disagreements", names)
    if cases is not None:
        wanted = set(selected("case", cases, sheet.cases))
        is_matched &= [case in wanted for case in sheet.cases]
    matched = np.flatnonzero(is_matched)
    return replace(grid.cells(matched[:limit].tolist(), names, failures), matched=len(matched))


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
