"""Which edits make a resumed run call a Python function again, and which do not."""

import subprocess
import sys
from pathlib import Path

import pytest

import bakeoff

HEAD = "import bakeoff, functools, json, os, re, time\nfrom dataclasses import dataclass\n"
TAIL = """
ev = bakeoff.Eval("e", cases=[{"q": "a"}, {"q": "b"}], variants={"f": f},
                  score=globals().get("score", lambda output: True), setup=globals().get("setup"))
"""


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Loads `eval.py` as a new process would. «OLD¦NEW» is an edit; `#: NAME` starts a file."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def forget():
        for name in ("helpers", "deeper"):
            sys.modules.pop(name, None)

    def run(source, edited=False):
        before, _, rest = source.partition("«")
        choices, _, after = rest.partition("»")
        main, *files = (before + choices.partition("¦")[2 * edited] + after).split("\n#: ")
        # An edit within a clock tick must still change the file's size or time.
        Path("eval.py").write_text("#" * 99 * edited + "\n" * edited + HEAD + main + TAIL)
        for file in files:
            name, _, text = file.partition("\n")
            Path(name).write_text(text + "\n" * 99 * edited)
        forget()
        sys.path_importer_cache.pop(str(tmp_path), None)
        return bakeoff.load_eval("eval.py")

    yield run
    forget()


def to_run(ev):
    [row] = ev.run(resume=True, dry_run=True).rows
    return row.to_run


AGENT = """
class Agent:
    def __init__(self, style): self.calls, self.seen = 0, []; self.use(style)
    def use(self, style): self.style = style
    def __call__(self, case):
        self.calls += 1
        self.seen.append(case)
        return self.answer()
    def answer(self): return self.style
"""
CHAIN = "".join(f"def h{n}(): return h{n + 1}()\n" for n in range(60))

STALE = {
    "body": "def f(case): return «1¦2»",
    "lambda": "f = lambda case: case['q'].«upper¦lower»()",
    "default": "def f(case, k=«1¦2»): return k",
    "helper": "def h(): return «1¦2»\ndef f(case): return h()",
    "far helper": CHAIN + "def h60(): return «1¦2»\ndef f(case): return h0()",
    "cached helper": "@functools.cache\ndef h(): return «1¦2»\ndef f(case): return h()",
    "constant": "K = «1¦2»\ndef f(case): return K",
    "constant in a comprehension": "K = «1¦2»\ndef f(case): return [K for _ in case]",
    "derived constant": "A = «1¦2»\nK = A * 2\ndef f(case): return K",
    "table": "T = {'a': «1¦2»}\ndef f(case): return T.get(case['q'])",
    "pattern flag": "P = re.compile('a', «0¦re.I»)\ndef f(case): return bool(P.match('A'))",
    "settings file": "C = json.load(open('c.json'))\ndef f(case): return C['k']"
    '\n#: c.json\n{"k": «1¦2»}',
    "one-word file": "W = open('w.txt').read().strip()\ndef f(case): return W\n#: w.txt\n«a¦b»",
    "closure": "def make(k): return lambda case: k\nf = make(«1¦2»)",
    "closure table": "def make():\n c = {'k': «1¦2»}\n return lambda case: c['k']\nf = make()",
    "closure table that is written to": "def make(c):\n def f(case):\n  c['q'] = case['q']\n"
    "  return dict(c)\n return f\nf = make({'k': «1¦2»})",
    "partial": "def g(case, k): return k\nf = functools.partial(g, k=«1¦2»)",
    "partial that copies": "def g(case, c):\n c = dict(c)\n c.update(case)\n return c\n"
    "f = functools.partial(g, c={'k': «1¦2»})",
    "instance": AGENT + "f = Agent(«'a'¦'b'»)",
    "setter": AGENT + "f = Agent('a')\nf.use(«'b'¦'c'»)",
    "method": AGENT.replace("return self.style", "return «1¦2»") + "f = Agent('a').__call__",
    "class constant": "class C: K = «1¦2»\ndef f(case): return C.K",
    "dataclass": "@dataclass(slots=True)\nclass C: k: int\nc = C(«1¦2»)\ndef f(case): return c.k",
    "schema": "import pydantic\nclass A(pydantic.BaseModel):\n"
    " x: int = pydantic.Field(description='«a¦b»')\ndef f(case): return A.model_json_schema()",
    "library object": "import string\nf = string.Template('«a¦b» $q').substitute",
    "library object's statement": "import random\nR = random.Random(«1¦2»)\n"
    "def f(case): return R.random()",
    "built-in method": "f = '«a¦b» {q}'.format_map",
    "array": "import numpy\ndef make(w): return lambda case: float(w.sum())\n"
    "f = make(numpy.array([«1¦2»]))",
    "routing": "def a(): return 1\ndef b(): return 2\nR = dict(zip('xyz', [a, b, «a¦b»]))\n"
    "def f(case): return [g() for g in R.values()]",
    "initial state": "H = ['«a¦b»']\ndef f(case):\n H.append(1)\n return H[0]",
    "limit that raises": "N = «0¦5»\ndef f(case):\n if len(case) > N: raise ValueError\n return 1",
    "imported helper": "from helpers import h\ndef f(case): return h()"
    "\n#: helpers.py\nK = «1¦2»\ndef h(): return K",
    "module member": "import helpers\ndef f(case): return helpers.K\n#: helpers.py\nK = «1¦2»",
    "imported library object": "from helpers import R\ndef f(case): return R.random()"
    "\n#: helpers.py\nimport random\nR = random.Random(«1¦2»)",
    "whole module": "import helpers\ndef f(case): return getattr(helpers, 'K')"
    "\n#: helpers.py\nK = «1¦2»",
    "late import": "def f(case):\n from helpers import K\n return K"
    "\n#: helpers.py\nfrom deeper import K\n#: deeper.py\nK = «1¦2»",
    "setup's state": "def setup(): return «1¦2»\ndef f(case, ctx): return ctx.state",
    "setup's global": "K = None\ndef setup():\n global K\n K = «1¦2»\ndef f(case): return K",
}

