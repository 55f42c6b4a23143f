"""An eval's runs in the store: what was planned, the cases, and each cell as it finishes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, Self

from bakeoff.records.decoding import read_calls, read_outcome, reader
from bakeoff.records.encoding import to_json
from bakeoff.records.errors import ConnectionLost, InputError, unknown
from bakeoff.records.outcome import Call, Outcome, Result
from bakeoff.records.run import Run, RunCase
from bakeoff.store.boards import find_board, touch_board
from bakeoff.store.database import Database
from bakeoff.store.outlines import Outline

_ROWS_AT_ONCE = 500
_OF_A_CASE = "run_id = ? AND slot = (SELECT slot FROM run_cases WHERE run_id = ? AND case_id = ?)"
_run = reader(Run)


class StoredRun:
    """One run, and the reads and writes that belong to it."""

    def __init__(self, db: Database, run_id: int, run: Run) -> None:
        self.db, self.id, self.run = db, run_id, run
        self._slots: dict[str, int] = {}

    @classmethod
    def create(cls, db: Database, run: Run, cases: Sequence[RunCase]) -> Self:
        with db.transaction():
            board_id = touch_board(db, run.board, "eval")
            [(run_id, run.number)] = db.query(
                "INSERT INTO runs (board_id, number, run)"
                " SELECT ?, coalesce(max(number), 0) + 1, '' FROM runs WHERE board_id = ?"
                " RETURNING id, number",
                (board_id, board_id),
            )
            stored = cls(db, run_id, run)
            stored.extend(run, cases)
        return stored

    def extend(self, run: Run, cases: Sequence[RunCase]) -> None:
        """Replace the plan with one that covers it."""
        self.run = run
        with self.db.transaction():
            touch_board(self.db, run.board, "eval")
            self.outline.drop()
            self.db.query("UPDATE runs SET run = ? WHERE id = ?", (to_json(run), self.id))
            if not cases:
                return
            [(last,)] = self.db.query(
                "SELECT max(slot) FROM run_cases WHERE run_id = ?", (self.id,)
            )
            first = (last or 0) + 1
            self._slots = {} if last else {case.id: slot for slot, case in enumerate(cases, first)}
            self.db.each(
                "INSERT INTO run_cases VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run_id, case_id)"
                " DO UPDATE SET position = excluded.position, prompts = excluded.prompts",
                (
                    (self.id, first + at, at, case.id, case.digest, case.fields, case.prompts)
                    for at, case in enumerate(cases)
                ),
            )

    @property
    def outline(self) -> Outline:
        return Outline(self.db, self.id)

    def claim(self) -> AbstractContextManager[None]:
        """Keep other processes from running, and paying for, the same cells."""
        return self.db.claim(
            f"run{self.id}",
            f"Run {self.run.number} of {self.run.board!r} is still going in another process. "
            "Let it finish, or stop it first.",
        )

    def save(self, results: Iterable[Result]) -> None:
        """Outside a transaction, many results may take several commits."""
        if not self._slots:
            sql = "SELECT case_id, slot FROM run_cases WHERE run_id = ?"
            self._slots = dict(self.db.stream(sql, (self.id,)))
        slots = self._slots
        rows = (
            (self.id, slots[o.case], o.variant, o.rep, o.status, to_json(o), to_json(calls))
            for o, calls in results
        )
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            self._surely(
                "INSERT INTO cells VALUES (?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (run_id, slot, variant, rep) DO UPDATE"
                " SET status = excluded.status, outcome = excluded.outcome, calls = excluded.calls",
                batch,
            )

    def owed(self) -> float:
        """The most that can have been spent under a budget, even if the run was killed."""
        return float(self.db.query("SELECT owed_usd FROM runs WHERE id = ?", (self.id,))[0][0])

    def owe(self, usd: float) -> None:
        self._surely("UPDATE runs SET owed_usd = ? WHERE id = ?", [(usd, self.id)])

    def _surely(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        """For a write that is harmless twice, so that a run outlives a restart of the server."""
        # An outer transaction would have gone with its connection.
        for is_last in (self.db.is_in_transaction, True):
            try:
                with self.db.transaction(only=f"run {self.id}"):
                    self.db.each(sql, rows)
                return
            except ConnectionLost:
                if is_last:
                    raise

    def case_ids(self) -> list[str]:
        sql = "SELECT case_id FROM run_cases WHERE run_id = ? ORDER BY position"
        return [case_id for (case_id,) in self.db.stream(sql, (self.id,))]

    def cases(self) -> Iterator[RunCase]:
        sql = (
            "SELECT case_id, digest, fields, prompts FROM run_cases WHERE run_id = ?"
            " ORDER BY position"
        )
        return (RunCase(*row) for row in self.db.stream(sql, (self.id,)))

    def case(self, case_id: str) -> RunCase:
        [row] = self.db.query(
            "SELECT case_id, digest, fields, prompts FROM run_cases"
            " WHERE run_id = ? AND case_id = ?",
            (self.id, case_id),
        )
        return RunCase(*row)

    def outcomes(self) -> list[Outcome]:
        rows = self.db.stream("SELECT outcome FROM cells WHERE run_id = ?", (self.id,))
        return [read_outcome(text) for (text,) in rows]

    def results(self) -> Iterator[tuple[Outcome, list[Call]]]:
        return self._results("run_id = ?", self.id)

    def outcomes_on(self, case_id: str) -> list[Outcome]:
        sql = f"SELECT outcome FROM cells WHERE {_OF_A_CASE}"
        return [read_outcome(text) for (text,) in self.db.query(sql, (self.id, self.id, case_id))]

    def calls(self, outcome: Outcome) -> list[Call]:
        [(text,)] = self.db.query(
            f"SELECT calls FROM cells WHERE {_OF_A_CASE} AND variant = ? AND rep = ?",
            (self.id, self.id, outcome.case, outcome.variant, outcome.rep),
        )
        return read_calls(text)

    def results_on(self, case_id: str) -> Iterator[tuple[Outcome, list[Call]]]:
        return self._results(f"{_OF_A_CASE} ORDER BY variant, rep", self.id, self.id, case_id)

    def _results(self, which: str, *values: object) -> Iterator[tuple[Outcome, list[Call]]]:
        rows = self.db.stream(f"SELECT outcome, calls FROM cells WHERE {which}", values)
        return ((read_outcome(outcome), read_calls(calls)) for outcome, calls in rows)

    def cells_by_case(self) -> dict[str, int]:
        sql = (
            "SELECT case_id, count(*) FROM run_cases JOIN cells USING (run_id, slot)"
            " WHERE run_id = ? GROUP BY case_id"
        )
        return dict(self.db.stream(sql, (self.id,)))

    def counts(self) -> tuple[int, int]:
        """Of the cells that are measured, and of all that are stored."""
        if final := self.final_counts():
            return final
        sql = "SELECT count(nullif(status, 'unmeasured')), count(*) FROM cells WHERE run_id = ?"
        [(measured, stored)] = self.db.query(sql, (self.id,))
        return measured, stored

    def final_counts(self) -> tuple[int, int] | None:
        """None unless the run has ended."""
        return self.outline.part("counts", tuple[int, int])

    def measured(self) -> int:
        return self.counts()[0]


def runs_of(db: Database, board: str) -> list[StoredRun]:
    """A board's runs, the latest first."""
    rows = db.query(
        "SELECT runs.id, run FROM runs JOIN boards ON boards.id = board_id WHERE name = ?"
        " AND reset_id IS NULL ORDER BY number DESC",
        (board,),
    )
    return [StoredRun(db, run_id, _run(text)) for run_id, text in rows]


def find_run(db: Database, board: str, which: str | int = "latest") -> StoredRun:
    """A run by its number, or `latest`, or `previous`."""
    runs = runs_of(db, board)
    if not runs:
        raise InputError(f"{board!r} has no run in {db.path} yet. Start one with `bakeoff run`.")
    by_name = dict(zip(("latest", "previous"), runs, strict=False))
    by_name |= {str(stored.run.number): stored for stored in runs}
    name = str(which).removeprefix(f"{board}@")
    if name == "previous" and name not in by_name:
        raise InputError(f"{board!r} has only one run, so there is no previous one.")
    if name not in by_name:
        raise unknown("run", name, by_name, where=board)
    return by_name[name]


def run_named(db: Database, source: str | None) -> StoredRun:
    """The run that `BOARD` or `BOARD@RUN` means; with no source, the latest of the last board."""
    name, _, which = (source or "").partition("@")
    return find_run(db, find_board(db, name or None).name, which or "latest")
