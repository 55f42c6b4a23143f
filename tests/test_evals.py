"""Declaring an eval: cases, the matrix, scores, and what is refused before any call."""

import gzip
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pydantic
import pytest

import bakeoff
from bakeoff import Eval, InputError, Model, Score, scorers
from bakeoff.store.database import Database
from bakeoff.store.runs import find_run

CASES = [{"id": n, "q": f"q{n}", "split": "test" if n % 2 else "dev"} for n in range(6)]


def echo(case):
    return case["q"]


def declare(**fields):
    return Eval("e", **{"cases": CASES, "score": scorers.exact("q")} | fields)


def rows(standings):
    return {row.variant: row for row in standings.rows}


def test_replaying_gsm8k_gives_the_published_counts(shared):
    published = {
        "6b_finetuning": 145,
        "6b_verification": 263,
        "175b_finetuning": 224,
        "175b_verification": 368,
    }
    standings = Eval(
        "gsm8k",
        cases=shared / "data/public/cases/gsm8k_model_solutions_1-650.jsonl",
        variants={name: lambda case, name=name: case[name]["solution"] for name in published},
        score=scorers.number("ground_truth"),
    ).run()
    assert {row.variant: row.successes for row in standings.rows} == published
    assert standings.verdict.variant == "175b_verification"


def test_the_matrix_is_prompts_by_models_plus_functions(server, capsys):
    standings = declare(
        prompts={"plain": "{{q}}", "polite": "Please {{q}}"},
        models=[Model(name, base_url=server.url) for name in "ab"],
        variants={"echo": echo},
    ).run()
    scores = {"a:plain": 1, "a:polite": 0, "b:plain": 1, "b:polite": 0, "echo": 1}
    assert {row.variant: row.score for row in standings.rows} == scores
    assert len(server.asked) == 24
    assert capsys.readouterr().out == ""
    assert standings.to_dict() == bakeoff.show("e").to_dict()


def test_models_of_one_name_are_told_apart_by_their_settings(server):
    models = [Model("m", base_url=server.url, temperature=t) for t in (0.0, 1.0)]
    standings = declare(prompt="{{q}}", models=models).run(limit=1)
    assert set(rows(standings)) == {"m(temperature=0.0)", "m(temperature=1.0)"}


