"""Storing the outcomes of users' files: all of them or none, and none twice."""

from collections.abc import Iterable, Mapping, Sequence

from bakeoff.records.outcome import Outcome
from bakeoff.store.boards import touch_board
from bakeoff.store.database import Database
from bakeoff.store.outcomes import add_outcomes


def import_logs(
    db: Database, board: str, logs: Iterable[Mapping[str | None, Sequence[Outcome]]]
) -> int:
    """Each log holds outcomes by role, or under None. Gives the number that were new."""
    added = 0
    with db.transaction():
        for log in logs:
            for role, outcomes in log.items():
                name = board if role is None else f"{board.partition('/')[0]}/{role}"
                added += add_outcomes(db, touch_board(db, name, "live"), outcomes)
        touch_board(db, board, "live")
    return added