STANDING = {
    "comment": "def f(case):\n «¦# why\n »return 1",
    "layout": "def f(case): return max(«1,2¦\n 1,\n 2,\n»)",
    "other function": "def other(): return «1¦2»\ndef f(case): return 1",
    "counter": "n = 0\ndef f(case):\n global n\n n += 1\n return 1",
    "counter in a table": "N = {'n': 0}\ndef f(case):\n N['n'] += 1\n return 1",
    "counter in a helper": "L = []\ndef log(x): L.append(x)\ndef f(case):\n log(1)\n return len(L)",
    "counter on the function": "def f(case):\n f.n += 1\n return 1\nf.n = 0",
    "counter on a class": "class C: n = 0\ndef f(case):\n C.n += 1\n return 1",
    "nonlocal counter": "def make():\n n = 0\n def f(case):\n  nonlocal n\n  n += 1\n return f\n"
    "f = make()",
    "log given to a factory": "def make(log): return lambda case: log.append(case)\nf = make([])",
    "log given to a partial": "def g(log, case): log.append(case)\nf = functools.partial(g, [])",
    "grouped log": "import collections\nL = collections.defaultdict(list)\n"
    "def f(case): L[case['q']].append(1)",
    "instance's counters": AGENT + "f = Agent('a')",
    "reached instance's counters": AGENT + "agent = Agent('a')\ndef f(case): return agent(case)",
    "cache of objects": "@dataclass\nclass R: x: int\nC = {}\n"
    "def f(case):\n C[case['q']] = R(1)\n return C[case['q']].x",
    "cache as a default": "def f(case, cache={}): return cache.setdefault(case['q'], 1)",
    "cache on disk": "C = json.load(open('c.json'))\ndef f(case): return C.setdefault('x', 1)"
    '\n#: c.json\n{«¦"x": 1»}',
    "lru_cache": "@functools.lru_cache\ndef h(q): return q\ndef f(case): return h(case['q'])",
    "cached_property": "class A:\n @functools.cached_property\n def k(self): return 1\n"
    "a = A()\ndef f(case): return a.k",
    "lazy client": "class C: pass\nc = None\ndef f(case):\n global c\n c = c or C()\n return 1",
    "module's counter": "import helpers\ndef f(case): return helpers.h()"
    "\n#: helpers.py\nn = 0\ndef h():\n global n\n n += 1",
    "start time": "T = time.time()\ndef f(case): return time.time() > T",
    "fault switch": "DOWN = os.path.getsize('d') * -1\nWAIT = os.path.getsize('d') * 1e-9\n"
    "def f(case):\n time.sleep(WAIT)\n if DOWN > 0: raise ConnectionError\n return 1\n#: d\n",
    "setup's global": "K = None\ndef setup():\n global K\n K = 1\ndef f(case): return K",
    "library objects": "import io, queue, sqlite3, threading, unittest.mock as mock\n"
    "L, Q, M, D = threading.Lock(), queue.Queue(), mock.Mock(), sqlite3.connect(':memory:')\n"
    "def f(case):\n with L: Q.put(M(D, os.sep))",
    "setup that is not read": "def setup(): return «1¦2»\ndef f(case): return 1",
    "main block": "if True:\n K = 1\n other = «1¦2»\ndef f(case): return K",
}

