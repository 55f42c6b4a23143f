"""From the name of a source to its standings."""

from collections.abc import Sequence

from bakeoff.ranking.sheets import Sheet, sheet_of, side_by_side
from bakeoff.ranking.standings import compare_in, rank_sheet
from bakeoff.records.standings import Comparison, Standings
from bakeoff.store.database import Database, Location
from bakeoff.store.runs import run_named


def show(*sources: str, store: Location = None, by: str | None = None) -> Standings:
    """The standings of `BOARD`, `BOARD@RUN` or `BOARD@previous`; by default, of the board last
    written to. `by` breaks the scores down by a case field."""
    with Database(store) as db, db.transaction(write=False):
        return rank_sheet(_sheet(db, sources), by)


def compare(a: str, b: str, *sources: str, store: Location = None) -> Comparison:
    """Variant `a` against variant `b`, case by case."""
    with Database(store) as db, db.transaction(write=False):
        return compare_in(_sheet(db, sources), a, b)


def _sheet(db: Database, sources: Sequence[str]) -> Sheet:
    return side_by_side([sheet_of(run_named(db, source)) for source in sources or [""]])
