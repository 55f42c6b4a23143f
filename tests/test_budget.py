"""A budget is never exceeded, and a dry run says what a run could cost."""

import json
import random
import threading
from pathlib import Path

import pytest
from model_server import completion

import bakeoff
from bakeoff import Model, scorers

PRICE = (100, 400)
CASES = [{"id": n, "question": f"Say {n}.", "expected": f"Say {n}."} for n in range(400)]
PASS = '{"reasoning": "Fine.", "verdict": "pass"}'


class Ledger:
    """Bills every request that it works on, and says which bills reached the client."""

    def __init__(self, faults=0.0):
        self.billed, self.reported = [], []
        self._faults, self._chance = faults, random.Random(0)

    def __call__(self, asked):
        fault = self._chance.random() < self._faults and self._chance.choice("rehd")
        if fault == "r":
            return 429, {"error": {"message": "slow down"}}, {"retry-after-ms": 1}
        tokens = (
            len(str(asked.body["messages"])) // 3,
            self._chance.randint(1, asked.body["max_tokens"]),
        )
        self.billed.append(cost := (tokens[0] * PRICE[0] + tokens[1] * PRICE[1]) / 1e6)
        if fault == "e":
            return 500, {"error": {"message": "oops"}}, {}
        if fault == "h":
            threading.Event().wait(3)
        if fault:
            return None
        self.reported.append(cost)
        usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
        return completion(PASS if asked.model == "judge" else asked.prompt, usage=usage)


def priced(server, name, **settings):
    return Model(name, base_url=server.url, **({"price": PRICE, "max_tokens": 20} | settings))


def echo(server, **changes):
    fields = {
        "prompt": "{{question}}",
        "models": [priced(server, name) for name in "abc"],
        "score": scorers.exact(),
        "runner_options": {"retry_delay": 0.001},
    }
    return bakeoff.Eval("echo", CASES, **(fields | changes))


def spend(standings):
    return sum((row.cost_usd or 0) + (row.judge_cost_usd or 0) for row in standings.rows)


def test_a_spent_budget_leaves_even_coverage_and_the_run_resumes(server):
    ledger = server.answer = Ledger()
    stopped = echo(server).run(budget=1, concurrency=64, quiet=True)
    assert 0.95 < sum(ledger.billed) <= 1
    assert spend(stopped) == pytest.approx(sum(ledger.billed))
    covered = [row.cases for row in stopped.rows]
    assert max(covered) - min(covered) <= 1
    assert not stopped.complete
    assert "budget of $1.00 is spent" in " ".join(stopped.notes)
    echo(server).run(budget=2, resume=True, quiet=True)
    assert 1.95 < sum(ledger.billed) <= 2
    assert not echo(server).run(resume=True, quiet=True).complete
    assert sum(ledger.billed) <= 2
    finished = echo(server).run(resume=True, budget=100, quiet=True)
    assert (finished.complete, len(server.asked), finished.notes) == (True, 1200, [])
    assert spend(finished) == pytest.approx(sum(ledger.billed))


def test_a_budget_too_small_for_one_cell_is_refused_and_stores_no_run(server):
    with pytest.raises(bakeoff.InputError, match=r"one cell of \w+ can cost up to \$0\.0\d+"):
        echo(server).run(budget=0.0001, quiet=True)
    assert not server.asked and not Path(".bakeoff").exists()


@pytest.mark.slow
@pytest.mark.parametrize("judged", [False, True])
def test_the_ledger_stays_within_the_budget_through_faults(server, judged):
    ledger = server.answer = Ledger(faults=0.2)
    score = scorers.judge(priced(server, "judge"), "It is polite.") if judged else scorers.exact()
    faulty = echo(server, score=score)
    for budget, resume in ((4, False), (4, True), (6, True)):
        standings = faulty.run(budget=budget, resume=resume, concurrency=64, timeout=2, quiet=True)
        assert budget / 3 < sum(ledger.billed) <= budget
        assert spend(standings) == pytest.approx(sum(ledger.reported))
    assert sum(ledger.reported) < sum(ledger.billed)
    assert any(row.cost_is_lower_bound for row in standings.rows)


def test_judges_count_and_no_output_is_bought_that_cannot_be_graded(server):
    ledger = server.answer = Ledger()
    judged = echo(server, score=scorers.judge(priced(server, "judge"), "It is polite."))
    standings = judged.run(budget=2, concurrency=64, quiet=True)
    assert 1.5 < sum(ledger.billed) <= 2
    assert sum(asked.model == "judge" for asked in server.asked) * 2 == len(server.asked)
    assert spend(standings) == pytest.approx(sum(ledger.billed))
    before = sum(ledger.billed)
    judged.rescore(budget=0.5, quiet=True)
    assert 0 < sum(ledger.billed) - before <= 0.5