def test_options_select_and_models_replace(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", server.url)
    own = Model("ollama/a", temperature=0.5)
    ev = declare(prompts={"x": "{{q}}", "y": "{{q}}!"}, models=[own, "ollama/b"])
    assert set(rows(ev.run(models="ollama/a,ollama/c", prompts="x", cases=3))) == {
        "ollama/a:x",
        "ollama/c:x",
    }
    sent = {(a.model, a.prompt, a.body.get("temperature")) for a in server.asked}
    assert sent == {("a", "q3", 0.5), ("c", "q3", None)}
    server.asked.clear()
    ev.run(variants=["ollama/b:y"], split="test", limit=2)
    assert sorted((a.model, a.prompt) for a in server.asked) == [("b", "q1!"), ("b", "q3!")]


@dataclass
class Plain:
    id: str
    q: str


class Checked(pydantic.BaseModel):
    id: str
    q: str


@pytest.mark.parametrize("kind", [Plain, Checked])
def test_cases_may_be_objects_from_a_generator(kind, server):
    ev = declare(
        cases=(kind(id=name, q=name * 2) for name in "ab"),
        prompt="{{q}}",
        models=[Model("m", base_url=server.url)],
        variants={"f": lambda case: case.q},
        score=lambda output, case: isinstance(case, kind) and output == case.q,
    )
    for _ in range(2):
        assert [(row.score, row.cases) for row in ev.run().rows] == [(1, 2), (1, 2)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", b"q\n007\n"),
        ("c.tsv", b"id\tq\n1\t007\n"),
        ("c.json", b'[{"q": "007"}]'),
        ("c.jsonl.gz", gzip.compress(b'{"q": "007"}\n', mtime=0)),
        ("c.yaml", b"- q: 007\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_cases_come_from_files_as_written(name, content):
    Path(name).write_bytes(content)
    ev = declare(cases=name, variants={"f": echo}, score=lambda output: output == "007")
    assert ev.run().rows[0].successes == 1


def test_a_spreadsheets_csv_reaches_the_model_whole(server):
    big = "x" * 2**20
    text = f'\ufeffid,Best Answer\r\n1,"two\nlines, ""quoted"""\r\n2,{big}\r\n3, 1.50 \r\n'
    Path("c.csv").write_bytes(text.encode())
    declare(
        cases="c.csv",
        prompt='{{case["Best Answer"]}}',
        models=[Model("m", base_url=server.url)],
        score=scorers.exact("Best Answer"),
    ).run()
    assert {asked.prompt for asked in server.asked} == {'two\nlines, "quoted"', big, " 1.50 "}


def test_duplicate_ids_name_their_lines():
    Path("c.csv").write_text('id,q\n1,"a\nb"\n2,b\n1,c\n')
    with pytest.raises(InputError, match=r"c.csv, line 5: duplicate id '1', first used on line 2"):
        declare(cases="c.csv", variants={"f": echo}).run()


def test_case_ids():
    def ids(cases, case_id=None):
        return [case.id for case in bakeoff.load_cases(cases, case_id)]

    assert ids(CASES[:2]) == ["0", "1"]
    assert ids(CASES[:2], "q") == ["q0", "q1"]
    assert ids(CASES[:2], lambda case: case["split"]) == ["dev", "test"]
    assert ids([{"a": 1, "b": 2}, {"a": 2}]) == ids([{"a": 2}, {"b": 2, "a": 1}])[::-1]


def test_a_variant_cannot_change_the_case_for_others():
    def vandal(case):
        case["tags"].clear()
        case["q"] = "mine"
        return "mine"

    variants = {"vandal": vandal, "reader": lambda case: case["tags"][0]}
    standings = declare(cases=[{"q": "a", "tags": ["a"]}], variants=variants).run(concurrency=1)
    assert {row.variant: row.score for row in standings.rows} == {"vandal": 0, "reader": 1}


def test_dimensions_and_notes_reach_the_results(cli):
    standings = declare(
        variants={"f": echo},
        score=lambda output: Score(dimensions={"right": 1, "short": 0.5}, notes="wordy"),
    ).run()
    assert (standings.rows[0].score, standings.rows[0].successes) == (0.75, 0)
    assert standings.rows[0].dimensions == {"right": 1, "short": 0.5}
    assert "short" in str(standings)
    assert "wordy" in cli("cases").stdout


def test_a_run_stores_its_settings_seed_and_commit():
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    declare(variants={"f": echo}, folder=Path.cwd()).run(seed=7, timeout=30)
    with Database() as db:
        run = find_run(db, "e").run
    assert (run.seed, run.git_commit, run.settings["runner"]["timeout"]) == (7, head, 30)
    assert subprocess.check_output([*git, "status", "--short"]) == b""


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_cases_may_be_a_data_frame(library):
    rows = [{"id": 1, "q": "a", "hint": "h"}, {"id": 2, "q": "b", "hint": None}]
    cases = bakeoff.load_cases(__import__(library).DataFrame(rows))
    assert [(case.id, case.value) for case in cases] == [("1", rows[0]), ("2", rows[1])]


def test_a_wrong_keyword_is_blamed_on_eval():
    with pytest.raises(TypeError, match=r"^Eval\..*'scorer'"):
        declare(scorer=echo)


def test_a_dry_run_calls_and_stores_nothing(server):
    ev = declare(prompt="Say {{q}}", models=[Model("m", base_url=server.url)], setup=pytest.fail)
    plan = json.loads(ev.run(dry_run=True, reps=2).render("json"))
    assert plan["cells"] == 12
    assert plan["rows"][0]["first_prompt"] == [{"role": "user", "content": "Say q0"}]
    assert not server.asked
    assert not Path(".bakeoff").exists()


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        ({}, {"cases": "1,99"}, "unknown case '99'"),
        ({}, {"variants": "nope"}, "unknown variant 'nope'"),
        ({}, {"prompts": "nope"}, "unknown prompt 'nope'"),
        ({}, {"split": "train"}, "unknown split 'train'"),
        ({}, {"backend": "nope"}, "unknown backend 'nope'"),
        ({}, {"models": "nope"}, "names no provider"),
        ({}, {"rep": 2}, "Did you mean 'reps'"),
        ({}, {"flags": {"x": 1}}, "unknown flag 'x'"),
        ({}, {"shots": "abc"}, "shots must be a whole number"),
        ({}, {"reps": 0}, "reps must be"),
        ({}, {"limit": -1}, "limit must be"),
        ({}, {"timeout": float("nan")}, "timeout must be"),
        ({}, {"resume": True}, "has no run"),
        ({"cases": []}, {}, "no cases"),
        ({"cases": None}, {}, "`cases` must be"),
        ({"cases": ["a"]}, {}, "case 1: a case must be"),
        ({"cases": "nope.csv"}, {}, "nope.csv"),
        ({"case_id": "nope"}, {}, "unknown case_id field"),
        ({"score": None}, {}, "needs a `score`"),
        ({"score": "exact"}, {}, "score must be a function"),
        ({"score": [scorers.exact]}, {}, r"Call it: scorers.exact\("),
        ({"score": scorers.exact("nope")}, {}, "Case '0': unknown field 'nope'"),
        ({"score": lambda a, b, c: 1}, {}, r"score takes \(a, b, c\)"),
        ({"variants": {"f": lambda case, *, k: 1}}, {}, r"takes \(case, k\)"),
        ({"variants": {"m": echo}}, {}, "Two variants are called 'm'"),
        ({"variants": [echo]}, {}, "`variants` must be a dict"),
        ({"prompt": None}, {}, "no `prompt`"),
        ({"prompts": {"a": "b"}}, {}, "not both"),
        ({"models": None}, {}, "no `models`"),
        ({"export": "out.md"}, {}, "export must be a function"),
        ({"export": lambda a, b: 1}, {}, "export takes"),
        ({"flags": {"reps": 1}}, {}, "flag name 'reps' is taken"),
        ({"runner_options": {"speed": 1}}, {}, "unknown option 'speed'"),
    ],
)
def test_bad_usage_fails_before_any_call(server, fields, options, message):
    usual = {"prompt": "{{q}}", "models": [Model("m", base_url=server.url)]}
    with pytest.raises(InputError, match=message):
        declare(**usual | fields).run(**options)
    assert not server.asked
    assert not Path(".bakeoff").exists()
