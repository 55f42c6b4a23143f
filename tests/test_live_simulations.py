"""Error rates, measured by sending simulated traffic through `Board` itself.

The tests run each scenario a few dozen times, and fail if a result is one that a board which met
its target would give less than once in a hundred. For the rates themselves, run this file:

    python tests/test_live_simulations.py RUNS [SCENARIO...]
"""

import os
import random
import sys
import tempfile
from collections import Counter, deque
from functools import partial
from itertools import count, islice
from statistics import median

import pytest
from scipy.stats import binom

import bakeoff

LOOK_EVERY = 10  # verdicts are final, so looking less often can only overstate the traffic
pytestmark = pytest.mark.slow


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


def experiment(board, clock, chance, horizon, traffic, **settings):
    """One request a second until there is a verdict. Gives the verdict and the requests it took."""
    board.start_experiment("old", "new", **{"fraction": 0.5} | settings)
    for requests, _ in enumerate(islice(traffic(board, chance), horizon), 1):
        clock.now += 1
        if requests % LOOK_EVERY == 0 and (verdict := board.experiment().verdict) != "collecting":
            return verdict, requests
    return "collecting", horizon


def steady(board, chance, lift=0):
    while True:
        assignment = board.route()
        rate = 0.7 + lift * (assignment.variant == "new")
        yield board.record(assignment, success=chance.random() < rate)


def drifting(board, chance, resplit_at=None):
    """Both arms improve while the challenger's share grows, which flatters it in pooled rates."""
    for request in count():
        if request == resplit_at:
            board.set_fraction(0.5)
        rate = 0.5 + 0.4 * min(request / 300, 1)
        yield board.record(board.route(), success=chance.random() < rate)


def failing_late(board, chance):
    """The challenger's failures arrive 100 requests late, and all else at once."""
    late = deque()
    for request in count():
        assignment, success = board.route(), chance.random() < 0.7
        if assignment.variant == "new" and not success:
            late.append((request + 100, assignment))
        else:
            board.record(assignment, success=success)
        if late and late[0][0] <= request:
            board.record(late.popleft()[1], success=False)
        yield


def heavy_users(board, chance):
    """Each user has a success rate of their own. One in 25 sends 40 requests, the rest one."""
    for user in count():
        rate = chance.betavariate(0.7, 0.3)
        for _ in range(40 if chance.random() < 0.04 else 1):
            yield board.record(board.route(f"user-{user}"), success=chance.random() < rate)


def prompts(board, clock, chance, horizon):
    """Gives the variant most routed over the last 500 of 5,000 requests."""
    role, routed = board.role("backend"), []
    rates = {"default": 0.60, "fair": 0.65, "good": 0.70, "best": 0.75}
    for name in rates:
        role.register(name, prompt=name)
    for _ in range(5000):
        clock.now += 0.01
        assignment = role.route()
        role.record(assignment, success=chance.random() < rates[assignment.variant])
        routed.append(assignment.variant)
    return Counter(routed[-500:]).most_common(1)[0][0], len(routed)


EQUAL_ARMS = {
    "equal": partial(experiment, traffic=steady),
    "drift-ramp": partial(experiment, traffic=drifting, ramp=True),
    "drift-resplit": partial(experiment, traffic=partial(drifting, resplit_at=150), fraction=0.1),
    "late-failures": partial(experiment, traffic=failing_late),
    "heavy-users": partial(experiment, traffic=heavy_users, window=60),
}
SCENARIOS = EQUAL_ARMS | {
    "better": partial(experiment, traffic=partial(steady, lift=0.1)),
    "prompts": prompts,
}


def run(scenario, number, horizon):
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=in_memory) as folder:
        clock, chance = Clock(), random.Random(f"{scenario} {number}")
        board = bakeoff.Board("simulated", folder, seed=chance.getrandbits(64), clock=clock)
        return SCENARIOS[scenario](board, clock, chance, horizon)


def simulate(scenario, runs, horizon=20_000):
    """How often each result came up, and the requests that each run took."""
    results, requests = zip(*(run(scenario, n, horizon) for n in range(runs)), strict=True)
    return Counter(results), requests


def test_equal_arms_are_promoted_at_most_one_time_in_twenty():
    runs = 30
    promoted = {name: simulate(name, runs)[0]["promote"] for name in EQUAL_ARMS}
    assert max(promoted.values()) <= binom.ppf(0.99, runs, 0.05), promoted
    assert sum(promoted.values()) <= binom.ppf(0.99, runs * len(promoted), 0.05), promoted


def test_a_challenger_ten_points_better_is_promoted_soon():
    # A lift right at the threshold now and then takes very long. Those runs count as misses here.
    runs = 70
    verdicts, requests = simulate("better", runs, horizon=3000)
    assert verdicts["promote"] >= binom.ppf(0.01, runs, 0.85)
    assert sum(each <= 380 for each in requests) >= binom.ppf(0.01, runs, 0.5)


def test_the_best_of_four_prompts_ends_up_with_most_traffic():
    runs = 8
    assert simulate("prompts", runs)[0]["best"] >= binom.ppf(0.01, runs, 0.98)


if __name__ == "__main__":
    for name in sys.argv[2:] or SCENARIOS:
        results, requests = simulate(name, int(sys.argv[1]))
        print(f"{name}: {dict(results)}, median {median(requests):.0f} requests", flush=True)
