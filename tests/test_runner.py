"""Running cells: statuses, shots, seeds, timeouts and concurrency."""

import asyncio
import threading
from collections import Counter

import pytest

import bakeoff
from bakeoff import Eval, Model, Outage, Reply, Runner, Score, Variant


def numbered(count):
    return [{"id": n} for n in range(count)]


def declare(function, cases=1, score=lambda output: output, **fields):
    fields = {"runner_options": {"retry_delay": 0}} | fields
    return Eval("e", numbered(cases), variants={"f": function}, score=score, **fields)


def outcomes(function, score=lambda output: output, **options):
    runner = Runner(score, retry_delay=0, **options)
    cells = runner.plan([Variant.of("f", function)], bakeoff.load_cases(numbered(1)))
    return asyncio.run(runner.run(cells))


def test_crashes_stay_in_the_denominator_and_are_not_retried():
    calls = Counter()

    def function(case):
        calls[case["id"]] += 1
        if case["id"] >= 90:
            raise [ValueError, SystemExit, StopIteration, TimeoutError][case["id"] % 4]("no")
        return case["id"] < 80

    [row] = declare(function, 100).run().rows
    assert (row.score, row.successes, row.failed, row.unmeasured) == (0.8, 80, 10, 0)
    assert set(calls.values()) == {1}


@pytest.mark.parametrize(
    "score", [float("nan"), 1.5, -0.1, None, "1", {"a": 1}, Score(), Score(1, {"a": 2})]
)
def test_a_bad_score_is_a_scorer_error_that_names_the_case(score):
    [outcome] = outcomes(lambda: "out", lambda: score, shots=3)
    assert (outcome.status, outcome.score, outcome.shots) == ("unmeasured", None, 1)
    assert "scorer error on case '0'" in outcome.error


def test_scorer_errors_are_counted_and_leave_the_mean():
    standings = declare(lambda case: case["id"], 4, lambda n: 1 / n if n < 3 else 7).run()
    assert (standings.rows[0].score, standings.rows[0].unmeasured) == (0.75, 2)
    assert not standings.complete


def test_outages_are_retried_and_every_tries_cost_is_kept():
    tries = []

    def flaky():
        tries.append(1)
        if len(tries) < 3:
            raise Outage("busy", spent=Reply(cost_usd=1))
        return Reply(False, cost_usd=4)

    [outcome] = outcomes(flaky)
    assert (outcome.status, outcome.score, outcome.cost_usd, outcome.shots) == ("ok", 0, 6, 1)
    assert len(tries) == 3


def test_no_winner_is_named_that_unmeasured_cells_could_overturn():
    def patchy(case):
        if case["id"] % 2:
            raise ConnectionError("down")
        return True

    variants = {"patchy": patchy, "steady": lambda case: case["id"] % 2 == 1}
    standings = Eval("e", numbered(40), variants=variants, score=lambda x: x).run(retries=0)
    assert (standings.rows[0].score, standings.rows[0].unmeasured) == (1, 20)
    assert standings.verdict.kind == "incomplete"


def test_shots_are_independent_stop_at_a_pass_and_all_cost(server):
    server.answer = lambda asked: "yes" if len(server.asked) == 3 else "no"
    model = Model("m", base_url=server.url, price=(1e6, 0))
    ev = Eval("e", numbered(1), prompt="Well?", models=[model], score=lambda text: text == "yes")
    standings = ev.run(shots=5)
    assert [asked.body["messages"] for asked in server.asked] == 3 * [
        [{"role": "user", "content": "Well?"}]
    ]
    assert (standings.rows[0].score, standings.rows[0].cost_usd) == (1, 30)
    assert "best of 5" in str(standings).replace("-", " ").lower()


def test_a_partial_score_is_no_pass_and_the_best_shot_counts():
    def function(ctx):
        return [0.2, 0.6, None][ctx.shot] or 1 / 0

    [outcome] = outcomes(function, shots=3)
    assert (outcome.status, outcome.score, outcome.shots) == ("ok", 0.6, 3)
    assert outcomes(function, shots=3, pass_score=0.5)[0].shots == 2


def test_seeds_differ_by_case_rep_and_shot_and_repeat_with_the_runs():
    def seeds(**options):
        seen = {}

        def function(ctx):
            seen[ctx.case_id, ctx.rep, ctx.shot] = ctx.seed
            return 0

        declare(function, 2).run(reps=3, shots=2, **options)
        return seen

    assert len(set(seeds(seed=0).values())) == 12
    assert seeds(seed=0) == seeds(seed=0, concurrency=1) != seeds(seed=1)
    assert seeds() != seeds()


def test_a_blocking_function_times_out_and_holds_up_nothing():
    release = threading.Event()
    try:
        ev = declare(lambda case: case["id"] > 0 or release.wait(), 3)
        [row] = ev.run(timeout=0.5, concurrency=1).rows
    finally:
        release.set()
    assert (row.failed, row.successes) == (1, 2)


def test_an_async_function_times_out():
    async def endless():
        await asyncio.Event().wait()

    [outcome] = outcomes(endless, timeout=0.01)
    assert (outcome.status, outcome.error) == ("failed", "timed out after 0.01 s")


@pytest.mark.parametrize("role", ["function", "score", "parse_output"])
def test_blocking_callbacks_overlap(role):
    barrier = threading.Barrier(40, timeout=30)
    fields = {"function": lambda: 1, role: lambda: barrier.wait() >= 0}
    assert declare(cases=40, **fields).run(concurrency=40).rows[0].successes == 40


@pytest.mark.parametrize(("options", "most"), [({}, 16), ({"concurrency": 3}, 3)])
def test_concurrency_is_reached_and_not_passed(options, most):
    active, counts = set(), []

    async def function(case):
        active.add(case["id"])
        await asyncio.sleep(0)
        counts.append(len(active))
        active.remove(case["id"])
        return 1

    declare(function, 50).run(**options)
    assert max(counts) == most


def test_run_works_inside_a_running_loop_and_run_async_uses_it():
    loops = []

    async def function():
        loops.append(asyncio.get_running_loop())
        return 1

    async def main():
        ev = declare(function)
        assert ev.run().rows[0].score == (await ev.run_async()).rows[0].score == 1
        assert loops[1] is asyncio.get_running_loop()

    asyncio.run(main())


def test_the_runner_alone_hands_over_each_result_and_stores_nothing(tmp_path):
    runner, saved = Runner(lambda output: output == "b", reps=2), []
    variants = [Variant.of(name, lambda case, name=name: name) for name in "ab"]
    cells = runner.plan(variants, bakeoff.load_cases(numbered(10)))
    measured = asyncio.run(runner.run(cells, saved.extend))
    assert [outcome for outcome, _ in saved] == measured
    assert {calls[0].output for _, calls in saved} == {"a", "b"}
    assert bakeoff.rank(measured).verdict.variant == "b"
    assert not list(tmp_path.iterdir())


def test_an_error_in_saving_ends_the_run():
    runner, calls = Runner(lambda: 1, concurrency=2), []
    cells = runner.plan([Variant.of("f", calls.append)], bakeoff.load_cases(numbered(100)))
    with pytest.raises(ZeroDivisionError):
        asyncio.run(runner.run(cells, lambda results: 1 / 0))
    assert len(calls) < 10
