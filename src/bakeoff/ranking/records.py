"""Each live variant with its record, and which record is best."""

from bakeoff.records.live import LiveVariant
from bakeoff.records.standings import PROVISIONAL_UNDER
from bakeoff.stats.independent import wilson_bound
from bakeoff.store.database import Database
from bakeoff.store.tallies import Tally, tallies_of
from bakeoff.store.variants import StoredVariant, current_variants


def records_of(
    db: Database, board_id: int, since: float | None = None
) -> list[tuple[StoredVariant, Tally]]:
    tallies = tallies_of(db, board_id, since)
    return [(stored, tallies[stored.row]) for stored in current_variants(db, board_id).values()]


def by_bound(variant: LiveVariant, tally: Tally) -> tuple[float, float, bool, bool, str]:
    """The order of a role's table and of `best()`. Ties go by id, except that an untried default
    comes first, and what has been given a fair trial and only failed comes last."""
    score = tally.score
    is_hopeless = score.n >= PROVISIONAL_UNDER and not score.total
    is_waiting = variant.default and not score.n
    bound = round(wilson_bound(score.total, score.n), 12)
    return -bound, -(score.mean or 0), is_hopeless, not is_waiting, variant.id
