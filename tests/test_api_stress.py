"""The server when it is killed, when its store is locked, and under generated requests."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path

import pytest
from serving import serving

import bakeoff
from bakeoff.store.database import Database

pytestmark = pytest.mark.slow
API = "/api/boards/support"


@pytest.fixture
def board():
    board = bakeoff.Board("support")
    board.start_experiment("a", "b", fraction=0.5)
    return board


@contextmanager
def connected(served):
    """A connection of its own, with a client light enough to keep the server busy."""

    def post(path, **body):
        connection.request("POST", f"{API}/{path}", json.dumps(body).encode())
        response = connection.getresponse()
        assert response.status == 200
        return json.load(response)

    with closing(HTTPConnection(served.url.removeprefix("http://"), timeout=120)) as connection:
        yield post


@contextmanager
def the_store_locked():
    with Database(None) as db, db.transaction():
        yield


@pytest.mark.parametrize("before_the_kill", [100, 1000])
def test_kill_9_loses_no_acknowledged_write(board, before_the_kill):
    routed, recorded, batches, enough = [], [], [], threading.Event()

    def client(name):
        with connected(served) as post, suppress(OSError, HTTPException):
            for turn in count():
                routed.append(id := post("route", key=f"{name}-{turn}")["id"])
                recorded.append(post("record", assignment=id, success=True)["id"])
                batch = [{"variant": "c", "score": 1, "id": f"{id}/{n}"} for n in range(5)]
                batches.extend(post("record/batch", outcomes=batch)["ids"])
                if len(recorded) >= before_the_kill:
                    enough.set()

    with serving() as served, ThreadPoolExecutor(32) as pool:
        clients = pool.map(client, range(32))
        was_busy = enough.wait(120)
        served.process.send_signal(signal.SIGKILL)
        list(clients)
    assert was_busy
    stored = {each.id for each in board.outcomes()}
    assert {*recorded, *batches} <= stored
    assert len(board.outcomes("c")) % 5 == 0
    # Every assignment is still known, and sending its outcome again doubles nothing.
    with serving() as served, connected(served) as post:
        for start in range(0, len(routed), 1000):
            again = [{"assignment": id, "success": True} for id in routed[start : start + 1000]]
            post("record/batch", outcomes=again)
    assert sorted(each.id for each in board.outcomes() if each.variant != "c") == sorted(routed)


def test_a_locked_store_holds_up_records_and_nothing_else(board):
    with serving() as served, ThreadPoolExecutor() as pool:
        with the_store_locked():
            outcome = {"variant": "a", "success": True}
            waiting = pool.submit(served.http.post, f"{API}/record", json=outcome)
            routes = [served.http.post(f"{API}/route").json() for _ in range(3)]
            assert {(each["variant"], each["reason"]) for each in routes} == {("a", "fallback")}
            assert served.http.get(f"{API}/standings").status_code == 200
            assert not waiting.done()
        assert [waiting.result().json()["id"]] == [each.id for each in board.outcomes()]
        assert served.http.post(f"{API}/route").json()["reason"] == "experiment"


def test_a_write_that_cannot_be_committed_is_not_acknowledged(board):
    Path("bakeoff.toml").write_text("timeout = 0.05")
    with serving() as served, the_store_locked():
        answer = served.http.post(f"{API}/record", json={"variant": "a", "success": True})
        assert "locked" in served.log()
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
    assert board.outcomes() == []


def test_ctrl_c_stops_it_quietly():
    with serving() as served:
        served.http.get("/health")
        served.process.send_signal(signal.SIGINT)
        assert (served.process.wait(60), served.log()) == (130, "")


@pytest.mark.parametrize("name", [None, "support", "sums"], ids=["any", "live", "eval"])
def test_schemathesis_finds_no_server_error(board, name):
    """Made-up names seldom get past "unknown board", so two of the runs are given real ones."""
    board.role("backend").register_starters()
    for variant in "abab":
        board.record(variant, success=True, latency_ms=5)
    variants = {"a": lambda case: 1, "b": lambda case: case["n"] % 2}
    cases = [{"n": n} for n in range(6)]
    bakeoff.Eval("sums", cases=cases, variants=variants, score=lambda out, _: out).run()
    known = {"path.board": name, "path.key": name, "query.a": "a", "query.b": "b"} if name else {}
    lines = [f'"{place}" = "{value}"' for place, value in known.items()]
    Path("schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    with serving() as served:
        command = [Path(sys.executable).with_name("schemathesis"), "run", "--checks", checks]
        options = ["--max-examples=30", "--seed=0", "--phases=coverage,fuzzing", "--no-color"]
        options += ["--include-method=GET"] if name == "sums" else []  # an eval takes no writes
        document = f"{served.url}/api/openapi.json"
        done = subprocess.run([*command, *options, document], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr + served.log()
        assert "Traceback" not in served.log()
