"""The named boards of a store."""

import time
from typing import Literal, NamedTuple, TypeAlias

from bakeoff.records.errors import InputError, unknown
from bakeoff.store.database import Database

Kind: TypeAlias = Literal["eval", "live"]


class StoredBoard(NamedTuple):
    id: int
    name: str
    kind: Kind
    written_at: float


def all_boards(db: Database) -> list[StoredBoard]:
    """Every board, the one last written to first."""
    rows = db.query("SELECT id, name, kind, written_at FROM boards ORDER BY written_at DESC")
    return [StoredBoard(*row) for row in rows]


def find_board(db: Database, name: str | None) -> StoredBoard:
    """The board of that name, or else the one last written to."""
    boards = all_boards(db)
    if not boards:
        raise InputError(f"Nothing is stored in {db.path} yet. Start with `bakeoff run EVAL`.")
    for board in boards:
        if name in (None, board.name):
            return board
    raise unknown("board", name, [board.name for board in boards])


def touch_board(db: Database, name: str, kind: Kind) -> int:
    """Note a write to the board, making it if it is new, and give its id."""
    [(board_id, stored_kind)] = db.query(
        "INSERT INTO boards (name, kind, written_at) VALUES (?, ?, ?)"
        " ON CONFLICT (name) DO UPDATE SET written_at = excluded.written_at RETURNING id, kind",
        (name, kind, time.time()),
    )
    if stored_kind != kind:
        holds = "an eval's runs" if stored_kind == "eval" else "live outcomes"
        raise InputError(f"The board {name!r} holds {holds}. Choose another name.")
    return int(board_id)
