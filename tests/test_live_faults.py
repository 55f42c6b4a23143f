"""Many threads and processes at once, and a store that is locked, missing or damaged."""

import asyncio
import os
import pickle
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from bakeoff import Board, StoreError

STORE = Path("data/store.db")
ENDLESS = {"fraction": 0.5, "threshold": 1e-6}
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs fork or SIGKILL")


def impatient():
    return Board("app", STORE, timeout=0.05)


@contextmanager
def locked():
    with closing(sqlite3.connect(STORE, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def damaged():
    STORE.parent.mkdir(exist_ok=True)
    STORE.write_bytes(b"not a database" * 100)
    yield
    STORE.unlink()


@contextmanager
def unreachable():
    STORE.parent.write_text("a file where the folder should be")
    yield
    STORE.parent.unlink()


@contextmanager
def locked_and_empty():
    impatient().champion()
    with locked():
        yield


def observed(board):
    return sum(arm.observations for arm in board.experiment().arms)


def python(code, *args, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, args)], text=True, **options)


def test_a_locked_store_serves_the_champion_outside_the_test(caplog):
    board = impatient()
    board.register("b", prompt="Be new.")
    board.start_experiment("a", "b")
    board.promote()
    board.start_experiment("b", "c", fraction=0.9)
    with locked():
        routed = [each.route(key) for each in (board, impatient()) for key in (None, "k", None)]
        assert board.experiment().verdict == "collecting"
        with pytest.raises(StoreError, match="locked"):
            board.record(routed[0], success=True)
    assert {(a.variant, a.prompt, a.reason) for a in routed} == {("b", "Be new.", "fallback")}
    assert caplog.text.count("serving b") == 2
    impatient().rate(routed[0].id, 1)
    impatient().record(assignment=routed[0].id, success=True)
    assert [(outcome.variant, outcome.rating) for outcome in board.outcomes()] == [("b", 1)]
    assert sum(arm.units for arm in board.experiment().arms) == 0
    assert board.route().reason == "experiment"


@pytest.mark.parametrize("fault", [locked_and_empty, damaged, unreachable])
@pytest.mark.parametrize("control", ["old", None])
def test_an_app_starts_without_its_store_and_catches_up(fault, control, caplog):
    with fault():
        role = impatient().role("docs")
        role.register("new", prompt="Be new.")
        role.register("old", prompt="Be old.", default=control is None)
        role.start_experiment(control, "new")
        assignment = role.route()
        assert (assignment.variant, assignment.prompt) == ("old", "Be old.")
        assert (assignment.reason, "serving old" in caplog.text) == ("fallback", True)
        with pytest.raises(StoreError):
            role.record(assignment, success=True)
        with pytest.raises(StoreError):
            role.start_experiment(control, "new", wait=True)
    assert role.route().reason == "experiment"
    role.record(assignment, success=True)
    assert (role.experiment().control, len(role.outcomes()), observed(role)) == ("old", 1, 0)


def test_a_worker_that_starts_during_a_lock_still_learns_the_champion():
    board = impatient()
    board.start_experiment("a", "b")
    board.promote()
    with locked():
        worker = impatient()
        worker.register("a", prompt="Edited.")
        worker.start_experiment("a", "b")
        assert worker.route().variant == "b"


def test_with_nothing_to_fall_back_on_route_raises_unless_the_file_names_one(cli):
    with damaged():
        with pytest.raises(StoreError, match="not a database"):
            impatient().route()
        Path("bakeoff.toml").write_text('[boards.app]\nfallback = "old"')
        done = cli("route", "app", "--store", STORE)
        assert (done.stdout.split()[1], "serving old" in done.stderr) == ("old", True)
        cli("prompts", "add", "app", "x", "--store", STORE, code=2)


@posix_only
def test_a_store_that_is_removed_takes_no_more_records():
    board = impatient()
    board.start_experiment("a", "b", fraction=0.9)
    board.record(board.route(), success=True)
    shutil.rmtree(STORE.parent)
    time.sleep(0.01)  # a busy board looks for its file only every few milliseconds
    assert (board.route().variant, board.route().reason) == ("a", "fallback")
    with pytest.raises(StoreError, match="removed"):
        board.record("a", success=True)
    other = Board("other", STORE)
    other.start_experiment("x", "y")
    assert board.route().variant == "a"
    board.record("a", success=True)
    assert (len(impatient().outcomes()), other.outcomes()) == (1, [])


def test_a_garbled_row_does_not_stop_routing():
    board = impatient()
    board.start_experiment("a", "b", fraction=0.9)
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute("UPDATE experiments SET progress = 'garbage'")
    assert board.route().variant == "a"


