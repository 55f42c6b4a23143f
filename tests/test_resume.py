"""Resuming and rescoring: what is called again, and what is kept."""

import json
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pydantic
import pytest

import bakeoff
from bakeoff import Eval, Model, scorers

CASES = [{"id": n, "q": f"q{n}"} for n in range(10)]


@pytest.fixture
def declare(server):
    """An eval of a model that costs $1 a call."""

    def make(model=(), **fields):
        settings = {"name": "m", "base_url": server.url, "price": (1e5, 0), "label": "m"}
        usual = {"cases": CASES, "prompt": "{{q}}", "score": scorers.exact("q")}
        return Eval("e", models=[Model(**settings | dict(model))], **usual | fields)

    return make


@pytest.fixture
def calls(server):
    """How many calls were made since it was last asked."""

    def count():
        made, server.asked = len(server.asked), []
        return made

    return count


def test_reps_are_real_calls_and_resuming_adds_only_the_new_ones(declare, calls):
    ev = declare(cases=CASES[:1])
    ev.run(reps=5)
    assert calls() == 5
    assert ev.run(resume=True).reps == 5
    assert calls() == 0
    assert ev.run(resume=True, reps=8).rows[0].outcomes == 8
    assert calls() == 3
    assert ev.run(reps=5).run == 2
    assert calls() == 5


def test_three_cells_lost_to_an_outage_cost_three_calls(declare, server, calls, capsys):
    server.answer = lambda a: (503, {}, {}) if a.prompt in ("q5", "q6", "q7") else a.prompt
    assert declare().run(retries=0).rows[0].unmeasured == 3
    calls()
    server.answer = lambda asked: asked.prompt
    [row] = declare().run(resume=True).rows
    assert (calls(), row.successes, row.cost_usd) == (3, 10, pytest.approx(10))
    assert "reusing 7 cells, running 3 (3 unmeasured)" in capsys.readouterr().err


def test_a_function_that_recovers_is_called_only_for_what_it_lost():
    down, made = {1, 2, 3}, []

    def function(case):
        made.append(case["id"])
        if case["id"] in down:
            raise ConnectionError("down")
        return case["q"]

    ev = Eval("e", CASES, variants={"f": function}, score=scorers.exact("q"))
    ev.run(retries=0)
    down.clear()
    assert ev.run(resume=True).complete
    assert sorted(made[10:]) == [1, 2, 3]


def test_reused_cells_keep_their_latency_and_spend_equals_the_ledger(declare, server):
    first = declare().run(limit=4)
    assert declare().run(resume=True).rows == first.rows
    [row] = declare(score=scorers.contains("q")).run(resume=True, limit=10, reps=2).rows
    assert row.cost_usd == pytest.approx(len(server.asked)) == 20
    assert row.input_tokens == 200


@pytest.mark.parametrize(
    ("fields", "options", "made", "reason"),
    [
        ({"prompt": "Say {{q}}"}, {}, 10, "prompt"),
        ({"prompt": "{{q}}{{'!' if id == 3 else ''}}"}, {}, 1, "prompt"),
        ({"system": "Be brief."}, {}, 10, "prompt"),
        ({"cases": [{"id": 0, "q": "new"}, *CASES[1:]]}, {}, 1, "case"),
        ({"model": {"name": "other"}}, {}, 10, "model"),
        ({"model": {"temperature": 0.0}}, {}, 10, "model"),
        ({"model": {"max_tokens": 9}}, {}, 10, "model"),
        ({"model": {"params": {"top_p": 0.5}}}, {}, 10, "model"),
        ({}, {"shots": 2}, 10, "shots"),
        ({}, {"timeout": 60}, 10, "timeout"),
    ],
)
def test_an_edit_reruns_what_it_touches(declare, calls, capsys, fields, options, made, reason):
    first = declare().run()
    calls()
    assert declare(**fields).run(resume=True, **options).run == 2
    assert calls() == made
    assert f"{made} whose {reason} changed" in capsys.readouterr().err
    assert bakeoff.show("e@1").rows == first.rows


@pytest.mark.parametrize(
    ("fields", "options", "made"),
    [
        ({"prompt": "{{ q }}{# why #}"}, {}, 0),
        ({"prompt": lambda case: case["q"]}, {}, 0),
        ({"cases": CASES[::-1]}, {}, 0),
        ({"cases": [{"id": "new", "q": "new"}, *CASES]}, {}, 1),
        ({"variants": {"f": lambda case: 1}}, {}, 0),
        ({"flags": {"unused": 1}}, {"concurrency": 2, "retries": 1}, 0),
        ({}, {"limit": 3}, 0),
    ],
)
def test_other_changes_keep_the_outputs(declare, calls, fields, options, made):
    declare().run()
    calls()
    assert declare(**fields).run(resume=True, **options).complete
    assert calls() == made


def test_flags_and_the_seed_are_inherited_and_count_where_ctx_is_read():
    made = []

    def function(ctx):
        made.append(ctx.flags["k"])
        return 1

    ev = Eval("e", CASES[:1], variants={"f": function}, score=lambda: 1, flags={"k": 0})
    ev.run(k=1)
    ev.run(resume=True)
    ev.run(resume=True, k=2)
    ev.run(resume=True, seed=-1)
    ev.run(resume=1)
    assert made == [1, 2, 2]


