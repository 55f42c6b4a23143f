"""Races: the cells that they use on real results, and what deciding costs"""

import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import bakeoff
from benchmarks.measuring import BAKEOFF, head, process, row
from benchmarks.peers import ROOT, SHARED

sys.path.append(str(ROOT / "tests"))
races = import_module("races")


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
    """Processor time a cell, with variants and a scorer that do next to nothing. Best of 3."""
    rng = np.random.default_rng(0)
    head("100 variants × 10,000 cases", "Cells raced", "Full matrix", "Race", "Added")
    for title, means in (
        ("All equal", np.full(100, 0.6)),
        ("Spread out", rng.uniform(0.3, 0.7, 100)),
    ):
        matrix = (rng.random((100, 10_000)) < means[:, None]).tolist()
        rounds = [[_timed(matrix, race) for race in (True, False)] for _ in range(3)]
        (cells, raced), (_, full) = map(min, zip(*rounds, strict=True))
        row(
            title,
            f"{cells:,}",
            f"{full * 1e6:.1f} µs",
            f"{raced * 1e6:.1f} µs",
            f"{raced / full - 1:+.0%}",
        )


def _timed(matrix: list[list[bool]], race: bool) -> tuple[int, float]:
    """From the first call to the standings, so that planning is not spread over fewer cells."""
    started: list[float] = []

    def variant(scores: list[bool]) -> Callable[[Any], Any]:
        async def replay(case: Any) -> str:
            if not started:
                started.append(time.process_time())
            return "yes" if scores[case["id"]] else "no"

        return replay

    replayed = bakeoff.Eval(
        "overhead",
        [{"id": case, "expected": "yes"} for case in range(len(matrix[0]))],
        variants={f"v{number}": variant(scores) for number, scores in enumerate(matrix)},
        score=bakeoff.scorers.exact(),
    )
    with tempfile.TemporaryDirectory() as folder:
        standings = replayed.run(race=race, seed=0, store=Path(folder), quiet=True)
        cells = sum(each.outcomes for each in standings.rows)
        return cells, (time.process_time() - started[0]) / cells
