"""Running an eval: whole process, beside the peers and a bare loop"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from benchmarks.measuring import BAKEOFF, Measure, head, medians, process, row
from benchmarks.peers import ROOT, SHARED, program

PEERS = ["bare-loop", "pydantic-evals", "promptfoo", "inspect"]
URL = "http://127.0.0.1:8900/v1"
_SCRIPTS = dict(zip(PEERS, ["floor", "pydantic_evals", "promptfoo", "inspect"], strict=True))
_JOBS = [
    ("20 cells over HTTP", 10, URL, PEERS),
    ("2,000 cells over HTTP", 1000, URL, PEERS),
    ("20,000 cells over HTTP", 10_000, URL, PEERS[:1]),
    ("20,000 cells in process", 10_000, "async", PEERS[:2]),
    ("20,000 cells, blocking functions", 10_000, "blocking", PEERS[:2]),
]


def _ours(command: Sequence[Any], cases: int, via: str) -> Measure:
    measure = process(command, {"SUMS_CASES": str(cases), "SUMS_VIA": via})
    if not re.search(r"mock-a.* (1\.0|100\.0%).*\n.*mock-b.* (0\.8|80\.0%)", measure.stdout):
        sys.exit(f"Wrong scores:\n{measure.stdout}")
    return measure


def _theirs(peer: str, cases: int, via: str) -> Measure:
    python = sys.executable if peer == "promptfoo" else program(peer)
    script = SHARED / "bench" / f"run_{_SCRIPTS[peer]}.py"
    path = f"{program('promptfoo').parent}{os.pathsep}{os.environ['PATH']}"
    url = via if via == URL else "none"
    return process([python, script, "--cases", cases, "--url", url], {"PATH": path})


def main() -> None:
    sums = ROOT / "benchmarks" / "sums.py"
    with subprocess.Popen([sys.executable, SHARED / "bench" / "mock_llm.py"]) as server:
        try:
            time.sleep(1)
            head("Job", "`bakeoff run`", "`Eval.run()`", "Memory", *PEERS)
            for title, cases, via, peers in _JOBS:
                jobs: dict[str, Callable[[], Measure]] = {
                    "cli": partial(_ours, [BAKEOFF, "run", sums], cases, via),
                    "python": partial(_ours, [sys.executable, sums], cases, via),
                }
                _report(title, jobs | {p: partial(_theirs, p, cases, via) for p in peers})
        finally:
            server.kill()
    helps = {"cli": BAKEOFF, "inspect": program("inspect", "inspect")}
    _report("`--help`", {name: partial(process, [path, "--help"]) for name, path in helps.items()})


def _report(title: str, jobs: dict[str, Callable[[], Measure]]) -> None:
    took = medians(jobs)
    ours = took["cli"]

    def versus(peer: str) -> str:
        if peer not in took:
            return ""
        ratio = took[peer].seconds / ours.seconds
        said = f"we take {1 / ratio:.1f}×" if peer == "bare-loop" else f"{ratio:.1f}× slower"
        return f"{took[peer].seconds:.2f} s ({said})"

    python = f"{took['python'].seconds:.2f} s" if "python" in took else ""
    row(title, f"{ours.seconds:.2f} s", python, f"{ours.megabytes:.0f} MB", *map(versus, PEERS))
