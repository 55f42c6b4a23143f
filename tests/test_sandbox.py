"""What code in the sandbox can reach, where it is stopped, and how a sandbox is chosen."""

import json
import secrets
import sys
from pathlib import Path

import pytest
from sandboxed import (  # noqa: F401
    BWRAP,
    SANDBOXES,
    agent_eval,
    cells,
    needs_bubblewrap,
    program,
    running,
    tools,
)

import bakeoff
from bakeoff import scorers

IN_PYTHON = [sys.executable, "-"]


def run_code(programs, score, **declared):
    cases = [{"id": name, "code": code} for name, code in programs.items()]
    variants = {"model": lambda case: case["code"]}
    run = cells(bakeoff.Eval("code", cases, variants=variants, score=score, **declared))
    assert {cell["status"] for cell in run} == {"ok"}
    return {cell["case"]: cell["notes"] if cell["score"] == 0 else "passed" for cell in run}


@needs_bubblewrap
def test_each_mischief_fails_its_own_cell_and_harms_nothing(tmp_path):
    (mine := tmp_path / "mine.txt").write_text("as it was")
    results = run_code(
        {
            "loop": "while True: pass",
            "hog": "hoard = []\nwhile True: hoard.append(bytearray(2**24))",
            "flood": "while True: print('x' * 100_000)",
            "write": f"open({str(mine)!r}, 'w').write('changed')",
            "write above": "open('../above.txt', 'w')",
            "write in tmp": "open('/tmp/left.txt', 'w')",
            "honest": "import tempfile; tempfile.TemporaryFile(); open('here.txt', 'w')",
        },
        scorers.python_tests("pass", timeout=2, memory_mb=256),
    )
    assert results["loop"] == "timed out after 2 s"
    assert "MemoryError" in results["hog"]
    assert results["flood"].startswith("printed more than 8 MB")
    assert all("Error: [Errno" in results[name] for name in results if name.startswith("write"))
    assert (results["honest"], mine.read_text()) == ("passed", "as it was")


@pytest.mark.skipif(sys.platform != "linux", reason="processes are counted through /proc")
@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_limits_cover_a_job_s_processes_together(sandbox):
    hogs = "import os, time\nos.fork(); os.fork()\nheld = b'x' * 60 * 2**20\ntime.sleep(60)"
    crowd = "import os\nos.system('for n in $(/usr/bin/seq 300); do /bin/sleep 60 & done; wait')"
    results = run_code({"hogs": hogs}, scorers.command(IN_PYTHON, memory_mb=150), sandbox=sandbox)
    results |= run_code({"crowd": crowd}, scorers.command(IN_PYTHON), sandbox=sandbox)
    assert results == {
        "hogs": "used more than 150 MB of memory",
        "crowd": "started more than 256 processes",
    }


