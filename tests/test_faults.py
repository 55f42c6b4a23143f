"""Faults of the machine and the store: each is named clearly, and loses nothing acknowledged."""

import asyncio
import json
import os
import random
import re
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from conftest import absent
from model_server import completion
from postgres_server import PostgresServer
from sandboxed import needs_bubblewrap

import bakeoff
from bakeoff.cli import cli as commands

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")
BAKEOFF = [sys.executable, "-m", "bakeoff"]
STORE = Path(".bakeoff/bakeoff.db")

EVAL = """
import os, random, time, bakeoff

def guesser(chance):
    def guess(case, ctx):
        os.write(2, b"called\\n")
        time.sleep(float(os.environ.get("PAUSE", 0)))
        is_right = random.Random(ctx.seed).random() < chance
        return bakeoff.Reply(("yes" if is_right else "no") + " " * 500, 10, 2, 0.25, latency_ms=5)
    return guess

quiz = bakeoff.Eval(
    "quiz", [{"id": n, "expected": "yes"} for n in range(400)], reps=2, shots=2,
    variants={"good": guesser(0.6), "poor": guesser(0.4)}, score=bakeoff.scorers.exact(),
)
"""
RUN = ["run", "eval.py", "--seed", "5", "--format", "json"]


@pytest.fixture
def unbroken(cli):
    Path("eval.py").write_text(EVAL)
    return json.loads(cli(*RUN, "--store", "unbroken.db").stdout)


def measured(*flags):
    shown = CliRunner().invoke(commands, ["runs", "--format", "json", *flags])
    [run] = json.loads(shown.stdout)["runs"]
    return run["cells"] - run["unmeasured"]


@pytest.mark.slow
def test_fifty_kills_and_resumes_give_the_standings_of_an_unbroken_run(cli, unbroken):
    chance, counts = random.Random(1), []
    for kill in range(50):
        command = [*BAKEOFF, *RUN, "--concurrency", "4", *["--resume"] * bool(kill)]
        env = os.environ | {"PAUSE": "0.005"}
        with subprocess.Popen(command, stderr=subprocess.PIPE, env=env) as process:
            # Most die among their calls and commits, and the rest as they start or take stock.
            calls = chance.randint(1, 50) if kill % 5 < 4 else 0
            while calls and (line := process.stderr.readline()):
                calls -= line == b"called\n"
            time.sleep(chance.uniform(0, 0.006 if kill % 5 < 4 else 0.25))
            process.kill()
        counts.append(measured())
    assert counts == sorted(counts) and len(set(counts)) > 20
    assert json.loads(cli(*RUN, "--resume").stdout) == unbroken


@pytest.mark.slow
def test_calls_in_flight_at_a_kill_still_count_against_the_budget(cli, server):
    model = f"bakeoff.Model('m', {server.url!r}, max_tokens=1000, price=(0, 1000))"  # $1 at most
    Path("eval.py").write_text(
        "import bakeoff\n"
        "e = bakeoff.Eval('e', [{'q': n} for n in range(20)], prompt='{{q}}', score=lambda: 1,"
        f" models=[{model}])"
    )
    all_asked, killed = threading.Barrier(4), threading.Event()

    def hang(asked):
        all_asked.wait()
        killed.wait()

    server.answer = hang
    with subprocess.Popen([*BAKEOFF, "run", "eval.py", "--budget=5", "--concurrency=3"]) as process:
        all_asked.wait(200)
        process.kill()
    killed.set()
    usage = {"prompt_tokens": 1, "completion_tokens": 1000}
    server.answer = lambda asked: completion("yes", usage=usage)
    for _ in range(2):
        cli("run", "eval.py", "--resume", "--budget=5", code=3)
        assert len(server.asked) == 5


@pytest.mark.slow
@needs_bubblewrap
def test_a_full_disk_stops_the_run_and_it_resumes_where_there_is_room(cli, unbroken, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**21), "--tmpfs", disk]
    script = '"$@" --store disk/store.db; code=$?; cp -r disk roomy; exit $code'
    done = subprocess.run([*small, "sh", "-c", script, "sh", *BAKEOFF, *RUN], capture_output=True)
    said = done.stderr.decode()
    assert (done.returncode, "Traceback" in said) == (2, False)
    assert re.search(r"Error: Cannot use the store .* is full\. Free some space", said)
    assert 0 < measured("--store", "roomy/store.db") < 1600
    assert json.loads(cli(*RUN, "--resume", "--store", "roomy/store.db").stdout) == unbroken


