"""Resetting a board, live or an eval's, with a line in its history."""

import time

from bakeoff.live.experiments import Lab
from bakeoff.records.experiment import Event
from bakeoff.records.times import as_datetime
from bakeoff.store import resets
from bakeoff.store.boards import find_board
from bakeoff.store.database import Database
from bakeoff.store.experiments import add_event


def reset_board(db: Database, name: str, purge: bool = False, now: float | None = None) -> None:
    with db.transaction():
        board = find_board(db, name)
        resets.reset(db, board)
        if purge:
            resets.purge(db, board)
        text = "Reset and purged." if purge else "Reset."
        at = as_datetime(time.time() if now is None else now)
        add_event(db, board.id, Event(at, "reset", text))


def undo_reset(db: Database, name: str, now: float | None = None) -> None:
    now = time.time() if now is None else now
    with db.transaction():
        board = find_board(db, name)
        resets.undo(db, board)
        add_event(db, board.id, Event(as_datetime(now), "restore", "The reset was undone."))
        Lab(db, name, board.id, now).reconcile()
