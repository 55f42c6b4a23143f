"""Running totals of live outcomes, so that reading a board takes no longer as it grows.

Recording only appends. Every so often the newest outcomes are added to their variants' tallies,
and a reader adds the few that came after.
"""

from collections import defaultdict

import msgspec

from bakeoff.records.decoding import read_outcome, reader
from bakeoff.records.encoding import to_json
from bakeoff.records.outcome import Outcome
from bakeoff.records.score import PASS_SCORE
from bakeoff.stats.histogram import bin_of
from bakeoff.store.database import Database
from bakeoff.store.schema import STRETCH


class Sums(msgspec.Struct, array_like=True):
    """Of the values that were reported."""

    n: int = 0
    total: float = 0
    squares: float = 0

    def add(self, value: float, times: int = 1) -> None:
        self.n += times
        self.total += times * value
        self.squares += times * value * value

    @property
    def mean(self) -> float | None:
        return self.total / self.n if self.n else None


class Tally(msgspec.Struct):
    successes: int = 0
    failed: int = 0
    score: Sums = msgspec.field(default_factory=Sums)
    rating: Sums = msgspec.field(default_factory=Sums)
    input_tokens: Sums = msgspec.field(default_factory=Sums)
    output_tokens: Sums = msgspec.field(default_factory=Sums)
    cost_usd: Sums = msgspec.field(default_factory=Sums)
    latency_ms: Sums = msgspec.field(default_factory=Sums)
    latencies: dict[int, int] = {}

    def add(self, outcome: Outcome) -> None:
        score = outcome.score or 0
        self.score.add(score)
        self.successes += score >= PASS_SCORE
        self.failed += outcome.status == "failed"
        if outcome.rating is not None:
            self.rating.add(outcome.rating)
        if outcome.input_tokens is not None:
            self.input_tokens.add(outcome.input_tokens)
        if outcome.output_tokens is not None:
            self.output_tokens.add(outcome.output_tokens)
        if outcome.cost_usd is not None:
            self.cost_usd.add(outcome.cost_usd)
        if outcome.latency_ms is not None:
            self.latency_ms.add(outcome.latency_ms)
            place = bin_of(outcome.latency_ms)
            self.latencies[place] = self.latencies.get(place, 0) + 1


_tally = reader(Tally)


def tallies_of(db: Database, board_id: int, since: float | None = None) -> dict[int, Tally]:
    """By variant row. With `since`, they are counted afresh from the outcomes. Call it in a
    transaction."""
    tallies: dict[int, Tally] = defaultdict(Tally)
    # "+ 0" keeps the database from walking the board's whole index.
    sql = "SELECT variant_id, outcome FROM outcomes WHERE board_id + 0 = ? AND "
    if since is None:
        stored = "SELECT id, tally FROM variants WHERE board_id = ? AND is_current = 1"
        tallies.update((row, _tally(text)) for row, text in db.query(stored, (board_id,)))
        rows = db.stream(sql + "id > (SELECT outcome_id FROM tallied)", (board_id,))
    else:
        rows = db.stream(sql + "at >= ? AND id >= ?", (board_id, since, first_since(db, since)))
    for row, text in rows:
        tallies[row].add(read_outcome(text))
    return tallies


def first_since(db: Database, since: float) -> int:
    """An id below which every outcome is older than that."""
    [(tallied, stretch)] = db.query(
        "SELECT outcome_id, (SELECT min(number) FROM stretches WHERE latest_at >= ?) FROM tallied",
        (since,),
    )
    return int(tallied if stretch is None else min(tallied, stretch * STRETCH))


def bring_up_to_date(db: Database) -> None:
    with db.transaction():
        tallies: dict[int, Tally] = {}
        written: dict[int, float] = {}
        for board_id, row, stored_at, text in db.stream(
            "SELECT board_id, variant_id, stored_at, outcome FROM outcomes"
            " WHERE id > (SELECT outcome_id FROM tallied) ORDER BY id"
        ):
            if row not in tallies:
                tallies[row] = _stored(db, row)
            tallies[row].add(read_outcome(text))
            written[board_id] = stored_at
        _save(db, tallies)
        db.each(
            "UPDATE boards SET written_at = ? WHERE id = ? AND written_at < ?",
            [(at, board_id, at) for board_id, at in written.items()],
        )
        db.query(
            f"INSERT INTO stretches SELECT id / {STRETCH}, max(at) FROM outcomes"
            " WHERE id > (SELECT outcome_id FROM tallied) GROUP BY 1 ON CONFLICT (number)"
            " DO UPDATE SET latest_at = excluded.latest_at"
            " WHERE excluded.latest_at > stretches.latest_at"
        )
        db.query("UPDATE tallied SET outcome_id = (SELECT coalesce(max(id), 0) FROM outcomes)")


def change_rating(db: Database, outcome_id: int, row: int, old: int | None, new: int) -> None:
    if outcome_id <= db.query("SELECT outcome_id FROM tallied")[0][0]:
        tally = _stored(db, row)
        if old is not None:
            tally.rating.add(old, times=-1)
        tally.rating.add(new)
        _save(db, {row: tally})


def _stored(db: Database, row: int) -> Tally:
    return _tally(db.query("SELECT tally FROM variants WHERE id = ?", (row,))[0][0])


def _save(db: Database, tallies: dict[int, Tally]) -> None:
    rows = [(to_json(tally), row) for row, tally in tallies.items()]
    db.each("UPDATE variants SET tally = ? WHERE id = ?", rows)
