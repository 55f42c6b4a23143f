"""The peer benchmark's job in bakeoff: N sums x 2 models, exact match, every outcome stored.

bakeoff run benchmarks/sums.py, with SUMS_CASES and SUMS_VIA (a base URL, async or blocking) set.
"""

import os
from collections.abc import Callable
from typing import Any

import bakeoff

COUNT = int(os.environ.get("SUMS_CASES", "10"))
VIA = os.environ.get("SUMS_VIA", "async")
NAMES = ("mock-a", "mock-b")


def in_process(name: str) -> Callable[[dict[str, str]], Any]:
    def blocking(case: dict[str, str]) -> str:
        a, b = map(int, case["question"][8:-1].split("+"))
        return str(a + b + (name.endswith("-b") and a % 5 == 0))

    async def not_blocking(case: dict[str, str]) -> str:
        return blocking(case)

    return blocking if VIA == "blocking" else not_blocking


is_http = VIA.startswith("http")
sums = bakeoff.Eval(
    "sums",
    cases=[{"question": f"What is {i}+{i + 1}?", "sum": str(2 * i + 1)} for i in range(COUNT)],
    prompt="{{question}}" if is_http else None,
    models=[bakeoff.Model(name, base_url=VIA) for name in NAMES if is_http],
    variants={name: in_process(name) for name in NAMES if not is_http},
    score=bakeoff.scorers.exact("sum"),
    concurrency=64,
)

if __name__ == "__main__":
    for row in sums.run().rows:
        print(row.variant, row.outcomes, row.score)
