"""Runs on real Dask workers: local ones, and those of a scheduler that a test starts."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from model_server import completion
from sandboxed import cells, needs_bubblewrap, program

import bakeoff

pytestmark = pytest.mark.slow
WORKERS_KEY, OWN_KEY = "made-up-key-of-the-worker", "made-up-key-of-the-coordinator"

EVAL = """
from __future__ import annotations
import dataclasses, enum, functools, os, random, threading
import bakeoff, msgspec, pydantic
import arithmetic
import signs.symbols

arithmetic.FACTOR = 2

class Sign(enum.Enum):
    PLUS = "+"

class Term(msgspec.Struct, tag=True, rename="camel"):
    the_sign: Sign

class Weighted(Term, kw_only=True):
    weight: int = 0
    others: list[Weighted] = []
    def __post_init__(self):
        self.weight = abs(self.weight)

class Sum(pydantic.BaseModel):
    id: int
    hint: Hint | None = None

class Hint(pydantic.BaseModel):
    sign: Sign

@dataclasses.dataclass
class Answer:
    value: int
    sign: Sign = Sign.PLUS
    @functools.cached_property
    def checked(self):
        term = msgspec.convert({"theSign": signs.symbols.PLUS, "weight": -1}, Weighted)
        return self.value * term.weight * (Sum(id=0, hint={"sign": "+"}).hint.sign is term.the_sign)

@functools.cache
def client():
    return threading.Lock()

def setup():
    arithmetic.unit = Answer(1)
    return {"slip": 0.6}

def noisy(case, ctx):
    print("thinking")
    with client():
        arithmetic.double(case.id)
        slip = random.Random(ctx.seed).random() < ctx.state["slip"]
        return Answer(arithmetic.latest + slip)

