"""Reading all that a run or a live board holds, a row at a time."""

from collections.abc import Iterator

from bakeoff.records.decoding import reader
from bakeoff.records.export import Wording
from bakeoff.records.outcome import Call, Outcome
from bakeoff.store.database import Database
from bakeoff.store.runs import OF_A_CASE, StoredRun
from bakeoff.store.tallies import read_outcome
from bakeoff.store.variants import stored_variant

_calls = reader(list[Call])


def cells_by_case(stored: StoredRun) -> dict[str, int]:
    sql = (
        "SELECT case_id, count(*) FROM run_cases JOIN cells USING (run_id, slot)"
        " WHERE run_id = ? GROUP BY case_id"
    )
    return dict(stored.db.stream(sql, (stored.id,)))


def results_of(stored: StoredRun, case_id: str) -> Iterator[tuple[Outcome, list[Call]]]:
    sql = f"SELECT outcome, calls FROM cells WHERE {OF_A_CASE} ORDER BY variant, rep"
    for outcome, calls in stored.db.stream(sql, (stored.id, stored.id, case_id)):
        yield read_outcome(outcome), _calls(calls)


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
