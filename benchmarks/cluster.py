"""A CPU-bound eval on Dask: whole process, starting the cluster included, best of five"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import BAKEOFF, head, process, row

_EVAL = """
import bakeoff

def by_division(case):
    return sum(all(n % d for d in range(2, int(n**0.5) + 1)) for n in range(2, case["below"]))

def by_odd_division(case):
    odd = range(3, case["below"], 2)
    return 1 + sum(all(n % d for d in range(3, int(n**0.5) + 1, 2)) for n in odd)

primes = bakeoff.Eval(
    "primes",
    cases=[{{"below": {size} + n}} for n in range({cases})],
    variants={{"every divisor": by_division, "odd divisors": by_odd_division}},
    score=lambda output, case: 0 < output < case["below"],
)
"""
_JOBS = {"100 heavy cells": (150_000, 50), "1,000 cells with next to no work": (10, 500)}
_PLACES = {"No cluster": [], "One worker": ["--cluster=local:1"], "Two": ["--cluster=local:2"]}


def main() -> None:
    head("Job", *_PLACES, "Two against one")
    with tempfile.TemporaryDirectory() as folder:
        for title, (size, cases) in _JOBS.items():
            (file := Path(folder, "eval.py")).write_text(_EVAL.format(size=size, cases=cases))
            rounds = [[_seconds(file, flags) for flags in _PLACES.values()] for _ in range(5)]
            best = [min(times) for times in zip(*rounds, strict=True)]
            row(title, *(f"{each:.1f} s" for each in best), f"{best[1] / best[2]:.2f}× faster")


def _seconds(file: Path, flags: list[str]) -> float:
    measure = process([BAKEOFF, "run", file, *flags])
    if measure.stdout.count("100.0%") < 2:
        sys.exit(f"Wrong scores:\n{measure.stdout}")
    return measure.seconds
