"""Replacing each of an eval's defaults."""

import json
from pathlib import Path

import pytest

from bakeoff import Eval, InputError, Model, Reply, Score, scorers

CASES = [{"id": "a", "q": "1", "split": "dev"}, {"id": "b", "q": "2", "split": "test"}]
ECHO = {"f": lambda case: case["q"]}


def declare(**fields):
    return Eval("e", **{"cases": CASES, "score": scorers.exact("q")} | fields)


@pytest.mark.parametrize("parse", [lambda text: text[1:-1], lambda text, case: case["q"]])
def test_parse_output_comes_before_the_scorer(parse):
    ev = declare(variants={"f": lambda case: f"<{case['q']}>"}, parse_output=parse)
    assert ev.run().rows[0].score == 1


def test_on_attempt_sees_every_shot_with_its_raw_reply(server):
    server.answer = lambda asked: "1" if len(server.asked) == 3 else "no"
    seen = []
    models = [Model("m", base_url=server.url)]
    declare(prompt="{{q}}", models=models, on_attempt=seen.append).run(shots=5, cases="a")
    assert [(a.shot, a.output, a.score) for a in seen] == [(0, "no", 0), (1, "no", 0), (2, "1", 1)]
    assert seen[0].raw["choices"][0]["message"]["content"] == "no"


def test_an_on_attempt_that_raises_changes_no_score():
    assert declare(variants=ECHO, on_attempt=lambda attempt: 1 / 0).run().rows[0].score == 1


def test_every_callback_may_take_ctx():
    seen = {}

    def noting(name, result=None):
        def callback(ctx):
            seen[name] = (ctx.flags["k"], ctx.state)
            return result

        return callback

    async def setup(ctx):
        return f"state {ctx.flags['k']}"

    results = {"prompt": "p", "dispatch": "o", "parse_output": "o", "score": 1}
    names = [*results, "on_attempt", "export", "teardown"]
    hooks = {name: noting(name, results.get(name)) for name in names}
    declare(flags={"k": 1}, setup=setup, variants={"f": noting("f")}, **hooks).run(k="5")
    assert seen == dict.fromkeys([*names, "f"], (5, "state 5"))


def test_teardown_is_given_the_state_even_when_export_raises():
    ended = []
    ev = declare(
        variants=ECHO, setup=lambda: "db", teardown=ended.append, export=lambda standings: 1 / 0
    )
    with pytest.raises(ZeroDivisionError):
        ev.run()
    assert ended == ["db"]


def test_teardown_runs_when_setup_raises():
    ended = []
    with pytest.raises(ZeroDivisionError):
        declare(variants=ECHO, setup=lambda: 1 / 0, teardown=ended.append).run()
    assert ended == [None]


def test_setup_runs_for_a_rescore_and_for_a_dry_run_whose_prompt_needs_it():
    held = {}
    ev = declare(
        prompt=lambda case: held["word"],
        dispatch=lambda request: request.prompt,
        score=lambda output: output == held["word"],
        setup=lambda: held.update(word="hello"),
        teardown=lambda: held.clear(),
    )
    assert ev.run(dry_run=True).rows[0].first_prompt[0]["content"] == "hello"
    assert ev.run().rows[0].score == ev.rescore().rows[0].score == 1


def test_a_leaderboard_is_saved_beside_the_store():
    standings = declare(variants=ECHO).run(store="out/s.db")
    folder = Path("out/leaderboards/e/1")
    assert json.loads((folder / "leaderboard.json").read_text()) == standings.to_dict()
    assert (folder / "leaderboard.md").read_text("utf-8") == standings.render("markdown")


def test_export_replaces_the_leaderboard_or_turns_it_off():
    exported = []
    assert [declare(variants=ECHO, export=exported.append).run()] == exported
    declare(variants=ECHO, export=False).run()
    assert not list(Path().rglob("leaderboard*"))


def test_resolve_model_turns_names_into_models(server):
    ev = declare(
        prompt="{{q}}",
        models=["small"],
        resolve_model=lambda name: Model(f"{name}-2025", base_url=server.url),
    )
    assert ev.run(models="big").rows[0].variant == "big"
    assert {asked.model for asked in server.asked} == {"big-2025"}


def test_the_caller_beats_the_eval_and_runner_options_beat_both():
    assert declare(variants=ECHO, reps=2).run().reps == 2
    assert declare(variants=ECHO, reps=2).run(reps=3).reps == 3
    assert declare(variants=ECHO, reps=2, runner_options={"reps": 4}).run(reps=3).reps == 4


def test_named_backends():
    def priced(request):
        return Reply(request.prompt, 3, 4, cost_usd=0.5, model=request.model.name)

    backends = {"priced": priced, "wrong": lambda request: "no"}
    ev = declare(prompt="{{q}}", models=["any"], backends=backends, backend="wrong")
    assert ev.run().rows[0].score == 0
    [row] = ev.run(backend="priced").rows
    assert (row.score, row.cost_usd, row.output_tokens, row.served_models) == (1, 1, 8, ["any"])


def test_dispatch_builds_no_backend_and_needs_no_key():
    ev = declare(prompt="{{q}}", models=["openai/x"], dispatch=lambda request: request.case["q"])
    assert ev.run().rows[0].score == 1


def test_judges_replace_the_score_and_are_averaged():
    judges = {"right": scorers.exact("q"), "style": lambda: Score(0.5, {"tone": 0.25})}
    [row] = declare(variants=ECHO, score=lambda: 0, judges=judges).run().rows
    assert row.score == 0.75
    assert row.dimensions == {"right": 1, "style": 0.5, "style.tone": 0.25}


def test_a_flag_takes_the_type_of_its_default():
    with pytest.raises(InputError, match="k must be a whole number, not 'many'"):
        declare(variants=ECHO, flags={"k": 1}).run(k="many")


def test_the_benchmark_adapter():
    adapter = declare(prompt="Say {{q}}", score=lambda output: Score(output, notes="n"))
    adapter = adapter.to_benchmark_adapter()
    adapter.preflight()
    assert adapter.name == "e"
    assert [task.prompt for task in adapter.load_tasks()] == ["Say 1", "Say 2"]
    assert [task.id for task in adapter.load_tasks(limit=1)] == ["a"]
    [task] = adapter.load_tasks(split="test")
    assert [task] == adapter.load_tasks(ids=["b"])
    half = adapter.judge(task, 0.5)
    assert (half.resolved, half.score, half.detail["notes"]) == (False, 0.5, "n")
    assert adapter.judge("a", 1).resolved
    assert adapter.gold_artifact(task) is None
    with pytest.raises(ValueError, match="from 0 to 1"):
        adapter.judge(task, 7)
    with pytest.raises(InputError, match="unknown case 'z'"):
        adapter.load_tasks(ids=["z"])
    with pytest.raises(InputError, match="duplicate id 'a'"):
        declare(cases=CASES * 2).to_benchmark_adapter().preflight()
