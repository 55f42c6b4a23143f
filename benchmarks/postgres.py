"""PostgreSQL: eight processes route and record 100,000 outcomes, beside bare inserts"""

import multiprocessing
import sys
import time
from collections.abc import Callable
from importlib import import_module

import psycopg

import bakeoff
from benchmarks.measuring import head, row
from benchmarks.peers import ROOT

sys.path.append(str(ROOT / "tests"))
_PROCESSES, _ROUNDS, _EACH = 8, 5, 2500


def _bare(url: str) -> list[str]:
    with psycopg.connect(url, autocommit=True) as connection:
        for number in range(_EACH):
            values = ("control", number % 3 > 0, 840.0, 1200, 300)
            connection.execute("INSERT INTO bare VALUES (%s, %s, %s, %s, %s)", values)
    return []


def _ours(url: str) -> list[str]:
    board = bakeoff.Board("bench", url)
    usage = {"latency_ms": 840, "input_tokens": 1200, "output_tokens": 300}
    return [board.record(board.route(), success=n % 3 > 0, **usage) for n in range(_EACH)]


def main() -> None:
    with import_module("postgres_server").PostgresServer() as server:
        url = server.url()
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE TABLE bare (v text, s bool, l float8, i int, o int)")
        board = bakeoff.Board("bench", url)
        board.start_experiment("control", "challenger", fraction=0.5, threshold=1e-6)
        took: dict[Callable[[str], list[str]], float] = {_bare: 0, _ours: 0}
        acknowledged: list[str] = []
        with multiprocessing.Pool(_PROCESSES) as pool:
            for work in [*took] * _ROUNDS:
                start = time.perf_counter()
                acknowledged += sum(pool.map(work, [url] * _PROCESSES, 1), [])  # noqa: RUF017
                took[work] += time.perf_counter() - start
        stored = sorted(str(outcome.id) for outcome in board.outcomes())
        tallied = sum(each.outcomes for each in board.standings().rows)
        observed = sum(arm.observations for arm in board.experiment().arms)
    count = _PROCESSES * _ROUNDS * _EACH
    if stored != sorted(acknowledged) or tallied != count:
        sys.exit(f"{len(acknowledged)} acknowledged, {len(stored)} stored, {tallied} tallied.")
    head("Work", "A second", "Against bare")
    for title, work in (("Bare insert", _bare), ("`route` + `record`", _ours)):
        row(title, f"{count / took[work]:,.0f}", f"{took[_bare] / took[work]:.3f}")
    print(f"\nAll {count:,} are stored once and tallied; the experiment observed {observed:,}.")
