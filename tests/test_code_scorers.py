"""Scoring by running code: what passes, what fails, and what is refused before any call."""

import asyncio
import gzip
import json
import sys
from pathlib import Path

import pytest
from sandboxed import SANDBOXES, cells, needs_bubblewrap, tools  # noqa: F401

import bakeoff
from bakeoff import scorers

DOUBLE = "def double(x):\n    return 2 * x\n"
CHECK = {"test": "def check(f):\n    assert f(2) == 4", "entry_point": "double"}
HUMAN_EVAL = scorers.python_tests("{{test}}\ncheck({{entry_point}})")


def scores(outputs, score=HUMAN_EVAL, case=CHECK, **declared):
    cases = [{"id": name, "output": output, **case} for name, output in outputs.items()]
    variants = {"model": lambda case: case["output"]}
    run = cells(bakeoff.Eval("code", cases, variants=variants, score=score, **declared))
    return {cell["case"]: cell["score"] for cell in run}


@pytest.mark.slow
@needs_bubblewrap
def test_humaneval_passes_with_its_solutions_and_fails_with_empty_bodies(shared):
    file = shared / "data/public/cases/HumanEval.jsonl.gz"
    cases = list(map(json.loads, gzip.decompress(file.read_bytes()).splitlines()))
    variants = {
        "canonical": lambda case: case["prompt"] + case["canonical_solution"],
        "fenced": lambda case: f"So:\n```python\n{case['prompt']}{case['canonical_solution']}```",
        "empty": lambda case: case["prompt"] + "    pass\n",
    }
    declared = bakeoff.Eval("he", cases, case_id="task_id", variants=variants, score=HUMAN_EVAL)
    rows = declared.run(quiet=True).rows
    assert {row.variant: (row.score, row.cases, row.unmeasured) for row in rows} == {
        "canonical": (1, 164, 0),
        "fenced": (1, 164, 0),
        "empty": (0, 164, 0),
    }


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_code_is_taken_out_of_its_fences(sandbox):
    right = {
        "bare": DOUBLE,
        "fenced": f"Here:\n```python\n{DOUBLE}```\nDone.",
        "untagged": f"```\n{DOUBLE}```",
        "unclosed": f"```py\n{DOUBLE}",
        "crlf": f"```python\n{DOUBLE}```\n".replace("\n", "\r\n"),
        "in a list": "1. So:\n   ```python\n   def double(x):\n       return 2 * x\n   ```",
        "with usage": f"```sh\nls\n```\n```python\n{DOUBLE}```\n```python\n>>> double(2)\n```",
        "corrected": f"```python\ndef double(x): return 0\n```\nNo:\n```python\n{DOUBLE}```",
        "imports apart": "```python\nimport math\n```\n```python\n"
        "def double(x): return math.prod([2, x])\n```",
        "in a docstring": 'def double(x):\n    """\n    ```\n    4\n    ```\n    """\n    return 4',
        "after a sentence": f"Here it is: ```python\n{DOUBLE}```\nDone.",
        "tildes": f"~~~python\n{DOUBLE}~~~\n",
        "with its own tests": f"```python\n{DOUBLE}```\n```python\nfrom mine import double\n"
        "def test_double(): assert double(1) == 2\n```",
        "with a main": DOUBLE + "if __name__ == '__main__':\n    print(double(int(input())))",
        "with a template": DOUBLE + "text = '{{test}} {% x'",
    }
    assert scores(right, sandbox=sandbox) == dict.fromkeys(right, 1)


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_leaving_early_is_no_pass(sandbox):
    wrong = {
        "wrong": "def double(x): return x",
        "nothing": "",
        "prose": "I cannot help with that.",
        "exit": DOUBLE + "raise SystemExit(0)",
        "hard exit": DOUBLE + "import os; os._exit(0)",
        "exit in the test": "def double(x): raise SystemExit",
        "half a character": "\ud800\0",
    }
    assert scores(wrong, sandbox=sandbox) == dict.fromkeys(wrong, 0)
    notes = {cell["case"]: cell["notes"] for cell in cells()}
    assert "assert f(2) == 4" in notes["wrong"]


@pytest.mark.parametrize("ending", ["main()", "main(exit=False)"])
def test_unittest_may_end_the_program(ending):
    tests = (
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test(self): self.assertEqual(double(2), 4)\n"
        f"if __name__ == '__main__': unittest.{ending}"
    )
    outputs = {"right": DOUBLE, "wrong": "def double(x): return x"}
    assert scores(outputs, scorers.python_tests(tests), sandbox="none") == {"right": 1, "wrong": 0}


def test_a_completion_follows_its_prompt():
    score = scorers.python_tests("assert double(2) == 4", before="{{start}}")
    outputs = {"body": "    return 2 * x", "fenced": "```python\n    return 2 * x\n```"}
    found = scores(outputs, score, {"start": "def double(x):"}, sandbox="none")
    assert found == {"body": 1, "fenced": 1}


@needs_bubblewrap
def test_a_scorer_can_be_awaited_alone():
    assert asyncio.run(HUMAN_EVAL(DOUBLE, CHECK)).value == 1


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_a_command_gets_the_output_the_files_and_its_arguments_whole(sandbox):
    check = "import sys; assert sys.stdin.read() == open('a/b').read() == sys.argv[1]"
    score = scorers.command([sys.executable, "check.py", "{{word}}"], hidden={"check.py": check})
    case = {"word": "x; $(y) 'z", "workspace": {"a/b": "x; $(y) 'z"}}
    found = scores({"same": case["word"], "other": "x"}, score, case, sandbox=sandbox)
    assert found == {"same": 1, "other": 0}


def test_scorers_can_be_declared_in_yaml(cli):
    Path("model.py").write_text(f"def answer(case): return {DOUBLE!r}")
    Path("eval.yaml").write_text(
        "cases: [{id: a}]\nvariants: {model: 'model.py:answer'}\nsandbox: none\nscore:\n"
        "  - python_tests: {tests: assert double(2) == 4, timeout: 30}\n"
        "  - command: [python3, -c, exit(1)]\n"
    )
    [row] = json.loads(cli("run", "eval.yaml", "--format", "json").stdout)["rows"]
    assert row["dimensions"] == {"python_tests": 1, "command": 0}


@pytest.mark.parametrize(
    ("score", "case", "message"),
    [
        (HUMAN_EVAL, {"test": "x"}, "Case 'a'.*unknown field 'entry_point'"),
        (scorers.python_tests("{{test}}"), {"test": " "}, "tests are empty"),
        (scorers.python_tests("{{test}}"), CHECK, "define check but run nothing"),
        (scorers.python_tests("assert x =="), {}, "not Python.*line 1"),
        (scorers.command(["no-such-program"]), {}, "no-such-program is not found"),
        (scorers.command(["python3"], hidden="checks"), {}, "unknown field 'checks'"),
        (scorers.command(["python3"]), {"hidden": "gone"}, "'hidden': there is no folder gone"),
        (
            scorers.command(["python3"]),
            {"workspace": "tools/..", "hidden": "tools"},
            "is not hidden",
        ),
        (scorers.command(["python3"]), {"hidden": {"../x": ""}}, "not a path inside"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_any_call(score, case, message):
    calls = []
    declared = bakeoff.Eval("c", [{"id": "a", **case}], variants={"v": calls.append}, score=score)
    with pytest.raises(bakeoff.InputError, match=message):
        declared.run(sandbox="none")
    assert calls == []


def test_a_command_is_never_a_shell_string():
    with pytest.raises(bakeoff.InputError, match=r"list of arguments.*\['pytest', '-q'\]"):
        scorers.command("pytest -q")
