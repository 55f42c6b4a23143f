"""Races whose variants replay a table of scores, with varied latencies, counting every call."""

import asyncio
import csv
import random
from collections import Counter

import numpy as np

import bakeoff


def matrix_in(path):
    table = {}
    with path.open() as file:
        for line in csv.DictReader(file):
            table.setdefault(line["variant"], {})[line["case"]] = float(line["score"])
    cases = sorted(next(iter(table.values())))
    return np.array([[agent[case] for case in cases] for agent in table.values()])


def replaying(matrix, calls, cost=None, jitter=0, **more):
    """`calls` counts (variant, case). A call takes a random number of turns of the event loop, so
    that cells finish far out of order without the test waiting on a clock."""
    pace = random.Random(jitter)

    def variant(name, row):
        async def replay(case):
            calls[name, case["id"]] += 1
            for _ in range(int(pace.expovariate(0.5))):
                await asyncio.sleep(0)
            return bakeoff.Reply(row[case["id"]], cost_usd=cost)

        return replay

    async def score(output):
        return output

    variants = {f"v{v}": variant(f"v{v}", row) for v, row in enumerate(matrix.tolist())}
    cases = [{"id": case} for case in range(matrix.shape[1])]
    return bakeoff.Eval("race", cases, variants=variants, score=score, export=False, **more)


def raced(matrix, seed, **options):
    """The share of cells called, and whether the variant named was over epsilon from the best."""
    calls = Counter()
    standings = replaying(matrix, calls, jitter=seed).run(
        race=True, seed=seed, quiet=True, **options
    )
    assert standings.verdict.kind == "best_on_cases"
    means = matrix.mean(1)
    return calls.total() / matrix.size, means.max() - means[
        int(standings.verdict.variant[1:])
    ] > 0.01 + 1e-9