def test_a_board_that_cannot_grow_keeps_what_it_acknowledged_and_goes_on_routing():
    script = (
        "import bakeoff\n"
        "board = bakeoff.Board('b')\n"
        "board.start_experiment('old', 'new')\n"
        "try:\n"
        "    while True: print(board.record(board.route(), success=True))\n"
        "except bakeoff.StoreError as error:\n"
        "    print(*{board.route().reason for _ in range(50)} & {'fallback'}, error)\n"
    )

    def cramped():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    printed = subprocess.check_output([sys.executable, "-c", script], preexec_fn=cramped, text=True)
    *acknowledged, last = printed.splitlines()
    assert re.match(r"fallback Cannot use the store .* free space", last)
    assert acknowledged and [o.id for o in bakeoff.Board("b").outcomes()] == acknowledged


@needs_bubblewrap
def test_a_read_only_store_is_read_and_refuses_a_run_before_any_call(cli, tmp_path):
    Path("eval.py").write_text(EVAL)
    first = json.loads(cli(*RUN, "--limit", "5").stdout)
    bakeoff.Board("live").record("a", success=True)
    sealed = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", *[tmp_path / ".bakeoff"] * 2, *BAKEOFF]
    shown = subprocess.check_output([*sealed, "show", "quiz", "--format", "json"])
    assert json.loads(shown) == first
    for args in (RUN, [*RUN, "--resume"], ["record", "live", "a", "--success"]):
        done = subprocess.run([*sealed, *args], capture_output=True, text=True)
        assert done.returncode == 2
        assert re.fullmatch(r"Error: Cannot use the store .* Make it .* writable.*\n", done.stderr)


@needs_bubblewrap
def test_a_store_that_was_read_while_read_only_can_be_written_again(cli):
    cli("record", "live", "a", "--success")
    # Without its capabilities, even root is bound by a file's mode.
    plain = ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL", *BAKEOFF]
    record = [*plain, "record", "live", "a", "--success"]
    STORE.chmod(0o444)
    assert b"1 outcome" in subprocess.check_output([*plain, "show"])
    assert subprocess.run(record).returncode == 2
    STORE.chmod(0o644)
    assert subprocess.run(record).returncode == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_store_is_named_without_a_traceback_and_left_as_it_is(seed):
    cases = [{"id": n, "topic": "sums"} for n in range(40)]
    variants = {"a": lambda case: "yes", "b": lambda case: ""}
    quiz = bakeoff.Eval("quiz", cases, variants=variants, score=lambda output: bool(output))
    quiz.run(quiet=True, store="whole.db")
    board = bakeoff.Board("live", "whole.db", seed=1)
    board.start_experiment("a", "b", fraction=0.5)
    for _ in range(100):
        board.record(board.route(), success=True)
    CliRunner().invoke(commands, ["copy", "whole.db", str(STORE)], catch_exceptions=False)
    whole, chance, refusals = STORE.read_bytes(), random.Random(seed), 0
    reads = ["show quiz --by topic", "cases quiz", "runs", "boards", "show live", "export live"]
    for _ in range(15):
        data = bytearray(whole)
        for _ in range(6):
            at, size = chance.randrange(100, len(data) - 4096), chance.choice([8, 200, 4096])
            data[at : at + size] = chance.choice([bytes(size), b"?" * size, chance.randbytes(size)])
        STORE.write_bytes(data)
        for read in reads:
            done = CliRunner().invoke(commands, read.split())
            assert done.exit_code in (0, 2) and "Traceback" not in done.stderr, done.stderr
            refusals += "backup" in done.stderr
        assert STORE.read_bytes() == data
    assert refusals


