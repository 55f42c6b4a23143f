"""Ctrl-C, kill -9 and cancellation lose only the cells in flight."""

import asyncio
import json
import shlex
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import bakeoff
from bakeoff import Eval

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

EVAL = """
import json, pathlib, urllib.request, bakeoff

def ask(case):
    body = {{"model": "m", "messages": [{{"content": case["q"]}}]}}
    return urllib.request.urlopen("{url}", json.dumps(body).encode()).status

ev = bakeoff.Eval(
    "e", [{{"q": str(n)}} for n in range(50)], score=lambda: 1, flags={{"tone": "dry"}},
    teardown=lambda: pathlib.Path("torn down").touch(), {variant}
)
"""
MODEL = 'prompt="{{{{q}}}}{{{{flags.tone}}}}", models=[bakeoff.Model("m", "{url}")]'
FUNCTION = 'variants={{"f": ask}}'


@contextmanager
def stalled(server, variant, *args):
    """A process whose first 10 calls were answered, and whose next 2 hang."""
    Path("my eval.py").write_text(
        EVAL.format(url=server.url, variant=variant.format(url=server.url))
    )
    answers, hanging, release = threading.Semaphore(10), threading.Semaphore(0), threading.Event()

    def answer(asked):
        if not answers.acquire(blocking=False):
            hanging.release()
            release.wait()
        return "out"

    server.answer = answer
    with subprocess.Popen(
        [sys.executable, *args],
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background ignores SIGINT, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert hanging.acquire(timeout=60) and hanging.acquire(timeout=60)
            yield process
        finally:
            process.kill()
            release.set()


RUN = ("-m", "bakeoff", "run", "my eval.py", "--limit", "20", "--concurrency", "2")


@pytest.mark.parametrize("variant", [MODEL, FUNCTION], ids=["model", "blocking function"])
def test_one_ctrl_c_saves_and_prints_a_command_that_works(server, cli, variant):
    with stalled(server, variant, *RUN, "--store", "my store.db", "--tone", "warm") as process:
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "Traceback" not in said
    assert Path("torn down").exists()
    command = shlex.split(said.rpartition("To go on: bakeoff ")[2])
    [row] = json.loads(cli(*command, "--format", "json").stdout)["rows"]
    assert (row["successes"], len(server.asked)) == (20, 22)


def test_kill_9_loses_only_the_cells_in_flight(server, cli):
    with stalled(server, MODEL, *RUN) as process:
        process.kill()
    [row] = bakeoff.show().rows
    assert (row.successes, row.unmeasured) == (10, 10)
    cli("run", "my eval.py", "--resume")
    assert (bakeoff.show().rows[0].successes, len(server.asked)) == (20, 22)


def test_an_interrupt_in_a_notebook_saves_and_says_how_to_go_on(server):
    script = (
        "import asyncio, bakeoff\n"
        "async def cell(): bakeoff.load_eval('my eval.py').run(concurrency=2)\n"
        "asyncio.new_event_loop().run_until_complete(cell())"
    )
    with stalled(server, FUNCTION, "-c", script) as process:
        process.send_signal(signal.SIGINT)
        assert "Continue it with resume=1" in process.communicate(timeout=60)[1]
    assert bakeoff.show().rows[0].successes == 10


@pytest.mark.parametrize("role", ["function", "score"])
@pytest.mark.parametrize("swallowed", [(), BaseException], ids=["plain", "with a bare except"])
def test_a_callers_timeout_stops_the_run_and_stores_no_false_result(role, swallowed):
    async def main():
        async def stall():
            limit.reschedule(0)
            with suppress(swallowed):
                await asyncio.sleep(1)
            return 0

        parts = {"function": lambda: 1, "score": lambda: 1, role: stall}
        ev = Eval(
            "e", [{"id": 1}, {"id": 2}], variants={"f": parts["function"]}, score=parts["score"]
        )
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as limit:
                await ev.run_async(concurrency=1)

    asyncio.run(main())
    assert bakeoff.show().rows[0].unmeasured == 2
