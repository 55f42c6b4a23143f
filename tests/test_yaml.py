"""An eval as YAML, and finding the eval in a Python file."""

import sys
from pathlib import Path

import pytest

from bakeoff import Eval, InputError, Model, load_eval, scorers


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def loaded(text, name="sums.yaml"):
    Path(name).write_text(text)
    return load_eval(name)


def test_yaml_is_the_same_eval_as_python(server):
    Path("sub").mkdir()
    Path("sub/cases.csv").write_text("q,a\n1,1\n2,3\n")
    from_yaml = loaded(
        f"""
cases: cases.csv
system: Be brief.
prompts:
  plain: "{{{{q}}}}"
  chat: [{{role: user, content: "Say {{{{q}}}}"}}]
models:
  - name: m
    base_url: {server.url}
    temperature: 0.50
    price: [1.00, 2]
    params: {{top_p: 0.90}}
score: {{number: a}}
reps: 2
export: true
""",
        "sub/sums.yaml",
    )
    first = from_yaml.run()
    assert [row.score for row in first.rows] == [0.5, 0.5]
    assert server.asked[0].body["top_p"] == 0.9
    Eval(
        "sums",
        "sub/cases.csv",
        system="Be brief.",
        prompts={"plain": "{{q}}", "chat": "Say {{q}}"},
        models=[Model("m", server.url, temperature=0.5, price=(1, 2), params={"top_p": 0.9})],
        score=scorers.number("a"),
        reps=2,
    ).run(resume=True)
    assert len(server.asked) == 8


def test_numbers_with_a_trailing_zero_are_numbers_in_a_charge_and_for_a_judge(server):
    judge = f"{{name: j, base_url: '{server.url}', price: [1, 1], params: {{top_p: 0.90}}}}"
    Path("e.yaml").write_text(
        "cases: [{q: a}]\nvariants: {f: 'json:dumps'}\nmax_charge: 0.10\n"
        f"score: {{judge: {{model: {judge}, rubric: good}}}}"
    )
    load_eval("e.yaml").run(budget=5)
    assert server.asked[0].body["top_p"] == 0.9


def test_yaml_names_functions_in_files_and_modules():
    Path("own.py").write_text(
        "log = []\n"
        "def setup(): log.append('up')\n"
        "def ask(case): return case['q']\n"
        "def send(request, ctx): return f' {request.prompt * ctx.flags[\"n\"]} '\n"
        "def ready(output): return log == ['up']\n"
    )
    ev = loaded("""
cases: [{q: a, expected: aa}]
flags: {n: 2}
prompt: {function: "own.py:ask"}
setup: own.py:setup
dispatch: own.py:send
parse_output: textwrap:dedent
variants: {plain: "own.py:ask"}
score: {right: {exact: {field: expected, ignore_case: true}}, ready: "own.py:ready"}
""")
    assert {row.variant: row.dimensions for row in ev.run().rows} == {
        "dispatch": {"right": 1, "ready": 1},
        "plain": {"right": 0, "ready": 1},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modles: [a]", "unknown key 'modles'. Did you mean 'models'"),
        ("score: exakt", "unknown scorer 'exakt'"),
        ("score: {exact: {feild: a}}", "feild"),
        ("score: nope.py:f", "no file nope.py"),
        ("score: json:nope", "unknown function 'nope'"),
        ("score: exact\nsetup: start", "must name a function"),
        ("score: exact\nvariants: [a]", "`variants` must be a dict"),
        ("prompt: {{q}}", "line 2"),
    ],
)
def test_a_mistake_in_yaml_names_the_file(text, message):
    with pytest.raises(InputError, match=f"sums.yaml.*{message}"):
        loaded(f"cases: [{{q: a}}]\n{text}\n")


def test_finding_the_eval_in_a_python_file():
    one = "import bakeoff\n{0} = bakeoff.Eval('{0}-board', [], score=print)\n"
    assert loaded(one.format("a"), "e.py").name == "a-board"
    with pytest.raises(InputError, match=r"Name one: e.py:a, e.py:b"):
        loaded(one.format("a") + one.format("b"), "e.py")
    assert load_eval("e.py:b").name == load_eval("e.py:b-board").name == "b-board"
    with pytest.raises(InputError, match="has no eval"):
        loaded("x = 1", "e.py")
    with pytest.raises(InputError, match="runs its eval as it is loaded"):
        loaded(one.format("a") + "a.run()", "e.py")
