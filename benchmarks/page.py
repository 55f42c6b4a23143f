"""The page: each view of 1,000,000 outcomes, beside the same view of 1,000"""

import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import product
from pathlib import Path

from bakeoff.live.board import one_commit
from bakeoff.ranking.outlines import keep_outline
from bakeoff.records.outcome import Call, Outcome, Result
from bakeoff.records.run import Run, RunCase, RunVariant
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun
from benchmarks.live import Subject
from benchmarks.measuring import BAKEOFF, head, row

_SIZES, _TARGET = (1_000, 1_000_000), 10
_CONNECTIONS, _VISITS, _ROUNDS = 32, 64, 3
_FEWEST_CASES = 25
_VARIANTS = [f"variant-{number}" for number in range(10)]
# In %d goes a number that changes with each visit, so that no page or case is simply repeated.
_VIEWS = {
    "Eval: standings": "/boards/eval",
    "Eval: grid": "/boards/eval/cases?page=%d",
    "Eval: disagreements": "/boards/eval/cases?only=disagreements&a=variant-8&b=variant-9&page=%d",
    "Eval: one case": "/boards/eval/case?id=case-%d",
    "Eval: compare": "/boards/eval/compare",
    "Eval: runs": "/boards/eval/runs",
    "Live: standings": "/boards/bench",
    "Live: experiment": "/boards/bench/experiment",
    "Live: compare": "/boards/bench/compare",
    "Live: roles": "/boards/bench/roles",
    "Boards": "/",
    "API: an eval's standings": "/api/boards/eval/standings",
    "API: live standings": "/api/boards/bench/standings",
}
chance = random.Random(0)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        stores = [_filled(Path(name, str(size)), size) for size in _SIZES]
        for connections in (_CONNECTIONS, 1):
            _first_visits(stores, connections)
        with _serving(stores[0]) as small, _serving(stores[1]) as large:
            _later_visits(small, large)


def _first_visits(stores: list[Path], connections: int) -> None:
    """Nothing of a live board is kept between visits, so its first is like any other."""

    def first(store: Path, path: str) -> float:
        with _serving(store) as host:
            return max(_visits(host, path, connections, connections))

    print(f"\nThe slowest of {connections} at once, to a server that has just started:\n")
    views = {title: path for title, path in _VIEWS.items() if "/bench" not in path}
    graded = {
        f"{title}, graded": path.replace("/eval", "/graded")
        for title, path in views.items()
        if path != "/"
    }
    _head()
    for title, path in (views | graded).items():
        _row(title, [[first(store, path) for store in stores] for _ in range(_ROUNDS)])


def _later_visits(small: str, large: str) -> None:
    def usual(host: str, path: str) -> float:
        return statistics.median(_visits(host, path, _CONNECTIONS, _VISITS))

    print(f"\nLater visits, {_CONNECTIONS} at a time:\n")
    _head()
    for title, path in _VIEWS.items():
        _row(title, [[usual(host, path) for host in (small, large)] for _ in range(_ROUNDS)])


def _head() -> None:
    head("View", *(f"{size:,} outcomes" for size in _SIZES), "Growth", f"Within {_TARGET}×")


def _row(title: str, rounds: list[list[float]]) -> None:
    few, many = map(statistics.median, zip(*rounds, strict=True))
    times = (f"{seconds * 1e3:,.1f} ms" for seconds in (few, many))
    row(title, *times, f"{many / few:,.1f}×", "yes" if many / few <= _TARGET else "NO")


def _filled(folder: Path, outcomes: int) -> Path:
    """A store with a live board and two evals' runs, each of this many outcomes."""
    subject = Subject(folder)
    subject.board.role("backend").register_starters()
    with one_commit(subject.board, wait=True):
        subject.fill(outcomes)
    with Database(subject.store) as db:
        _add_run(db, "warm", 40)
        _add_run(db, "eval", outcomes)
        _add_run(db, "graded", outcomes, reps=4)
    return subject.store


def _add_run(db: Database, board: str, cells: int, reps: int = 1) -> None:
    """With reps, its scores are fractions, and one cell in a hundred is unmeasured."""

    def result(case: str, place: int, rep: int) -> Result:
        luck, cost = chance.random(), 0.001 * (place + 1)
        score = float(luck < 0.4 + 0.04 * place) if reps == 1 else luck ** (1 - 0.05 * place)
        outcome = Outcome(_VARIANTS[place], case, "ok", score, rep, 840, 1200, 300, cost_usd=cost)
        if reps > 1 and chance.random() < 0.01:
            outcome.status, outcome.score = "unmeasured", None
        return outcome, [Call(output=f"An answer to {case}.", score=outcome.score)]

    count = cells // len(_VARIANTS) // reps
    cases = [
        RunCase(f"case-{n}", "", f'{{"question": "Question {n}", "topic": {n % 4}}}', "{}")
        for n in range(count)
    ]
    variants = [RunVariant(name, {}) for name in _VARIANTS]
    settings: dict[str, object] = {"asked": {}, "runner": {}, "flags": {}}
    run = Run(board, "2027-01-01T00:00:00+00:00", 0, reps, 1, 0.999, count, variants, "", settings)
    places = product(cases, range(reps), range(len(_VARIANTS)))
    with db.transaction():
        stored = StoredRun.create(db, run, cases)
        stored.save(result(case.id, place, rep) for case, rep, place in places)
    keep_outline(stored)  # as a run does when it ends


@contextmanager
def _serving(store: Path) -> Iterator[str]:
    command = [str(BAKEOFF), "serve", "--port", "0", "--store", str(store)]
    with subprocess.Popen(command, cwd=store.parent, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            host = server.stdout.readline().strip().removeprefix("http://")
            # Importing, and compiling templates, take as long for either store, and would flatter
            # the ratio.
            for path in _VIEWS.values():
                if path != "/":
                    _visit(host, path.replace("/eval", "/warm"), 1)
            yield host
        finally:
            server.kill()


def _visit(host: str, path: str, number: int) -> float:
    start = time.perf_counter()
    with closing(HTTPConnection(host)) as connection:
        connection.request("GET", path.replace("%d", str(number % _FEWEST_CASES)))
        response = connection.getresponse()
        assert response.read() and response.status == 200, path
    return time.perf_counter() - start


def _visits(host: str, path: str, connections: int, count: int) -> list[float]:
    with ThreadPoolExecutor(connections) as pool:
        return list(pool.map(lambda number: _visit(host, path, number), range(1, 1 + count)))
