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
    # Recording an outcome does not touch its board's row until the outcome is tallied.
    rows = db.query(
        "SELECT id, name, kind, written_at, (SELECT max(stored_at) FROM outcomes"
        "  WHERE id > (SELECT outcome_id FROM tallied) AND board_id + 0 = boards.id)"
        " FROM boards WHERE kind = 'live'"
        " OR EXISTS (SELECT 1 FROM runs WHERE board_id = boards.id AND reset_id IS NULL)"
    )
    boards = [StoredBoard(i, name, kind, max(at, last or 0)) for i, name, kind, at, last in rows]
    return sorted(boards, key=lambda board: -board.written_at)


def board_named(db: Database, name: str) -> StoredBoard | None:
    rows = db.query("SELECT id, name, kind, written_at FROM boards WHERE name = ?", (name,))
    return StoredBoard(*rows[0]) if rows else None


def roles_of(db: Database, name: str) -> dict[str, StoredBoard]:
    # "0" follows "/", so this is every name that starts with the board's and a slash.
    rows = db.query(
        "SELECT id, name, kind, written_at FROM boards WHERE name > ? AND name < ? ORDER BY name",
        (f"{name}/", f"{name}0"),
    )
    return {row[1].partition("/")[2]: StoredBoard(*row) for row in rows}


def refuse_url(name: str) -> None:
    """Without repeating it, since it may hold a password."""
    if "://" in name:
        raise InputError("A URL is not a board or a file. Give a store's URL with --store.")


def find_board(db: Database, name: str | None) -> StoredBoard:
    """The board of that name, or else the one last written to."""
    refuse_url(name or "")
    if name and (named := board_named(db, name)):
        return named
    boards = all_boards(db)
    if not boards:
        raise InputError(f"Nothing is stored in {db.path} yet. Start with `bakeoff run EVAL`.")
    if name is None:
        return boards[0]
    raise unknown("board", name, [board.name for board in boards])


def touch_board(db: Database, name: str, kind: Kind) -> int:
    """Note a write to the board, making it if it is new, and give its id."""
    parent, is_role, _ = name.partition("/")
    if is_role:
        touch_board(db, parent, kind)
    [(board_id, stored_kind)] = db.query(
        "INSERT INTO boards (name, kind, written_at) VALUES (?, ?, ?)"
        " ON CONFLICT (name) DO UPDATE SET written_at = excluded.written_at RETURNING id, kind",
        (name, kind, time.time()),
    )
    _check_kind(name, stored_kind, kind)
    return int(board_id)


def refuse_eval(db: Database, name: str) -> None:
    """For a live board that seems to be empty."""
    if board := board_named(db, name.partition("/")[0]):
        _check_kind(board.name, board.kind, "live")


def _check_kind(name: str, kind: Kind, wanted: Kind) -> None:
    if kind != wanted:
        holds = "an eval's runs" if kind == "eval" else "live outcomes"
        raise InputError(f"The board {name!r} holds {holds}. Choose another name.")
