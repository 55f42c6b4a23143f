"""Emptying a board in a way that can be undone, and making that final."""

from bakeoff.records.errors import InputError
from bakeoff.store.boards import StoredBoard
from bakeoff.store.database import Database
from bakeoff.store.outcomes import apply_early_ratings
from bakeoff.store.tallies import bring_up_to_date

_COLUMNS = "board_id, variant_id, uid, alias, at, stored_at, outcome"
_ITS_RESETS = "(SELECT id FROM resets WHERE board_id = ?)"


def contents(db: Database, board: StoredBoard) -> int:
    """The outcomes of a live board, or the runs of an eval's."""
    where = "outcomes WHERE" if board.kind == "live" else "runs WHERE reset_id IS NULL AND"
    return int(db.query(f"SELECT count(*) FROM {where} board_id = ?", (board.id,))[0][0])


def reset(db: Database, board: StoredBoard) -> None:
    """Set aside its outcomes, runs and experiment. Its prompts, champion and history stay."""
    with db.transaction():
        [(reset_id,)] = db.query(
            "INSERT INTO resets (board_id, experiment_id)"
            " SELECT id, experiment_id FROM boards WHERE id = ? RETURNING id",
            (board.id,),
        )
        both = (reset_id, board.id)
        db.query("UPDATE runs SET reset_id = ? WHERE board_id = ? AND reset_id IS NULL", both)
        bring_up_to_date(db)
        db.query(
            f"INSERT INTO reset_outcomes SELECT ?, id, {_COLUMNS} FROM outcomes"
            " WHERE board_id + 0 = ? ORDER BY id",
            both,
        )
        db.query("DELETE FROM outcomes WHERE board_id = ?", (board.id,))
        db.query("UPDATE variants SET tally = '{}' WHERE board_id = ?", (board.id,))
        db.query("UPDATE boards SET experiment_id = NULL WHERE id = ?", (board.id,))
        # The ids of the deleted rows will be used again, so the mark must move back.
        bring_up_to_date(db)


def undo(db: Database, board: StoredBoard) -> None:
    """Put back what the last reset set aside, beside whatever has been recorded since."""
    with db.transaction():
        last = db.query(
            "SELECT id, experiment_id FROM resets WHERE board_id = ? ORDER BY id DESC LIMIT 1",
            (board.id,),
        )
        if not last:
            raise InputError(f"{board.name!r} has no reset to undo.")
        [(reset_id, experiment_id)] = last
        db.query("UPDATE runs SET reset_id = NULL WHERE reset_id = ?", (reset_id,))
        db.query(
            f"INSERT INTO outcomes ({_COLUMNS}) SELECT {_COLUMNS} FROM reset_outcomes"
            " WHERE reset_id = ? ORDER BY id ON CONFLICT DO NOTHING",
            (reset_id,),
        )
        db.query("DELETE FROM reset_outcomes WHERE reset_id = ?", (reset_id,))
        db.query("DELETE FROM resets WHERE id = ?", (reset_id,))
        db.query(
            "UPDATE boards SET experiment_id = coalesce(experiment_id, ?) WHERE id = ?",
            (experiment_id, board.id),
        )
        apply_early_ratings(db, board.id)
        bring_up_to_date(db)


def purge(db: Database, board: StoredBoard) -> None:
    """Delete for good what resets set aside, and the users' keys that were routed meanwhile."""
    its_runs = f"(SELECT id FROM runs WHERE reset_id IN {_ITS_RESETS})"
    with db.transaction():
        if db.has_outlines:
            db.query(f"DELETE FROM outlines WHERE run_id IN {its_runs}", (board.id,))
        for statement in (
            f"DELETE FROM cells WHERE run_id IN {its_runs}",
            f"DELETE FROM run_cases WHERE run_id IN {its_runs}",
            f"DELETE FROM runs WHERE reset_id IN {_ITS_RESETS}",
            f"DELETE FROM reset_outcomes WHERE reset_id IN {_ITS_RESETS}",
            "DELETE FROM resets WHERE board_id = ?",
            # The rows stay: requests in flight have their ids, and experiments count on the order.
            "UPDATE assignments SET key = NULL WHERE board_id = ? AND key IS NOT NULL",
        ):
            db.query(statement, (board.id,))