@pytest.mark.parametrize(
    ("changes", "fix"),
    [
        (lambda s: {"models": [priced(s, "a", price=None)]}, "price="),
        (lambda s: {"models": [priced(s, "a", max_tokens=None)]}, "max_tokens="),
        (lambda s: {"score": scorers.judge(priced(s, "j", price=None), "Good?")}, "price="),
        (lambda s: {"models": [priced(s, "a", params={"web_search_options": {}})]}, "max_charge"),
        (lambda s: {"models": [priced(s, "a", params={"n": "two"})]}, "n must be a whole number"),
        (lambda s: {"dispatch": lambda request: "x"}, "max_charge"),
    ],
)
def test_what_has_no_ceiling_is_refused_before_any_call(server, changes, fix):
    with pytest.raises(bakeoff.InputError, match=fix):
        echo(server, **changes(server)).run(budget=5)
    assert (server.asked, Path(".bakeoff").exists()) == ([], False)


def test_a_server_that_ignores_the_token_limit_ends_the_run(server):
    server.answer = lambda _: completion("x", usage={"prompt_tokens": 5, "completion_tokens": 900})
    standings = echo(server).run(budget=100, concurrency=1, quiet=True)
    assert len(server.asked) == 1
    assert "cannot be kept" in " ".join(standings.notes)


def test_a_function_that_turns_out_to_spend_is_called_once():
    calls = []

    def spender(case):
        calls.append(case)
        return bakeoff.Reply("x", cost_usd=0.3)

    standings = bakeoff.Eval("f", CASES, variants={"f": spender}, score=scorers.exact()).run(
        budget=1
    )
    assert len(calls) == 1
    assert "max_charge" in " ".join(standings.notes)


def test_free_functions_run_in_full():
    free = bakeoff.Eval("f", CASES, variants={"f": lambda case: "x"}, score=scorers.exact())
    assert free.run(budget=0.01, quiet=True).complete


def test_a_free_model_needs_no_token_limit(server):
    local = echo(server, models=[priced(server, "a", price=(0, 0), max_tokens=None)])
    assert local.run(budget=0.01, limit=5, quiet=True).complete


def test_the_command_exits_3_and_says_how_to_go_on(server, cli):
    server.answer = Ledger()
    model = {"name": "a", "base_url": server.url, "price": PRICE, "max_tokens": 20}
    fields = {"cases": CASES, "prompt": "{{question}}", "models": [model], "score": "exact"}
    Path("echo.yaml").write_text(json.dumps(fields))
    done = cli("run", "echo.yaml", "--budget", 0.2, code=3)
    assert "Unmeasured" in done.stdout
    assert "--resume 1 --budget" in done.stderr
    assert "budget" in cli("run", "echo.yaml", "--budget", -1, code=2).stderr


def test_a_dry_run_brackets_the_cost_and_makes_no_call(server):
    ledger = server.answer = Ledger()
    judged = echo(server, score=scorers.judge(priced(server, "judge"), "It is polite."))
    plan = judged.run(dry_run=True, limit=100)
    assert (server.asked, Path(".bakeoff").exists()) == ([], False)
    assert (plan.cells, plan.detectable_difference) == (300, pytest.approx(0.14, abs=0.001))
    assert "14.0 points" in str(plan)
    standings = judged.run(limit=100, quiet=True)
    for planned, row in zip(plan.rows, standings.rows, strict=True):
        assert planned.cost_usd_low < row.cost_usd < planned.cost_usd_high
        assert row.input_tokens / 3 < planned.input_tokens < row.input_tokens * 3
    [judge] = plan.judges
    assert judge.cost_usd_low < sum(r.judge_cost_usd for r in standings.rows) < judge.cost_usd_high
    assert sum(ledger.billed) < sum(row.cost_usd_high for row in (*plan.rows, judge))


def test_a_dry_run_leaves_unknown_costs_unknown(server):
    models = [priced(server, "a", price=None), priced(server, "b", max_tokens=None)]
    unpriced, unbounded = echo(server, models=models).run(dry_run=True).rows
    assert (unpriced.cost_usd_low, unpriced.cost_usd_high, unbounded.cost_usd_high) == (None,) * 3
    assert unbounded.cost_usd_low > 0


def test_a_dry_runs_low_cost_does_not_take_outputs_to_be_long(server):
    server.answer = lambda asked: completion(
        PASS, usage={"prompt_tokens": len(str(asked.body["messages"])) // 4, "completion_tokens": 9}
    )
    judge = scorers.judge(priced(server, "judge"), "It is polite.")
    roomy = echo(server, models=[priced(server, "a", max_tokens=4000)], score=judge)
    plan = roomy.run(dry_run=True, limit=1)
    [row] = roomy.run(limit=1, quiet=True).rows
    assert plan.judges[0].cost_usd_low < row.judge_cost_usd < plan.judges[0].cost_usd_high
    assert "too few" in str(plan)
