"""What the sandbox adds to a cell, beside a bare start of Python"""

import asyncio
import subprocess
import sys

from bakeoff import scorers
from bakeoff.backends.agents.workshop import Workshop
from benchmarks.measuring import head, row, taking_turns

_CODE, _TESTS = "def double(x):\n    return 2 * x\n", "assert double(2) == 4"


def main() -> None:
    def python(code: str) -> None:
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)

    def score(scorer: scorers.CodeScorer) -> None:
        assert loop.run(scorer.score(workshop, "", _CODE, {})).value == 1

    tests = scorers.python_tests(_TESTS)
    command = scorers.command([sys.executable, "-c", _CODE + _TESTS])
    with Workshop() as workshop, asyncio.Runner() as loop:
        workshop.check()
        took = taking_turns(
            {
                "`python -c pass`": lambda: python("pass"),
                "The code and its test, in a plain subprocess": lambda: python(_CODE + _TESTS),
                "`python_tests`, in bubblewrap": lambda: score(tests),
                "`command`, in bubblewrap": lambda: score(command),
            },
            rounds=201,
        )
    start_up, plain, *_ = took.values()
    head("One cell", "Median", "Added, in Python start-ups")
    for name, seconds in took.items():
        added = f"{(seconds - plain) / start_up:.2f}" if "bubblewrap" in name else ""
        row(name, f"{seconds * 1000:.1f} ms", added)