def test_threads_and_tasks_share_a_board():
    board = Board("app", STORE)

    def work(number):
        board.start_experiment("a", "b", **ENDLESS)
        board.role("docs").register(f"p{number % 5}", prompt="Write.")
        with board.track(assignment := board.route()):
            board.rate(assignment, 1)
        board.standings()
        return number % 7, board.role("keys").route(number % 7).variant

    async def tasks():
        return await asyncio.gather(*(asyncio.to_thread(work, n) for n in range(60)))

    board.role("keys").start_experiment("a", "b", **ENDLESS)
    with ThreadPoolExecutor(8) as pool:
        routed = [*pool.map(work, range(60)), *asyncio.run(tasks())]
    assert len(set(routed)) == 7
    assert [outcome.rating for outcome in board.outcomes()] == [1] * 120
    assert (observed(board), len(board.history())) == (120, 1)
    assert len(pickle.loads(pickle.dumps(board.role("docs"))).variants()) == 5


def test_recording_1200_and_exiting_leaves_1200():
    code = (
        "import bakeoff, os\nboard = bakeoff.Board('app')\n"
        "for n in range(1200): board.record('a', success=True, id=str(n))\nos._exit(0)"
    )
    for _ in range(2):
        assert python(code).wait() == 0
        assert Board("app").standings().rows[0].outcomes == 1200


FORKING = """
import ctypes, os, sys, threading, bakeoff
board = bakeoff.Board("app", seed=0)
board.start_experiment("a", "b", fraction=0.5, threshold=1e-6)
board.record(board.route(), success=True)
hooks = sys.argv[1] == "python"
busy = threading.Thread(target=lambda: [board.record("c", success=True) for _ in range(300)])
busy.start()
hooks or busy.join()
for worker in range(4):
    if (os.fork if hooks else ctypes.PyDLL(None).fork)() == 0:
        keyed = [board.role("keys").route(key).variant for key in range(40)]
        free = [board.route() for _ in range(100)]
        for assignment in free:
            board.record(assignment, success=True)
        os.write(1, f"{''.join(keyed)} {''.join(each.variant for each in free)}\\n".encode())
        os._exit(0)
busy.join()
"""


@posix_only
@pytest.mark.parametrize("forked_by", ["python", "c"])
def test_workers_forked_from_an_open_board_outlive_their_parent(forked_by):
    code = 'import bakeoff; bakeoff.Board("app/keys").start_experiment("a", "b", fraction=0.5)'
    printed, _ = python(code + FORKING, forked_by, stdout=subprocess.PIPE).communicate()
    keyed, free = zip(*map(str.split, printed.splitlines()), strict=True)
    assert (len(set(keyed)), len(set(free))) == (1, 4)
    board = Board("app")
    assert (len(board.outcomes()), observed(board)) == (701, 401)


RECORDING = """
import os, sys, bakeoff
board, worker = bakeoff.Board("app"), sys.argv[1]
for n in range(10_000):
    fields = {"success": n % 3 == 0, "input_tokens": n, "latency_ms": n % 100}
    os.write(1, f"{board.record(f'v{n % 4}', id=f'{worker}-{n}', **fields)}\\n".encode())
"""


@posix_only
@pytest.mark.slow
def test_eight_processes_lose_no_acknowledged_outcome_to_kill_9():
    kill_after = {0: 1, 1: 2000, 2: 5000}

    def acknowledged(worker):
        with python(RECORDING, worker, stdout=subprocess.PIPE) as process:
            ids = []
            for line in process.stdout:
                ids.append(line.strip())
                if len(ids) == kill_after.get(worker):
                    process.kill()
        return process.returncode, ids

    with ThreadPoolExecutor(8) as pool:
        codes, ids = zip(*pool.map(acknowledged, range(8)), strict=True)
    assert codes == (-signal.SIGKILL,) * 3 + (0,) * 5
    assert [len(each) for each in ids[3:]] == [10_000] * 5
    board = Board("app")
    outcomes, promised = board.outcomes(), {uid for each in ids for uid in each}
    assert promised <= {outcome.id for outcome in outcomes}
    assert len(outcomes) <= len(promised) + len(kill_after)
    recount = Counter()
    for each in outcomes:
        recount[each.variant, "outcomes"] += 1
        recount[each.variant, "successes"] += each.score
        recount[each.variant, "input_tokens"] += each.input_tokens
    rows = {row.variant: row for row in board.standings().rows}
    assert {(name, field): getattr(rows[name], field) for name, field in recount} == recount