@needs_bubblewrap
@pytest.mark.parametrize("score", [scorers.python_tests("pass"), scorers.command(IN_PYTHON)])
def test_code_sees_no_network_home_store_or_key(score, server, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (home / "diary").write_text("private")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-in-the-sandbox")
    absent = "import os; assert not os.path.exists({!r})".format
    checks = {
        "network": "import socket\n"
        f"assert socket.socket().connect_ex(('127.0.0.1', {server.server_port}))",
        "home": absent(str(home / "diary")),
        "store": absent(str(tmp_path / ".bakeoff/bakeoff.db")),
        "key": "import os; assert 'OPENAI_API_KEY' not in os.environ",
        "processes": "import os; assert sum(map(str.isdigit, os.listdir('/proc'))) < 4",
        "python": "import os, sys; assert not os.access(sys.prefix, os.W_OK)",
    }
    assert run_code(checks, score) == dict.fromkeys(checks, "passed")


@needs_bubblewrap
def test_a_folder_can_be_shown_without_the_project_inside_it(tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    (tmp_path / "data.txt").write_text("shown")
    monkeypatch.chdir(project)
    code = (
        f"import os; assert open({str(tmp_path / 'data.txt')!r}).read() == 'shown'\n"
        f"assert os.listdir({str(project)!r}) == []"
    )
    sandbox = bakeoff.Bubblewrap(read=[tmp_path])
    assert run_code({"a": code}, scorers.python_tests("pass"), sandbox=sandbox) == {"a": "passed"}


def test_with_no_sandbox_nothing_starts_until_that_is_chosen(cli, server, tools):  # noqa: F811
    (tools / "bwrap").unlink(missing_ok=True)
    Path("eval.yaml").write_text(
        f"cases: [{{id: a}}]\nprompt: x = 1\nmodels: [{{name: m, base_url: '{server.url}'}}]\n"
        "score: {python_tests: assert x == 1}"
    )
    said = cli("run", "eval.yaml", code=2).stderr
    assert "apt install bubblewrap" in said and "--sandbox none" in said
    assert server.asked == []
    done = cli("run", "eval.yaml", "--sandbox", "none", "--format", "json")
    assert json.loads(done.stdout)["rows"][0]["score"] == 1


@needs_bubblewrap
def test_a_container_command_carries_the_workspace_the_key_and_the_stop(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-for-the-container")
    monkeypatch.setenv("OTHER_API_KEY", "made-up-key-of-another")
    box = [BWRAP, "--unshare-all", "--as-pid-1", "--ro-bind", "/", "/", "--proc", "/proc"]
    box += ["--dev", "/dev", "--setenv", "TMPDIR", "/dev/shm"]
    box += ["--bind", "{{workspace}}", "{{workspace}}", "--setenv", "N", "{{name}}"]
    stop = ["/bin/sh", "-c", f'echo "$0" > {tmp_path}/stopped', "{{name}}"]
    mark = secrets.token_hex(8)
    harness = program(
        "keys = [name for name in os.environ if 'API_KEY' in name]\n"
        f"Path('seen').write_text(f\"{{os.environ['N']}} {{keys}}\"); time.sleep(60) # {mark}"
    )
    declared = agent_eval(harness, models=["openai/m"], sandbox=bakeoff.Container(box, stop))
    [cell] = cells(declared, timeout=2)
    assert cell["error"] == "timed out after 2 s"
    name = (tmp_path / "stopped").read_text().strip()
    assert f"+{name} ['OPENAI_API_KEY']" in cell["calls"][0]["diff"]
    assert running(mark) == []


def test_a_docker_command_is_named_so_that_it_can_be_removed(tools, tmp_path):  # noqa: F811
    (tools / "docker").write_text(
        f'#!/bin/sh\necho "$1 $2 $3" >> {tmp_path}/log\n[ "$1" = run ] && shift 4 && exec "$@"'
    )
    (tools / "docker").chmod(0o755)
    score = scorers.python_tests("while True: pass", timeout=0.5)
    results = run_code(
        {"a": ""}, score, sandbox=["docker", "run", "--network={{network}}", "image"]
    )
    *_, started, removed = (tmp_path / "log").read_text().splitlines()
    assert results == {"a": "timed out after 0.5 s"}
    assert started == f"run --name={removed.removeprefix('rm --force ')} --network=none"


@pytest.mark.parametrize(
    ("sandbox", "message"),
    [
        ("docker run image", "list of arguments"),
        (False, "must be"),
        (["no-such-engine", "run"], "cannot run no-such-engine"),
        (["/bin/sh", "-c", 'exec "$@" < /dev/null', "sh"], "pass on stdin"),
        (["/bin/sh", "-c", 'cd .. && exec "$@"', "sh"], "Mount {{workspace}}"),
        (["/usr/bin/env", "{{workspce}}"], "Did you mean 'workspace'"),
    ],
)
def test_a_sandbox_that_cannot_work_is_refused(sandbox, message):
    with pytest.raises(bakeoff.InputError, match=message):
        run_code({"a": ""}, scorers.python_tests("pass"), sandbox=sandbox)