async def brittle(case):
    return Answer(case.id * 2 + 0 // (case.id % 5))

def score(output, case):
    assert isinstance(output, Answer)
    return bakeoff.Score(output.checked == case.id * 2, notes=str(os.getpid()))

sums = bakeoff.Eval(
    "sums", [Sum(id=n) for n in range(30)], variants={"noisy": noisy, "brittle": brittle},
    score=score, setup=setup,
)
"""
ARITHMETIC = """
FACTOR = unit = latest = None

def double(n):
    global latest
    latest = FACTOR * n * unit.value
"""


def write_eval():
    Path("eval.py").write_text(EVAL)
    Path("arithmetic.py").write_text(ARITHMETIC)
    Path("signs").mkdir()
    Path("signs/symbols.py").write_text("PLUS = '+'")


def untimed(done):
    standings = json.loads(done.stdout)
    rows = [{k: v for k, v in row.items() if "latency" not in k} for row in standings["rows"]]
    return rows, standings["verdict"]


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Dask:
    """Its processes start in a folder of their own, where they can import nothing of the eval."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._start(["scheduler", f"--port={port}"])
        wait_until(lambda: listening(port))

    def worker(self, *wrapper, **env):
        return self._start(["worker", self.address, "--no-nanny", "--nthreads=1"], wrapper, env)

    def _start(self, args, wrapper=(), env=()):
        loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [*wrapper, sys.executable, "-m", "dask", *args, *loopback]
        process = subprocess.Popen(command, cwd=self._folder, env=os.environ | dict(env))
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def dask(tmp_path_factory):
    with ExitStack() as stack:
        yield Dask(stack, tmp_path_factory.mktemp("dask"))


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(*args):
    command = [sys.executable, "-m", "bakeoff", *args]
    # A test runner in the background ignores SIGINT, and its children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("flags", [["--reps", "2", "--shots", "2"], ["--race"]])
def test_a_local_cluster_gives_the_standings_of_a_local_run(cli, flags):
    write_eval()
    common = ["run", "eval.py", "--seed", "7", "--format", "json", "--concurrency", "2", *flags]
    here = cli(*common)
    pids = {call.get("notes") for cell in cells() for call in cell["calls"]}
    there = cli(*common, "--cluster", "local:2")
    assert untimed(there)[1] == untimed(here)[1]
    assert "--race" in flags or untimed(there) == untimed(here)
    assert len({call.get("notes") for cell in cells() for call in cell["calls"]} - pids) == 2
    errors = {cell["error"] for cell in cells()} - {None}
    assert re.fullmatch(r"ZeroDivisionError: .* \(eval.py:\d+\)", "".join(errors))
    assert "distributed" not in there.stderr


def test_the_eval_and_its_modules_reach_workers_that_cannot_import_them(cli, dask):
    write_eval()
    dask.worker()
    common = ["run", "eval.py", "--seed", "7", "--format", "json"]
    here = cli(*common)
    assert untimed(cli(*common, "--cluster", dask.address)) == untimed(here)
    assert untimed(here)[0][0]["score"] == 0.8
    assert untimed(cli("rescore", "eval.py", "--format", "json")) == untimed(here)


def test_a_module_that_a_worker_lacks_is_not_the_variant_s_failure(cli, dask):
    Path("late.py").touch()
    Path("eval.py").write_text(
        "import bakeoff\n"
        "variants = {'a': lambda: __import__('late') and 1, 'b': lambda: __import__('misspelt')}\n"
        "e = bakeoff.Eval('e', [{'id': 1}], variants=variants, score=lambda: 1)\n"
    )
    dask.worker()
    cli("run", "eval.py", "--cluster", dask.address, code=3)
    assert {cell["variant"]: cell["status"] for cell in cells()} == {
        "a": "unmeasured",
        "b": "failed",
    }


@pytest.mark.parametrize("start", [["script.py"], ["-c", "import script"]])
def test_a_script_with_no_main_guard_runs_once_and_workers_see_its_setup(start):
    Path("script.py").write_text(
        "import os, bakeoff\n"
        "assert 'STARTED' not in os.environ\n"
        "def read(case):\n"
        "    return os.environ['STARTED']\n"
        "e = bakeoff.Eval('e', [{'expected': 'yes'}], variants={'a': read},\n"
        "    score=bakeoff.scorers.exact(), setup=lambda: os.environ.update(STARTED='yes'))\n"
        "print(e.run(cluster='local:1').rows[0].score)\n"
    )
    assert subprocess.check_output([sys.executable, *start], text=True, timeout=200) == "1.0\n"


def test_a_paid_call_is_kept_whatever_it_returns(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", WORKERS_KEY)
    variants = {
        "raw": lambda: bakeoff.Reply("yes", cost_usd=1, raw=threading.Lock()),
        "output": lambda: bakeoff.Reply(threading.Lock(), cost_usd=2),
        "key": lambda: bakeoff.Reply(SimpleNamespace(key=os.environ["SOME_API_KEY"]), cost_usd=3),
    }
    seen = []
    declared = bakeoff.Eval(
        "paid", [{"id": 1}], variants=variants, score=lambda: 1, on_attempt=seen.append
    )
    rows = declared.run(cluster="local:1", quiet=True).rows
    assert {row.cost_usd: row.score for row in rows} == {1: 1, 2: None, 3: 1}
    assert "namespace(key='[redacted]')" in repr(seen) and WORKERS_KEY not in repr(seen)


def test_a_scorer_that_always_kills_its_worker_spoils_only_its_own_cell():
    declared = bakeoff.Eval(
        "poison",
        [{"id": n} for n in range(2)],
        variants={"a": lambda: "yes"},
        score=lambda output, case: case["id"] or os._exit(1),
    )
    [row] = declared.run(cluster="local:1", quiet=True).rows
    assert (row.successes, row.unmeasured) == (1, 1)


def test_an_eval_that_kills_the_workers_that_load_it_is_refused():
    class Fatal:
        def __reduce__(self):
            return os._exit, (1,)

    declared = bakeoff.Eval(
        "fatal", [{"id": 1}], variants={"a": lambda ctx: 1}, score=lambda: 1, setup=Fatal
    )
    with pytest.raises(bakeoff.InputError, match="died as it loaded the eval"):
        declared.run(cluster="local:1", quiet=True)


def test_models_and_judges_are_called_with_the_workers_key_which_is_never_stored(
    dask, server, monkeypatch
):
    dask.worker(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=WORKERS_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", OWN_KEY)
    verdict = json.dumps({"reasoning": WORKERS_KEY, "score": 1, "verdict": "pass", "pass": True})
    server.answer = lambda asked: verdict if asked.model == "j" else f"I was sent {WORKERS_KEY}"
    seen = []
    declared = bakeoff.Eval(
        "keys",
        [{"id": n} for n in range(3)],
        prompt="{{id}}",
        models=["openai/m"],
        score=[bakeoff.scorers.judge("openai/j", "Is it polite?"), lambda output: True],
        on_attempt=seen.append,
    )
    [row] = declared.run(cluster=dask.address, quiet=True).rows
    assert (row.score, row.input_tokens, len(server.asked)) == (1, 30, 6)
    assert {asked.headers["authorization"] for asked in server.asked} == {f"Bearer {WORKERS_KEY}"}
    assert "I was sent [redacted]" in repr(seen)
    stored = b"".join(file.read_bytes() for file in Path(".bakeoff").glob("*.db*"))
    assert WORKERS_KEY not in repr(seen) + stored.decode(errors="replace")

    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/elsewhere")
    with pytest.raises(bakeoff.InputError, match=r"cannot take part: it would call openai/m at"):
        declared.run(cluster=dask.address, quiet=True)
    assert len(server.asked) == 6


def test_a_killed_worker_s_cell_runs_again_counts_once_and_is_charged(dask, server):
    first = dask.worker()
    model = bakeoff.Model("m", server.url, max_tokens=1000, price=(0, 1000))  # $1 at most

    def answer(asked):
        if len(server.asked) == 3:
            first.kill()
            dask.worker()
            return None
        return completion(asked.prompt, usage={"prompt_tokens": 1, "completion_tokens": 1000})

    server.answer = answer
    cases = [{"id": str(n)} for n in range(10)]
    declared = bakeoff.Eval(
        "lost", cases, prompt="{{id}}", models=[model], score=bakeoff.scorers.exact("id")
    )
    [row] = declared.run(cluster=dask.address, budget=6, concurrency=1, quiet=True).rows
    assert [asked.prompt for asked in server.asked] == ["0", "1", "2", "2", "3", "4"]
    assert (row.successes, row.unmeasured, row.cost_usd) == (5, 5, 5)
    assert row.cost_is_lower_bound


def test_a_variant_and_a_scorer_that_kill_local_workers_lose_nothing(tmp_path):
    def dying(name, case):
        if case["id"] == 3 and not (mark := tmp_path / name).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return True

    declared = bakeoff.Eval(
        "deaths",
        [{"id": n} for n in range(8)],
        variants={"a": lambda case: dying("variant", case)},
        score=lambda output, case: dying("scorer", case),
    )
    [row] = declared.run(cluster="local:1", quiet=True).rows
    assert (row.outcomes, row.unmeasured, row.score, row.cost_is_lower_bound) == (8, 0, 1, False)
    assert (tmp_path / "variant").exists() and (tmp_path / "scorer").exists()


def test_a_timeout_counts_the_call_and_not_the_wait_for_a_worker():
    declared = bakeoff.Eval(
        "waits",
        [{"id": n} for n in range(8)],
        variants={"a": lambda case: time.sleep(600 if case["id"] == 0 else 0)},
        score=lambda output: True,
    )
    [row] = declared.run(cluster="local:1", timeout=3, quiet=True).rows
    assert (row.failed, row.score) == (1, 7 / 8)


@needs_bubblewrap
def test_workspaces_and_hidden_tests_reach_a_worker_that_cannot_see_them(dask, tmp_path):
    for name, text in (("start/count", "41"), ("hidden/check.sh", 'test "$(cat count)" = 42')):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    # A mount over the test's folder hides it from the worker, as another machine's disk would be.
    blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", str(tmp_path), "--die-with-parent"]
    dask.worker(*blind)
    agent = program("Path('count').write_text(str(int(Path('count').read_text()) + 1))")
    declared = bakeoff.Eval(
        "files",
        [{"id": "task", "workspace": "start", "hidden": "hidden"}],
        prompt="Count on.",
        harnesses=[agent],
        score=bakeoff.scorers.command(["sh", "check.sh"]),
    )
    [cell] = cells(declared, cluster=dask.address)
    assert (cell["score"], "+42" in cell["calls"][0]["diff"]) == (1, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_run_and_the_run_resumes(cli, stop):
    Path("eval.py").write_text(
        "import os, pathlib, subprocess, bakeoff\n"
        "def slow(case):\n"
        "    if case['id'] == 5 and not os.path.exists('pid'):\n"
        "        pathlib.Path('pid').write_text(str(os.getpid()))\n"
        "        subprocess.run(['sleep', '600'])\n"
        "cases = [{'id': n} for n in range(9)]\n"
        "e = bakeoff.Eval('e', cases, variants={'a': slow}, score=lambda: 1)\n"
    )
    with started("run", "eval.py", "--cluster", "local:1") as process:
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
        worker = Path("/proc", Path("pid").read_text(), "cmdline")
        process.send_signal(stop)
        said = process.communicate(timeout=200)[1]  # the worker and its child hold stderr open
    assert not (worker.exists() and worker.read_bytes())
    if stop == signal.SIGINT:
        assert (process.returncode, said.split()[-4:]) == (
            130,
            ["--resume", "1", "--cluster", "local:1"],
        )
    resumed = json.loads(cli("run", "eval.py", "--resume", "--format", "json").stdout)
    assert resumed["rows"][0]["successes"] == 9


def test_a_lost_scheduler_leaves_cells_unmeasured(dask):
    dask.worker()
    scheduler = dask.scheduler.pid

    def fatal(case):
        if case["id"] == 2:
            os.kill(scheduler, signal.SIGKILL)

    cases = [{"id": n} for n in range(9)]
    declared = bakeoff.Eval("gone", cases, variants={"a": fatal}, score=lambda output: True)
    [row] = declared.run(cluster=dask.address, concurrency=1, quiet=True).rows
    assert (row.score, row.unmeasured) == (1, 7)
    assert "no longer answers" in cells()[-1]["error"]


def test_what_cannot_travel_is_named_before_any_call(server):
    declared = bakeoff.Eval(
        "stuck",
        [{"id": 1}],
        prompt="Hello",
        models=[bakeoff.Model("m", server.url)],
        variants={"own": lambda case: server.socket},
        score=lambda: 1,
    )
    with pytest.raises(bakeoff.InputError, match="Variant 'own' cannot be sent to the cluster"):
        declared.run(cluster="local:1", quiet=True)
    assert not server.asked


def test_an_address_that_is_not_one_is_refused(cli):
    write_eval()
    assert "local:WORKERS" in cli("run", "eval.py", "--cluster", "local:0", code=2).stderr
