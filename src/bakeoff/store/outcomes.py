"""Live outcomes: adding, rating and listing them."""

import time
import zlib
from collections.abc import Iterable, Iterator

from bakeoff.records.decoding import read_outcome
from bakeoff.records.encoding import to_json
from bakeoff.records.outcome import Outcome
from bakeoff.store.database import Database
from bakeoff.store.tallies import bring_up_to_date, change_rating, first_since
from bakeoff.store.variants import variant_row

_INTO = "INSERT INTO outcomes (board_id, variant_id, uid, at, stored_at, outcome, alias) "
_AT_ROW = _INTO + "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_BY_NAME = (
    _INTO + "SELECT board_id, id, ?, ?, ?, ?, ? FROM variants"
    " WHERE board_id = ? AND name = ? AND is_current = 1 ON CONFLICT DO NOTHING"
)


def add_outcome(
    db: Database, board_id: int, outcome: Outcome, row: int | None = None, alias: str | None = None
) -> bool:
    """Whether it was new. It goes to the variant `row`, or else to the current one of its name."""
    values = _values(outcome, alias)
    added = db.insert(_BY_NAME, (*values, board_id, outcome.variant)) if row is None else None
    if added is None:
        with db.transaction():
            row = row or variant_row(db, board_id, outcome.variant)
            added = db.insert(_AT_ROW, (board_id, row, *values))
    if added and added % db.tally_every == 0:
        # The outcome is safe either way, and the next turn tallies whatever this one could not.
        db.afterwards(bring_up_to_date)
    return added is not None


def add_new_outcome(db: Database, board_id: int, outcome: Outcome, row: int) -> None:
    """For an assignment's, known to be new. It waits for no answer, which saves a round trip."""
    db.each(_AT_ROW, [(board_id, row, *_values(outcome))])
    # So its number is unknown. The id is random, and picks as many.
    if zlib.crc32(str(outcome.id).encode()) % db.tally_every == 0:
        db.afterwards(bring_up_to_date)


def _values(outcome: Outcome, alias: str | None = None) -> tuple[object, ...]:
    return outcome.id, outcome.at, time.time(), to_json(outcome), alias


def add_outcomes(db: Database, board_id: int, outcomes: Iterable[Outcome]) -> int:
    """Add many at once, and say how many were new."""
    rows: dict[str, int] = {}
    added = 0
    with db.transaction():
        for outcome in outcomes:
            if outcome.variant not in rows:
                rows[outcome.variant] = variant_row(db, board_id, outcome.variant)
            added += bool(db.insert(_AT_ROW, (board_id, rows[outcome.variant], *_values(outcome))))
        bring_up_to_date(db)
    return added


def rate_outcome(db: Database, board_id: int, uid: str, rating: int) -> str | None:
    """Set the rating of the outcome with this id or alias. Gives its id, if there is one."""
    select = "SELECT id, variant_id, outcome FROM outcomes WHERE board_id = ? AND "
    found = db.query(f"{select} uid = ? UNION ALL {select} alias = ?", (board_id, uid) * 2)
    if not found:
        return None
    outcome_id, row, text = found[0]
    outcome = read_outcome(text)
    change_rating(db, outcome_id, row, outcome.rating, rating)
    outcome.rating = rating
    db.query("UPDATE outcomes SET outcome = ? WHERE id = ?", (to_json(outcome), outcome_id))
    return outcome.id


def keep_early_rating(db: Database, uid: str, rating: int) -> None:
    db.query(
        "INSERT INTO early_ratings VALUES (?, ?)"
        " ON CONFLICT (uid) DO UPDATE SET rating = excluded.rating",
        (uid, rating),
    )


def take_early_rating(db: Database, uid: str) -> int | None:
    rows = db.query("DELETE FROM early_ratings WHERE uid = ? RETURNING rating", (uid,))
    return int(rows[0][0]) if rows else None


def apply_early_ratings(db: Database, board_id: int) -> None:
    """For outcomes that were rated while a reset had set them aside."""
    for (uid,) in db.query(
        "SELECT uid FROM early_ratings AS r"
        " WHERE EXISTS (SELECT 1 FROM outcomes WHERE board_id = ? AND uid = r.uid)",
        (board_id,),
    ):
        rate_outcome(db, board_id, uid, take_early_rating(db, uid) or 0)


def outcomes_of(
    db: Database, board_id: int, since: float | None = None, newest_first: bool = False
) -> Iterator[Outcome]:
    """In the order in which they were stored, those of earlier wordings included."""
    rows = db.stream(
        "SELECT outcome FROM outcomes WHERE board_id + 0 = ? AND at >= ? AND id >= ?"
        f" ORDER BY id {'DESC' if newest_first else ''}",
        (board_id, since or 0, first_since(db, since) if since else 0),
    )
    return (read_outcome(text) for (text,) in rows)