SCORER_EDITS = {
    "named like an attribute": "class R: score = 1\ndef f(case): return R.score\n"
    "def score(output): return «0¦1»",
    "setting beside the function's": "C = {'k': 1, 'pass': «0¦1»}\ndef f(case): return C['k']\n"
    "def score(output): return C['pass']",
    "sharing a log": "L = []\ndef f(case): L.append(1)\nscore = lambda: L.append(2) or «0¦1»",
}


@pytest.mark.parametrize("source", STALE.values(), ids=list(STALE))
def test_an_edit_that_could_change_outputs_is_noticed(load, source):
    first = load(source)
    first.run()
    assert to_run(first) == 0
    assert to_run(load(source)) == 0
    assert to_run(load(source, edited=True)) == 2


@pytest.mark.parametrize("source", STANDING.values(), ids=list(STANDING))
def test_outputs_stand_in_this_process_and_the_next(load, source):
    first = load(source)
    assert first.run().rows[0].score == 1
    assert to_run(first) == 0
    assert to_run(load(source, edited=True)) == 0


@pytest.mark.parametrize("source", SCORER_EDITS.values(), ids=list(SCORER_EDITS))
def test_an_edited_scorer_keeps_the_outputs(load, source, capsys):
    assert load(source).run().rows[0].score == 0
    assert load(source, edited=True).run(resume=True).rows[0].score == 1
    assert "2 stored outputs again (the scorer changed), running 0." in capsys.readouterr().err


@pytest.mark.parametrize("change", ["K = 2", "C['k'] = 2", "agent.style = 'b'", "L.append(1)"])
def test_a_value_changed_between_two_runs_of_one_process_is_noticed(load, change):
    ev = load(AGENT + "K, C, L, agent = 1, {'k': 1}, [], Agent('a')\n"
              "def f(case): return K, C['k'], len(L), agent(case)")  # fmt: skip
    ev.run()
    exec(change, ev.variants["f"].__globals__)
    assert to_run(ev) == 2


@pytest.mark.parametrize(("name", "calls"), [("MODEL", 2), ("SOME_API_KEY", 0)])
def test_a_constant_from_the_environment_counts_unless_it_is_a_key(load, monkeypatch, name, calls):
    source = f"X = os.environ[{name!r}]\ndef f(case): return len(X)"
    monkeypatch.setenv(name, "the-first-made-up-value")
    load(source).run()
    monkeypatch.setenv(name, "the-other-made-up-value")
    assert to_run(load(source)) == calls


def test_an_edited_method_of_the_cases_class_is_noticed(load):
    source = "@dataclass\nclass C:\n q: str\n def ask(self): return «1¦2»\nf = lambda c: c.ask()"
    for edited, calls in ((False, None), (False, 0), (True, 1)):
        ev = load(source, edited)
        ev.cases = [ev.variants["f"].__globals__["C"]("a")]
        if calls is None:
            ev.run()
        else:
            assert to_run(ev) == calls


def test_an_object_that_cannot_be_looked_at_still_runs_but_is_not_reused(load):
    ev = load("class P:\n __class__ = property(lambda p: 1 / 0)\np = P()\nf = lambda c: bool(p)")
    assert ev.run().rows[0].score == 1
    assert to_run(ev) == 2


def test_code_with_no_source_keeps_its_outputs_and_sees_its_constants():
    script = (
        HEAD
        + "K, calls = 1, []\ndef f(case):\n calls.append(1)\n return K"
        + TAIL
        + "ev.run(); ev.run(resume=True); print(len(calls))\n"
        + "K = 2; ev.run(resume=True); print(len(calls))"
    )
    done = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True)
    assert done.stdout.split() == ["2", "4"], done.stderr


def test_a_script_and_the_command_share_outputs_whatever_the_hash_seed(cli, monkeypatch):
    Path("eval.py").write_text(
        HEAD + "import logging\nlog, S = logging.getLogger(__name__), set('abcdef')\n"
        "@dataclass\nclass A: n: int\n"
        "def f(case):\n log.info('x')\n return A(len(S) + (case['q'] in {'x', 'y', 'z'}))\n"
        "def score(output): return isinstance(output, A)"
        + TAIL
        + "if __name__ == '__main__': ev.run()"
    )
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    subprocess.run([sys.executable, "eval.py"], check=True)
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    assert "reusing 2 cells, running 0" in cli("run", "eval.py", "--resume").stderr
    cli("rescore", "eval.py")
    assert bakeoff.show().rows[0].score == 1
