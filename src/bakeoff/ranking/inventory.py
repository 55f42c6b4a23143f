"""What a store holds: its boards, and their runs."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from bakeoff.records.errors import InputError
from bakeoff.records.listing import Listing
from bakeoff.store.boards import all_boards, find_board
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, runs_of
from bakeoff.store.tallies import tallies_of


class RunLine(msgspec.Struct):
    board: str
    run: int
    started: datetime
    variants: int
    cases: int
    reps: int
    shots: int
    cells: int
    unmeasured: int
    seed: int
    commit: str | None
    continues: int | None
    settings: dict[str, Any]


class BoardLine(msgspec.Struct):
    board: str
    kind: str
    runs: int | None
    variants: int
    outcomes: int
    written: datetime


def list_runs(db: Database, board: str | None = None) -> Listing:
    """The runs of one board or of all, the latest first."""
    boards = [find_board(db, board)] if board else all_boards(db)
    if board and boards[0].kind == "live":
        raise InputError(f"{board!r} is a live board, which has no runs. Try `bakeoff show`.")
    runs = [stored for each in boards for stored in runs_of(db, each.name)]
    return Listing(
        "Runs",
        [_run_line(stored) for stored in sorted(runs, key=lambda stored: -stored.id)],
        ["board", "run", "started", "variants", "cells", "unmeasured", "commit"],
        "No runs yet. Start with `bakeoff init`, then `bakeoff run eval.py`.",
    )


def list_boards(db: Database) -> Listing:
    lines: list[msgspec.Struct] = []
    for board in all_boards(db):
        written = datetime.fromtimestamp(int(board.written_at), UTC)
        if runs := runs_of(db, board.name):
            variants, outcomes = len(runs[0].run.variants), runs[0].measured()
        else:
            tallies = tallies_of(db, board.id).values()
            variants, outcomes = len(tallies), sum(tally.score.n for tally in tallies)
        lines.append(
            BoardLine(board.name, board.kind, len(runs) or None, variants, outcomes, written)
        )
    empty = "No boards yet. Start with `bakeoff init`, then `bakeoff run eval.py`."
    return Listing("Boards", lines, list(BoardLine.__struct_fields__), empty)


def _run_line(stored: StoredRun) -> RunLine:
    run = stored.run
    return RunLine(
        board=run.board,
        run=run.number,
        started=datetime.fromisoformat(run.started_at),
        variants=len(run.variants),
        cases=run.cases,
        reps=run.reps,
        shots=run.shots,
        cells=run.cells,
        unmeasured=run.cells - stored.measured(),
        seed=run.seed,
        commit=run.git_commit,
        continues=run.continues,
        settings=run.settings["asked"] | run.settings["runner"] | {"flags": run.settings["flags"]},
    )