@pytest.mark.parametrize("fields", [{"score": lambda: 0}, {"parse_output": str.upper}])
@pytest.mark.parametrize("again", [Eval.rescore, lambda ev: ev.run(resume=True)])
def test_a_new_scorer_generates_nothing_and_never_pools(declare, calls, fields, again):
    [first] = declare().run().rows
    calls()
    [row] = again(declare(**fields)).rows
    assert (calls(), row.score, row.outcomes) == (0, 0, 10)
    assert (row.cost_usd, row.latency_ms_p50) == (first.cost_usd, first.latency_ms_p50)
    assert bakeoff.show("e@previous").rows == [first]


def test_after_a_scorer_error_the_stored_output_is_scored_again(declare, calls):
    def score(output):
        return output != "q3" or Path("fixed").read_text() == ""

    assert declare(score=score).run().rows[0].unmeasured == 1
    calls()
    Path("fixed").touch()
    assert declare(score=score).run(resume=True).rows[0].successes == 10
    assert calls() == 0


def test_a_stricter_scorer_leaves_shots_that_only_resume_takes(declare, calls):
    declare().run(shots=3)
    calls()
    strict = declare(score=lambda: 0)
    assert (strict.rescore().rows[0].unmeasured, calls()) == (10, 0)
    assert (strict.run(resume=True).rows[0].cost_usd, calls()) == (pytest.approx(30), 20)


def test_rescoring_takes_a_corrected_answer_but_not_a_new_question(declare, calls):
    def ev(*cases):
        return declare(
            cases=[{"id": n, "q": q, "a": a} for n, (q, a) in enumerate(cases)],
            score=scorers.exact("a"),
        )

    assert ev("xy", "zz").run().rows[0].successes == 1
    assert ev("xx", "ww").rescore().rows[0].successes == 2
    assert calls() == 2


def test_rescoring_leaves_outages_unmeasured_and_needs_no_key(declare, server, calls):
    server.answer = lambda asked: (503, {}, {}) if asked.prompt == "q5" else asked.prompt
    declare().run(retries=0)
    calls()
    [row] = declare({"api_key_env": "NOT_SET"}).rescore().rows
    assert (row.successes, row.unmeasured, calls()) == (9, 1, 0)


@dataclass
class Plain:
    n: int


class Checked(pydantic.BaseModel):
    n: int


@pytest.mark.parametrize("output", [Plain(1), Checked(n=1), (1, "a"), {"a": [1.5]}, {1}, b"\xff"])
def test_a_later_scorer_sees_the_output_as_it_was_returned(output):
    ev = Eval("e", CASES[:1], variants={"f": lambda: output}, score=lambda: 0)
    ev.run()
    ev.score = lambda seen: type(seen) is type(output) and seen == output
    assert ev.rescore().rows[0].score == 1


def test_an_output_that_cannot_be_rebuilt_is_not_scored_as_something_else():
    ev = Eval("e", CASES[:1], variants={"f": lambda: object()}, score=lambda: 1)
    ev.run()
    assert ev.rescore().rows[0].unmeasured == 1
    assert ev.run(resume=True).rows[0].successes == 1


def test_a_run_that_is_still_going_cannot_be_resumed():
    def function():
        with pytest.raises(bakeoff.StoreError, match="still going"):
            Eval("e", CASES, variants={"g": str}, score=lambda: 1).run(resume=True)

    assert Eval("e", CASES[:1], variants={"f": function}, score=lambda: 1).run().rows[0].successes


def write_eval(cases, output):
    Path("eval.py").write_text(
        "import bakeoff\n"
        f"async def f(case): return {output}\n"
        f"ev = bakeoff.Eval('e', [{{'id': n}} for n in range({cases})],\n"
        "    variants={'a': f, 'b': f}, score=lambda output: len(output) > 0)\n"
    )


@pytest.mark.slow
def test_four_processes_and_a_reader_share_a_store():
    write_eval(1500, "'out'")
    command = [sys.executable, "-m", "bakeoff", "run", "eval.py", "--quiet"]
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    try:
        while any(writer.poll() is None for writer in writers):
            with suppress(bakeoff.InputError):  # no writer has started yet
                assert len(bakeoff.show("e").rows) == 2
    finally:
        codes = [writer.wait(120) for writer in writers]
    assert codes == [0] * 4
    for run in range(1, 5):
        assert [row.successes for row in bakeoff.show(f"e@{run}").rows] == [1500, 1500]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kB on Linux alone")
def test_100_000_cells_with_20_kb_outputs_run_and_show_in_500_mb():
    write_eval(50_000, "str(case['id']).rjust(20_000, 'x')")
    # A child starts with its parent's peak, so a small process stands between.
    measured = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    try:
        for args in (["run", "eval.py"], ["show"], ["run", "eval.py", "--resume"]):
            command = [sys.executable, "-c", measured, sys.executable, "-m", "bakeoff", *args]
            done = subprocess.run([*command, "--format", "json"], capture_output=True, check=True)
            assert [row["successes"] for row in json.loads(done.stdout)["rows"]] == [50_000] * 2
            assert int(done.stderr.split()[-1]) < 500_000
    finally:
        shutil.rmtree(".bakeoff", ignore_errors=True)


def test_a_rescore_holds_few_outputs_at_once_and_shows_no_spend_that_it_did_not_make(capsys):
    variants = {"a": lambda case: bakeoff.Reply("x" * 5000, cost_usd=0.5)}
    cases = [{"id": n} for n in range(6000)]
    quiz = bakeoff.Eval("quiz", cases, variants=variants, score=lambda output: True)
    quiz.run()
    assert "$3,000.00" in capsys.readouterr().err
    tracemalloc.start()
    try:
        quiz.rescore()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6000 * 5000 * 0.7
    assert "$" not in capsys.readouterr().err
