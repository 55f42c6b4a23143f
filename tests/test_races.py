"""A race names a variant within epsilon of the best, for a fraction of the calls."""

import asyncio
import json
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from races import matrix_in, raced, replaying

import bakeoff
from bakeoff.stats.betting import Wealth, bet

QUICK = {"runner_options": {"retries": 0}}


def field(*means, cases=300, seed=0):
    return (
        np.random.default_rng(seed).binomial(1, np.array(means)[:, None], (len(means), cases)) * 1.0
    )


def test_a_bet_on_a_claim_that_is_only_just_false_gains_nothing_over_all_orders():
    """This is what the guarantee rests on. The mean gap here is exactly minus the margin."""
    orders = np.array(list(set(permutations([1, 1, 0.5, 0, -0.5, -1, -1, -1]))))

    def mean_wealth(seen, margin):
        wealth = bet(Wealth.fresh(1, len(orders)), orders[:, :seen], 0, np.array([margin]), 8)
        return np.exp(wealth.logs).mean()

    assert [mean_wealth(seen, 1 / 8) for seen in range(1, 9)] == pytest.approx([1] * 8)
    assert mean_wealth(6, 0) < 1 < mean_wealth(6, 0.5)


def test_a_race_reports_what_it_ran_and_nothing_that_stopping_made_invalid(cli):
    calls = Counter()
    standings = replaying(field(0.5, 0.9, 0.2), calls, cost=0.01).run(race=True, seed=1, quiet=True)
    assert (standings.verdict.kind, standings.verdict.variant) == ("best_on_cases", "v1")
    race = standings.race
    assert race.cells_run == calls.total() == len(calls) == 900 - race.calls_saved < 400
    assert race.usd_saved == pytest.approx(race.calls_saved * 0.01)
    assert [row.rank for row in standings.rows] == [1, None, None]
    assert [row.dropped_at is None for row in standings.rows] == [True, False, False]
    for row in standings.rows:
        assert row.cases == sum(variant == row.variant for variant, _ in calls)
        assert (row.score_low, row.rank_low, row.frontier, row.unmeasured) == (None, None, None, 0)
    assert bakeoff.show() == standings
    assert bakeoff.compare("v1", "v0").difference_low is None
    assert bakeoff.show(by="id").breakdown[0].score_low is None
    table = cli("show").stdout
    assert f"out at case {standings.rows[1].dropped_at}" in table
    assert "interval" not in table


def test_best_on_these_cases_is_told_apart_from_best_on_new_ones():
    level = np.repeat(field(0.6), 2, axis=0)
    assert replaying(level, Counter()).run(race=True, quiet=True).race.holds_on_new_cases is False
    apart = np.array([[1.0] * 2000, [0.0] * 2000])
    assert replaying(apart, Counter()).run(race=True, quiet=True).race.holds_on_new_cases is True


def test_the_result_does_not_depend_on_the_order_in_which_cells_finish():
    matrix, results = field(0.6, 0.7, 0.65, 0.3), set()
    for jitter, concurrency in enumerate((1, 7, 64)):
        run = replaying(matrix, Counter(), jitter=jitter).run
        rows = run(race=True, seed=5, concurrency=concurrency, quiet=True).rows
        results.add(tuple(sorted((row.variant, row.dropped_at or 0) for row in rows)))
    assert len(results) == 1


def test_a_close_race_never_names_a_variant_that_is_behind_on_the_same_cases():
    rng = np.random.default_rng(0)
    for _ in range(5):
        rows = [rng.permutation(np.arange(100) < right) for right in (59, 60, 61)]
        racers = replaying(np.array(rows) * 1.0, Counter())
        best, *others = racers.run(race=True, epsilon=0.1, seed=0, concurrency=1, quiet=True).rows
        assert all(row.score <= best.score for row in others if row.cases == best.cases)


def test_resuming_a_race_calls_nothing_and_resuming_without_it_fills_the_matrix():
    calls, matrix = Counter(), field(0.9, 0.4, 0.5)
    racers = replaying(matrix, calls)
    first = racers.run(race=True, reps=2, quiet=True)
    made = calls.total()
    assert racers.run(race=True, resume=True, quiet=True).verdict == first.verdict
    assert racers.rescore(quiet=True).verdict == first.verdict
    assert calls.total() == made
    full = racers.run(resume=True, quiet=True)
    assert (len(calls), set(calls.values())) == (900, {2})
    assert (full.verdict.kind, full.race, full.rows[0].score) == ("winner", None, matrix[0].mean())
    assert full.rows[0].score_low is not None


