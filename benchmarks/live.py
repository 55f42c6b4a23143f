"""Live boards: one call at a time, beside bare SQLite"""

import random
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import bakeoff
from bakeoff.store.sqlite import Sqlite
from benchmarks.measuring import head, row, seconds_each, taking_turns

_NAMES = [f"profile-{number}" for number in range(8)]
_INSERT = "INSERT INTO outcomes VALUES (?, ?, ?, ?, ?)"
_GROUP_BY = (
    "SELECT variant, count(*), avg(success), avg(latency), avg(input), avg(output)"
    " FROM outcomes GROUP BY variant"
)
chance = random.Random(0)


def _request() -> tuple[str, dict[str, float]]:
    return chance.choice(_NAMES), {
        "success": chance.random() < 0.7,
        "latency_ms": chance.lognormvariate(7, 0.8),
        "input_tokens": 1200,
        "output_tokens": 300,
    }


# Drawn beforehand: time spent on both sides of a ratio would shrink it.
_REQUESTS = [_request() for _ in range(100_000)]
_requests = cycle(_REQUESTS)
_rows = cycle([(name, *fields.values()) for name, fields in _REQUESTS])
_keys = cycle([f"user-{chance.randrange(100_000)}" for _ in _REQUESTS])


class Subject:
    """A board in an experiment that never ends, and a bare table for the same outcomes."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.store = folder / "store.db"
        self.board = bakeoff.Board("bench", self.store, seed=0)
        self.board.start_experiment(*_NAMES[:2], fraction=0.5, threshold=1e-6)
        self.bare = sqlite3.connect(folder / "bare.db")
        self.bare.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE outcomes (variant, success, latency, input, output)"
        )

    def insert(self) -> None:
        self.bare.execute(_INSERT, next(_rows))
        self.bare.commit()

    def record(self) -> None:
        name, fields = next(_requests)
        self.board.record(name, **fields)

    def fill(self, outcomes: int) -> None:
        for _ in range(outcomes // 2):
            self.record()
            _serve(self.board)
        self.bare.executemany(_INSERT, islice(_rows, outcomes))
        self.bare.commit()


def _serve(board: bakeoff.Board, keyed: bool = False, reason: str = "experiment") -> None:
    assignment = board.route(next(_keys) if keyed else None)
    if assignment.reason != reason:  # a fallback, or a test that has ended, is less work
        sys.exit(f"A request was routed by {assignment.reason}, not by {reason}.")
    board.record(assignment, **next(_requests)[1])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        _writing(Subject(Path(name, "writing")), Subject(Path(name, "keyed")))
        small, large = Subject(Path(name, "small")), Subject(Path(name, "large"))
        small.fill(10_000)
        large.fill(1_000_000)
        _reading(small, large)


def _writing(subject: Subject, keyed: Subject) -> None:
    """Keys have a board of their own: an open one holds up the test's work on all later units."""
    role = subject.board.role("backend")
    role.register_starters()
    calls: dict[str, Callable[[], object]] = {
        "Bare insert and commit": subject.insert,
        "`record`": subject.record,
        "`route` + `record`, in an experiment": partial(_serve, subject.board),
        "The same, with keys": partial(_serve, keyed.board, keyed=True),
        "`route` + `record`, by Thompson sampling": partial(_serve, role, reason="thompson"),
    }
    took = taking_turns(calls, times=4000)
    head("Call", "Time", "Against bare")
    for title, seconds in took.items():
        row(title, f"{seconds * 1e6:.0f} µs", f"{seconds / next(iter(took.values())):.1f}×")


def _reading(small: Subject, large: Subject) -> None:
    print()
    head("Call", "10,000 outcomes", "1,000,000 outcomes", "Growth")
    took = {}
    for name in ("standings", "best", "experiment"):
        rounds = [[_read(subject.board, name) for subject in (small, large)] for _ in range(5)]
        few, took[name] = map(median, zip(*rounds, strict=True))
        row(
            f"`{name}`",
            f"{few * 1e3:.2f} ms",
            f"{took[name] * 1e3:.2f} ms",
            f"{took[name] / few:.1f}×",
        )
    few, many = (seconds_each(partial(_grouped, subject)) for subject in (small, large))
    row("A plain GROUP BY", f"{few * 1e3:.1f} ms", f"{many * 1e3:.0f} ms", f"{many / few:.0f}×")
    print(f"\nAt 1,000,000, `standings` is {many / took['standings']:.0f}× faster than that.")


def _read(board: bakeoff.Board, name: str) -> float:
    """The mean time of a call on a board that is in use. A reader adds the outcomes that came after
    the last tally, so these calls cover every number of them."""
    read, seconds = getattr(board, name), 0.0
    for _ in range(Sqlite.tally_every):
        _serve(board)
        seconds += seconds_each(read, rounds=1)
    return seconds / Sqlite.tally_every


def _grouped(subject: Subject) -> None:
    subject.bare.execute(_GROUP_BY).fetchall()
