"""Races: the cells that they use on real results, and what deciding costs"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import bakeoff
from benchmarks.measuring import BAKEOFF, head, process, row
from benchmarks.peers import ROOT, SHARED

sys.path.append(str(ROOT / "tests"))
races = import_module("races")
_ROUNDS = 5


def main() -> None:
    _savings()
    print()
    _overhead()
    table = SHARED / "data/matrices/swebench_verified.csv"
    seconds = process([BAKEOFF, "race", table]).seconds
    print(f"\n`bakeoff race` on 134 agents × 500 cases: {seconds:.2f} s")


def _savings() -> None:
    rng = np.random.default_rng(1)
    swe, terminal = (
        races.matrix_in(SHARED / f"data/matrices/{name}.csv")
        for name in ("swebench_verified", "terminalbench")
    )

    def any_eight(agents: Any) -> Callable[[], Any]:
        return lambda: agents[rng.choice(len(agents), 8, replace=False)]

    def top_eight(agents: Any) -> Callable[[], Any]:
        return lambda: agents[np.argsort(-agents.mean(1))[:8]]

    head("Field", "Concurrency", "Races", "Cells used", "Wrong")
    for title, field, concurrency, count in (
        ("SWE-bench Verified (500 cases), 8 random agents", any_eight(swe), 16, 500),
        ("The same", any_eight(swe), 64, 500),
        ("SWE-bench Verified, the top 8", top_eight(swe), 16, 300),
        ("Terminal-Bench (89 cases), 8 random agents", any_eight(terminal), 16, 300),
        ("Terminal-Bench, the top 8", top_eight(terminal), 16, 300),
    ):
        with tempfile.TemporaryDirectory() as folder:
            options = {"concurrency": concurrency, "store": folder}
            used, wrong = np.mean([races.raced(field(), n, **options) for n in range(count)], 0)
        row(title, concurrency, count, f"{used:.1%}", f"{wrong:.1%}")


def _overhead() -> None:
    """Processor time a cell, with variants and a scorer that do next to nothing.

    A machine's speed drifts by more than is being measured. So the race shares one core with a full
    matrix of as many cells, and the middle of five such rounds counts.
    """
    rng = np.random.default_rng(0)
    head("Variants", "Cells raced", "Full matrix", "Race", "Added", "Range", "With the standings")
    for title, means in (
        ("All equal", np.full(100, 0.6)),
        ("Spread out", rng.uniform(0.3, 0.7, 100)),
    ):
        # As bytes, which stay in the cache: a variant's own look-up is not the runner's time.
        matrix = [scores.tobytes() for scores in rng.random((100, 10_000)) < means[:, None]]
        cases = _timed(matrix, race=True)[0] // len(matrix)
        jobs = [(matrix, True), ([scores[:cases] for scores in matrix], False)]
        with multiprocessing.Pool(
            2, os.sched_setaffinity, (0, [min(os.sched_getaffinity(0))])
        ) as p:
            rounds = [p.starmap(_timed, jobs, 1) for _ in range(_ROUNDS)]
        rounds.sort(key=lambda pair: pair[0][1] / pair[1][1])
        (cells, raced, ranked), (_, full, full_ranked) = rounds[_ROUNDS // 2]
        ends = (f"{race[1] / whole[1] - 1:+.1%}" for race, whole in (rounds[0], rounds[-1]))
        times = (f"{each * 1e6:.1f} µs" for each in (full, raced))
        added, in_all = (f"{ratio - 1:+.1%}" for ratio in (raced / full, ranked / full_ranked))
        row(title, f"{cells:,}", *times, added, " to ".join(ends), in_all)


def _timed(matrix: list[bytes], race: bool) -> tuple[int, float, float]:
    """The cells, and the time for each: in the runner, and from its start to the standings."""
    marks: list[float] = []
    run = bakeoff.Runner.run

    async def timed_run(*args: Any) -> Any:
        marks.append(time.process_time())
        outcomes = await run(*args)
        marks.append(time.process_time())
        return outcomes

    def variant(scores: bytes) -> Callable[[Any], Any]:
        async def replay(case: Any) -> str:
            return "yes" if scores[case["id"]] else "no"

        return replay

    replayed = bakeoff.Eval(
        "overhead",
        [{"id": case, "expected": "yes"} for case in range(len(matrix[0]))],
        variants={f"v{number}": variant(scores) for number, scores in enumerate(matrix)},
        score=bakeoff.scorers.exact(),
    )
    with tempfile.TemporaryDirectory() as folder, patch.object(bakeoff.Runner, "run", timed_run):
        standings = replayed.run(race=race, seed=0, store=Path(folder), quiet=True)
        cells = sum(each.outcomes for each in standings.rows)
        return cells, (marks[1] - marks[0]) / cells, (time.process_time() - marks[0]) / cells
