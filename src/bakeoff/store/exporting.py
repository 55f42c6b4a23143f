"""Reading all that a live board holds, a row at a time."""

from collections.abc import Iterator

from bakeoff.records.decoding import read_outcome
from bakeoff.records.export import Wording
from bakeoff.records.outcome import Outcome
from bakeoff.store.database import Database
from bakeoff.store.variants import stored_variant


def wordings_of(db: Database, board_id: int, role: str | None) -> dict[int, Wording]:
    """By row, the earliest first."""
    sql = "SELECT id, name, definition, is_current FROM variants WHERE board_id = ? ORDER BY id"
    return {
        row: Wording(stored_variant(row, name, definition).variant, role, bool(is_current))
        for row, name, definition, is_current in db.query(sql, (board_id,))
    }


def outcomes_with_origins(db: Database, board_id: int) -> Iterator[tuple[Outcome, int, str | None]]:
    """Each with the row of its wording, and its assignment."""
    sql = "SELECT outcome, variant_id, alias FROM outcomes WHERE board_id + 0 = ? ORDER BY id"
    return ((read_outcome(text), row, alias) for text, row, alias in db.stream(sql, (board_id,)))
