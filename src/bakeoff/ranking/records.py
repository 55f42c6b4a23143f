"""Each live variant with its record, and which record is best."""

from bakeoff.records.live import LiveVariant
from bakeoff.stats.independent import wilson_bound
from bakeoff.store.database import Database
from bakeoff.store.tallies import Tally, tallies_of
from bakeoff.store.variants import StoredVariant, current_variants


def records_of(
    db: Database, board_id: int, since: float | None = None
) -> list[tuple[StoredVariant, Tally]]:
    tallies = tallies_of(db, board_id, since)
    return [(stored, tallies[stored.row]) for stored in current_variants(db, board_id).values()]


def by_bound(variant: LiveVariant, tally: Tally) -> tuple[float, float, int, bool, str]:
    """The order of a role's table and of `best()`. What is untried precedes what only failed."""
    score = tally.score
    bound, failures = wilson_bound(score.total, score.n), score.n - tally.successes
    return -round(bound, 12), -(score.mean or 0), failures, not variant.default, variant.id