def test_an_interrupted_race_is_undecided_and_resumes_to_the_same_result():
    calls, matrix = Counter(), field(0.7, 0.6, 0.3)
    racers = replaying(matrix, calls)

    async def interrupted():
        running = asyncio.create_task(racers.run_async(race=True, seed=2, quiet=True))
        while calls.total() < 100:
            await asyncio.sleep(0)
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(interrupted())
    partial = bakeoff.show()
    assert (partial.verdict.kind, partial.complete) == ("incomplete", False)
    resumed = racers.run(race=True, resume=True, quiet=True)
    assert calls.total() - len(calls) <= 16
    unbroken = racers.run(race=True, seed=2, quiet=True)
    assert [(r.variant, r.dropped_at) for r in resumed.rows] == [
        (r.variant, r.dropped_at) for r in unbroken.rows
    ]


@pytest.mark.parametrize("reps", [1, 6])
def test_a_variant_that_is_down_blocks_a_winner_without_running_up_the_bill(reps):
    made = Counter()

    def variant(name, chance):
        async def call(case):
            made[name] += 1
            if name == "best" and Path("down").exists():
                raise ConnectionError
            return case["n"] * 37 % 100 < chance

        return call

    variants = {name: variant(name, c) for name, c in (("best", 95), ("fair", 60), ("poor", 10))}
    cases = [{"n": n} for n in range(500)]
    racers = bakeoff.Eval("down", cases, variants=variants, score=lambda output: output, **QUICK)
    Path("down").touch()
    stuck = racers.run(race=True, reps=reps, seed=1, quiet=True)
    assert (stuck.verdict.kind, set(stuck.race.still_in)) == ("incomplete", {"best", "fair"})
    assert made.total() < 300 * reps
    Path("down").unlink()
    resumed = racers.run(race=True, resume=True, quiet=True)
    assert (resumed.verdict.variant, resumed.complete) == ("best", True)


def test_a_race_works_with_shots_and_stops_at_its_budget():
    calls = Counter()
    racers = replaying(field(0.8, 0.7), calls, cost=0.01, max_charge=0.01)
    stopped = racers.run(race=True, shots=2, budget=0.5, quiet=True)
    assert (stopped.verdict.kind, 45 <= calls.total() <= 50) == ("incomplete", True)
    assert racers.run(race=True, resume=True, budget=99, quiet=True).verdict.kind == "best_on_cases"
    assert max(calls.values()) == 2


def test_a_replay_counts_the_reps_that_each_variant_has():
    fields = (("good", 1, 5), ("bad", 0, 1))
    lines = [f"{v},{case},{score}" for v, score, reps in fields for case in [*range(200)] * reps]
    Path("table.csv").write_text("\n".join(["variant,case,score", *lines]))
    race = bakeoff.race("table.csv").race
    assert race.cells_run + race.calls_saved == race.cells_in_matrix == 1200


def test_the_command_races_and_a_table_can_be_replayed(cli):
    cli("init")
    ran = json.loads(cli("run", "eval.py", "--race", "--seed", 3, "--format", "json").stdout)
    assert ran["verdict"]["kind"] == "best_on_cases"
    assert "--race" in cli("run", "eval.py", "--epsilon", 0.1, code=2).stderr
    assert "epsilon" in cli("run", "eval.py", "--race", "--epsilon", 2, code=2).stderr
    cli("run", "eval.py", "--resume")
    cli("export", "plurals", "--output", "full.csv")
    replay = json.loads(cli("race", "full.csv", "--seed", 3, "--format", "json").stdout)
    assert replay["verdict"] == ran["verdict"]
    assert [row["dropped_at"] for row in replay["rows"]] == [
        row["dropped_at"] for row in ran["rows"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("concurrency", "most"), [(16, 0.28), (64, 0.30)])
def test_real_agents_are_raced_for_a_quarter_of_the_cells(shared, concurrency, most):
    agents, rng = (
        matrix_in(shared / "data/matrices/swebench_verified.csv"),
        np.random.default_rng(0),
    )
    fields = (agents[rng.choice(len(agents), 8, replace=False)] for _ in range(300))
    used, wrong = np.mean([raced(f, n, concurrency=concurrency) for n, f in enumerate(fields)], 0)
    assert used <= most
    assert wrong <= 0.01


@pytest.mark.slow
@pytest.mark.parametrize("rivals", [1, 4])
def test_near_ties_are_rarely_called_wrongly(rivals):
    """Every rival is just over epsilon behind, so naming any of them is an error."""
    rng = np.random.default_rng(0)
    rows = [rng.permutation(np.arange(200) < right) for right in (120, *[117] * rivals)]
    assert np.mean([raced(np.array(rows) * 1.0, seed)[1] for seed in range(200)]) <= 0.05
