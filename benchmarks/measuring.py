"""Timing whole processes and single calls, and printing the figures."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

BAKEOFF = Path(sys.executable).with_name("bakeoff")


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    stdout: str


def process(command: Sequence[Any], env: Mapping[str, str] | None = None) -> Measure:
    """One run of a command, in an empty folder and environment."""
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder, "peak")
        # GNU time, since a child's peak memory as Python reads it starts from its parent's.
        timed = ["time", "--format=%M", f"--output={peak}", *map(str, command)]
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8", **(env or {})}
        start = time.perf_counter()
        done = subprocess.run(timed, cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{' '.join(timed)} failed:\n{done.stdout}{done.stderr}")
        return Measure(seconds, int(peak.read_text().split()[-1]) / 1024, done.stdout)


def medians(jobs: Mapping[str, Callable[[], Measure]], rounds: int = 3) -> dict[str, Measure]:
    """Each job's middle run. The jobs take turns, so that a slow spell falls on all alike."""
    taken = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {name: sorted(each[name] for each in taken)[rounds // 2] for name in jobs}


def taking_turns(
    calls: Mapping[str, Callable[[], object]], times: int = 1, rounds: int = 5
) -> dict[str, float]:
    """The median seconds that each call takes, over rounds of `times` calls."""

    def mean(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        for _ in range(times):
            call()
        return (time.perf_counter() - start) / times

    taken = [{name: mean(call) for name, call in calls.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in taken) for name in calls}


def seconds_each(call: Callable[[], object], rounds: int = 5) -> float:
    return taking_turns({"": call}, rounds=rounds)[""]


def head(*names: str) -> None:
    row(*names)
    row(*("---" for _ in names))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
