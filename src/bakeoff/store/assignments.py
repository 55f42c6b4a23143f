"""Which variant each request was given, and the answers that an experiment waits for."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from bakeoff.store.database import Database

NO_EXPERIMENT = 0
ASSIGNMENT_ID = re.compile(r"a([0-9]{10,18})-([0-9a-f]{8})")


class Routed(NamedTuple):
    """An assignment. `unit` is the first one of the same key, where this is a later one. It is in
    a test if it has a `deadline`; `odds` then holds every arm's probability, as JSON."""

    board_id: int
    variant_id: int
    at: float
    probability: float
    key: str | None
    experiment_id: int = NO_EXPERIMENT
    arm: int | None = None
    odds: str | None = None
    unit: int | None = None
    deadline: float | None = None
    metric: str | None = None


class Found(NamedTuple):
    number: int
    routed: Routed
    board: str
    variant: str
    early_rating: int | None
    has_outcome: bool


_COLUMNS = ", ".join(Routed._fields)
_OWN_COLUMNS = ", ".join(f"a.{name}" for name in Routed._fields)
_INSERT = f"INSERT INTO assignments (nonce, {_COLUMNS}) SELECT ?{', ?' * len(Routed._fields)}"
_WHILE_TESTING = (
    f"{_INSERT} FROM boards AS b JOIN experiments AS e ON e.id = b.experiment_id"
    " WHERE b.id = ? AND e.id = ? AND e.odds = ?"
)
_FIND = (
    f"SELECT {_OWN_COLUMNS}, b.name, v.name, (SELECT rating FROM early_ratings WHERE uid = ?),"
    " EXISTS (SELECT 1 FROM outcomes WHERE board_id = a.board_id AND uid = ?)"
    " FROM assignments AS a JOIN boards AS b ON b.id = a.board_id"
    " JOIN variants AS v ON v.id = a.variant_id WHERE a.id = ? AND nonce = ?"
)


def add_assignment(db: Database, routed: Routed, odds: str | None) -> str | None:
    """The id holds the row's number, to find it by, and a nonce, so that it cannot be guessed.

    With `odds`, nothing is added unless its experiment still runs at those.
    """
    nonce = os.urandom(4).hex()
    test = (routed.board_id, routed.experiment_id, odds) if odds else ()
    number = db.insert(_WHILE_TESTING if odds else _INSERT, (nonce, *routed, *test))
    return None if number is None else f"a{number:010}-{nonce}"


def find_assignment(db: Database, uid: str) -> Found | None:
    match = ASSIGNMENT_ID.fullmatch(uid)
    rows = db.query(_FIND, (uid, uid, int(match[1]), match[2])) if match else None
    return Found(int(match[1]), Routed(*rows[0][:-4]), *rows[0][-4:]) if match and rows else None


def first_of_key(
    db: Database, board_id: int, experiment_id: int, key: str
) -> tuple[int, Routed] | None:
    rows = db.query(
        f"SELECT id, {_COLUMNS} FROM assignments WHERE board_id = ? AND experiment_id = ?"
        " AND key = ? AND unit IS NULL ORDER BY id DESC LIMIT 1",
        (board_id, experiment_id, key),
    )
    return (rows[0][0], Routed(*rows[0][1:])) if rows else None


def add_answer(db: Database, found: Found, metric: str, value: float, now: float) -> None:
    """Pass a value to the assignment's experiment, if that tests this metric and still waits."""
    routed = found.routed
    if routed.metric == metric and routed.deadline is not None and now <= routed.deadline:
        # Without a key, the first answer may already have been observed, so it is the one to count.
        again = "NOTHING" if routed.key is None else "UPDATE SET value = excluded.value"
        unit = routed.unit or found.number
        db.each(
            "INSERT INTO answers (unit, assignment_id, experiment_id, arm, value)"
            " VALUES (?, ?, ?, ?, ?)"
            f" ON CONFLICT (unit, assignment_id) DO {again}",
            [(unit, found.number, routed.experiment_id, routed.arm, float(value))],
        )


def latest_numbers(db: Database) -> tuple[int, int]:
    """Of the newest assignment and the newest answer."""
    [(assignment, answer)] = db.query(
        "SELECT (SELECT max(id) FROM assignments), (SELECT max(id) FROM answers)"
    )
    return assignment or 0, answer or 0


def units_by_arm(db: Database, experiment_id: int, after: int) -> list[tuple[int, int]]:
    return db.query(
        "SELECT arm, count(*) FROM assignments WHERE id > ? AND experiment_id = ?"
        " AND unit IS NULL AND deadline IS NOT NULL GROUP BY arm",
        (after, experiment_id),
    )


def answered_by_arm(
    db: Database, experiment_id: int, after: int, open_after: int
) -> list[tuple[int, int]]:
    """Units past `open_after` whose first answer came after the answer `after`."""
    return db.query(
        "SELECT arm, count(*) FROM answers AS a WHERE id > ? AND experiment_id = ? AND unit + 0 > ?"
        " AND NOT EXISTS (SELECT 1 FROM answers WHERE unit = a.unit AND id + 0 < a.id)"
        " GROUP BY arm",
        (after, experiment_id, open_after),
    )


class Unit(NamedTuple):
    number: int
    arm: int
    odds: str
    deadline: float
    is_keyed: bool
    value: float | None


def units_after(db: Database, experiment_id: int, after: int) -> Iterator[Unit]:
    """In assignment order, read in growing batches since the first is often still open."""
    size = 1
    while True:
        rows = db.query(
            "SELECT id, arm, odds, deadline, key IS NOT NULL,"
            " (SELECT avg(value) FROM answers WHERE unit = a.id)"
            " FROM assignments AS a WHERE id > ? AND experiment_id = ? AND unit IS NULL"
            " AND deadline IS NOT NULL ORDER BY id LIMIT ?",
            (after, experiment_id, size),
        )
        yield from map(Unit._make, rows)
        if len(rows) < size:
            return
        after, size = rows[-1][0], min(size * 64, 4096)