@pytest.mark.slow
def test_postgresql_crashing_under_load_loses_and_doubles_nothing(unbroken):
    if not PostgresServer.programs():
        absent("PostgreSQL is not installed")
    with PostgresServer() as postgres, ThreadPoolExecutor(4) as pool:
        url, acknowledged, done = postgres.url(), [], threading.Event()
        bakeoff.Board("live", url).start_experiment("old", "new", fraction=0.5)

        def app():
            board = bakeoff.Board("live", url)
            board.champion()
            while not done.is_set():
                assignment = board.route()  # which never raises
                for _ in range(5):  # sending it again is harmless
                    with suppress(bakeoff.StoreError):
                        acknowledged.append(board.record(assignment, success=True))
                        break

        def until(count):
            while len(acknowledged) < count and not any(each.done() for each in apps):
                time.sleep(0.01)

        apps = [pool.submit(app) for _ in range(4)]
        command, pipes = [*BAKEOFF, *RUN, "--store", url], dict.fromkeys(["stdout", "stderr"], -1)
        try:
            with subprocess.Popen(command, env=os.environ | {"PAUSE": "0.02"}, **pipes) as run:
                for _ in range(2):
                    until(len(acknowledged) + 100)
                    for _ in range(100):
                        run.stderr.readline()
                    postgres.stop()
                    postgres.start()
                printed, said = run.communicate()
            until(len(acknowledged) + 100)
        finally:
            done.set()
        assert [each.result() for each in apps] == [None] * 4
        assert run.returncode == 0, said.replace(b"called\n", b"")
        assert json.loads(printed) == unbroken
        board = bakeoff.Board("live", url)
        assert sorted(outcome.id for outcome in board.outcomes()) == sorted(acknowledged)
        assert sum(row.outcomes for row in board.standings().rows) == len(acknowledged)


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        ("hang", "failed", "timed out after"),
        ((200, b"\xff\x00<html>", {}), "unmeasured", "sent an unreadable reply"),
        ((200, b"{" * 2**16, {"content-length": 2**30}), "unmeasured", "larger than 32 MB"),
    ],
)
def test_a_model_server_that_misbehaves_spoils_only_those_cells(server, reply, status, cause):
    released = threading.Event()

    def answer(asked):
        if asked.prompt != "3":
            return asked.prompt
        if reply != "hang":
            return reply
        released.wait()
        return None

    server.answer = answer
    models, exact = [bakeoff.Model("m", server.url)], bakeoff.scorers.exact("id")
    cases = [{"id": str(n)} for n in range(6)]
    declared = bakeoff.Eval("e", cases, prompt="{{id}}", models=models, score=exact)
    [row] = declared.run(quiet=True, retries=0, timeout=3 if reply == "hang" else None).rows
    released.set()
    assert (row.successes, getattr(row, status)) == (5, 1)
    assert cause in CliRunner().invoke(commands, ["cases", "--format", "csv"]).stdout


@pytest.mark.slow
def test_waiting_for_the_store_times_no_call_out():
    async def answer(case):
        if case["id"]:
            await asyncio.sleep(0.1)
            return
        other = sqlite3.connect(STORE, isolation_level=None, check_same_thread=False)
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(3, other.close).start()

    cases = [{"id": n} for n in (3, 2, 1, 0)]
    declared = bakeoff.Eval("e", cases, variants={"a": answer}, score=lambda: 1)
    [row] = declared.run(timeout=2, quiet=True).rows
    assert (row.failed, row.score) == (0, 1)


@pytest.mark.slow
def test_a_frozen_postgresql_does_not_hold_routing_up(postgres):
    import psycopg

    board = bakeoff.Board("b", url := postgres.url())
    board.start_experiment("old", "new")
    assert board.route("a key with a \0").reason == "experiment"
    with psycopg.connect(url) as admin:
        others = "datname = current_database() AND application_name = 'bakeoff'"
        frozen = admin.execute(f"SELECT pid FROM pg_stat_activity WHERE {others}").fetchall()
    try:
        for (pid,) in frozen:
            os.kill(pid, signal.SIGSTOP)
        assert board.route().reason == "fallback"
    finally:
        for (pid,) in frozen:
            os.kill(pid, signal.SIGCONT)
    assert board.route().reason == "experiment"
