"""A board's champion, its experiments and its history."""

from typing import NamedTuple

import msgspec

from bakeoff.records.decoding import reader
from bakeoff.records.encoding import to_json
from bakeoff.records.experiment import Decision, Ending, Event, Terms
from bakeoff.stats.sequential import Balance, Evidence
from bakeoff.store.database import Database
from bakeoff.store.variants import StoredVariant, stored_variant


class Counts(msgspec.Struct):
    """Of one arm's units."""

    units: int = 0
    answered: int = 0
    observed: int = 0
    missing: int = 0
    total: float = 0

    @property
    def pending(self) -> int:
        return self.units - self.answered - self.missing


class Pair(msgspec.Struct):
    """One challenger against the control. `trail` has a point each time the test grows by a
    twentieth: observations, lift, evidence for, and evidence against."""

    evidence: Evidence = msgspec.field(default_factory=Evidence)
    verdict: Decision = "collecting"
    assigned: Balance = msgspec.field(default_factory=Balance)
    lost: Balance = msgspec.field(default_factory=Balance)
    trail: list[tuple[int, float, float, float]] = []


class Progress(msgspec.Struct):
    """How far a test has got. It has counted assignments up to `seen` and answers up to `heard`,
    and has observed every unit up to `taken`."""

    fraction: float
    ramp: bool
    counts: list[Counts]
    pairs: list[Pair]
    seen: int
    heard: int
    taken: int
    ended: Ending | None = None


class Experiment(msgspec.Struct):
    """`arms` are variant rows, the control's first."""

    id: int
    board: str
    board_id: int
    champion: str
    terms: Terms
    arms: list[int]
    progress: Progress


class Traffic(NamedTuple):
    """All that routing needs to know of a board. `odds` is None unless a test is running."""

    champion: StoredVariant | None
    experiment_id: int | None
    terms: str | None
    arms: str | None
    odds: str | None


_terms = reader(Terms)
_arms, _event = reader(list[int]), reader(Event)
_progress = reader(Progress)


def traffic_of(db: Database, board_id: int) -> Traffic:
    rows = db.query(
        "SELECT v.id, v.name, v.definition, e.id, e.terms, e.arms, e.odds FROM boards AS b"
        " LEFT JOIN experiments AS e ON e.id = b.experiment_id LEFT JOIN variants AS v"
        " ON v.board_id = b.id AND v.name = b.champion AND v.is_current = 1 WHERE b.id = ?",
        (board_id,),
    )
    row = rows[0] if rows else (None,) * 7
    return Traffic(stored_variant(*row[:3]) if row[0] else None, *row[3:])


def current_experiment(db: Database, board_id: int) -> Experiment | None:
    """The board's latest experiment, running or ended, as it was last saved."""
    for number, board, champion, terms, arms, progress in db.query(
        "SELECT e.id, b.name, b.champion, terms, arms, progress FROM boards AS b"
        " JOIN experiments AS e ON e.id = b.experiment_id WHERE b.id = ?",
        (board_id,),
    ):
        rows = _arms(arms)
        return Experiment(
            number, board, board_id, champion, _terms(terms), rows, _progress(progress)
        )
    return None


def earlier_terms(db: Database, board_id: int) -> list[Terms]:
    rows = db.query("SELECT terms FROM experiments WHERE board_id = ? ORDER BY id", (board_id,))
    return [_terms(text) for (text,) in rows]


def add_experiment(db: Database, board_id: int, terms: Terms, arms: list[int]) -> int:
    [(number,)] = db.query(
        "INSERT INTO experiments (board_id, terms, arms, progress) VALUES (?, ?, ?, '')"
        " RETURNING id",
        (board_id, to_json(terms), to_json(arms)),
    )
    db.query("UPDATE boards SET experiment_id = ? WHERE id = ?", (number, board_id))
    return int(number)


def save_progress(db: Database, experiment: Experiment, odds: list[float] | None) -> None:
    db.query(
        "UPDATE experiments SET progress = ?, odds = ? WHERE id = ?",
        (to_json(experiment.progress), odds and to_json(odds), experiment.id),
    )


def set_champion(db: Database, board_id: int, name: str) -> None:
    db.query("UPDATE boards SET champion = ? WHERE id = ?", (name, board_id))


def add_event(db: Database, board_id: int, event: Event) -> Event:
    db.query("INSERT INTO events (board_id, event) VALUES (?, ?)", (board_id, to_json(event)))
    return event


def events_of(db: Database, board_id: int) -> list[Event]:
    rows = db.query("SELECT event FROM events WHERE board_id = ? ORDER BY id", (board_id,))
    return [_event(text) for (text,) in rows]
