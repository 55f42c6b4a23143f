"""Programs as harnesses: their workspaces, what is kept of their work, and how they end."""

import json
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import ROOT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sandboxed import (  # noqa: F401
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
from bakeoff.backends.agents.diffs import diff_of, patched
from bakeoff.backends.agents.trees import EXECUTABLE, PLAIN, File

KEY = "made-up-key-for-an-agent"
LISTING = (
    "print(json.dumps({'output': {str(p): p.read_text() for p in Path().rglob('*') "
    "if p.is_file() and '.git' not in p.parts}}))"
)


def check(code, **settings):
    return scorers.command([sys.executable, "-c", f"import os\n{code}"], **settings)


def git(*words, folder="repo"):
    command = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@localhost", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def daemon(mark, then):
    """An agent that leaves behind a process in a session of its own."""
    return program(
        f"subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)', '{mark}' + '!'], "
        "start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)\n"
        f"Path('begun').touch(); print('begun', flush=True)\n{then}"
    )


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_each_cell_has_its_own_copy_and_hidden_files_come_afterwards(sandbox):
    Path("repo").mkdir()
    Path("repo/count").write_text("1\n")
    harness = program(f"open('count', 'a').write(sys.stdin.read())\n{LISTING}")
    score = check("assert open('count').read() == open('wanted').read()")
    case = {"hidden": {"wanted": "1\nDo it."}}
    run = cells(agent_eval(harness, "repo", score, case=case, sandbox=sandbox), reps=2)
    assert [(c["output"], c["score"]) for c in run] == [({"count": "1\nDo it."}, 1)] * 2
    assert Path("repo/count").read_text() == "1\n"


@pytest.mark.parametrize("as_url", [False, True])
def test_a_repository_is_given_at_its_commit_without_its_history(as_url, tmp_path):
    git("init", "repo", folder=".")
    for text in ("first", "broken", "the solution"):
        Path("repo/app.py").write_text(text)
        git("add", ".")
        git("commit", "-m", text)
    harness = program(
        "print(Path('app.py').read_text(), flush=True); os.system('git log --all -p')"
    )
    workspace = {"git": (tmp_path / "repo").as_uri() if as_url else "repo", "commit": "HEAD~"}
    [cell] = cells(agent_eval(harness, workspace, sandbox="none"))
    assert cell["output"].startswith("broken\ncommit ")
    assert "solution" not in cell["output"] and "first" not in cell["output"]


def test_the_diff_is_complete_and_git_can_apply_it():
    Path("repo").mkdir()
    before = {"edit": "a\nb\r\nc", "gone": "x\n", "run": "", "was file": "", ".gitignore": "out/"}
    for name, text in before.items():
        Path("repo", name).write_text(text)
    harness = program(
        "Path('edit').write_bytes(b'a\\nB\\r\\nc'); os.remove('gone'); os.chmod('run', 0o755)\n"
        "os.remove('was file'); os.mkdir('was file'); Path('was file/é \"x').write_text('new')\n"
        "Path('data').write_bytes(bytes(range(256))); os.symlink('edit', 'link')\n"
        "os.mkdir('out'); Path('out/built').touch(); os.mkfifo('pipe')"
    )
    same = (
        "assert sorted(os.listdir()) == ['.gitignore', 'data', 'edit', 'link', 'run', 'was file']\n"
        "assert open('link', 'rb').read() == b'a\\nB\\r\\nc' and os.access('run', os.X_OK)\n"
        "assert open('data', 'rb').read() == bytes(range(256)) and os.readlink('link') == 'edit'\n"
        "assert open('was file/é \"x').read() == 'new'"
    )
    [cell] = cells(agent_eval(harness, "repo", check(same), sandbox="none"))
    assert cell["score"] == 1, cell["notes"]
    Path("change.diff").write_bytes(cell["calls"][0]["diff"].encode())
    git("apply", "../change.diff")
    subprocess.run(check(same).arguments, cwd="repo", check=True)


_PIECES = [
    b"a\n",
    b"b\n",
    b"\n",
    b"c",
    b"\r",
    b"\\ No\n",
    b"@@ -1,1 +1,1 @@\n",
    b"diff --git a b\n",
]
_TEXT = st.lists(st.sampled_from(_PIECES), max_size=30).map(b"".join)
_TREES = st.dictionaries(
    st.sampled_from(["a", "b c", 'é"\n', "d/e", "\udcff"]),
    st.builds(File, st.sampled_from([PLAIN, EXECUTABLE]), _TEXT | st.binary()),
)


@given(_TREES, _TREES)
@settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
def test_any_change_survives_its_diff(old, new):
    assert patched(old, diff_of(old, new).encode().decode()) == new


@needs_bubblewrap
def test_nothing_an_agent_leaves_is_run_or_followed(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_text("not for agents")
    git("init", "repo", folder=".")
    harness = program(
        f"os.symlink('{outside}', 'tests'); os.symlink('{outside}/private', 'check')\n"
        f"os.symlink('{outside}/private', 'peek')\n"
        f"open('.git/config', 'a').write('[core]\\nfsmonitor = : > {outside}/ran')"
    )
    hidden = {"tests/private": "hidden", "check": "hidden"}
    score = check("assert open('check').read() == open('tests/private').read()", hidden=hidden)
    [cell] = cells(agent_eval(harness, "repo", score), keep_workspaces=True)
    assert cell["score"] == 1 and "not for agents" not in json.dumps(cell)
    assert [(p.name, p.read_text()) for p in outside.iterdir()] == [("private", "not for agents")]
    assert {p.name for p in Path(cell["calls"][0]["workspace"]).iterdir()} == {
        "check",
        "peek",
        "tests",
    }


@needs_bubblewrap
def test_an_agent_has_the_network_and_its_own_key_and_no_more(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "WANTED", "UNWANTED"):
        monkeypatch.setenv(name, f"{KEY}-{name}\n'$x" if name == "WANTED" else f"{KEY}-{name}")
    harness = program(
        "from urllib.request import Request, urlopen\n"
        "key = os.environ['OPENAI_API_KEY']\n"
        "body = {'model': sys.argv[1], 'messages': [{'content': 'x'}]}\n"
        "urlopen(Request(os.environ['OPENAI_BASE_URL'], json.dumps(body).encode(), {'key': key}))\n"
        "Path('text').write_text(key); Path('binary').write_text('\\0' + key)\n"
        f"print(dict(os.environ), os.listdir(Path.home()), os.path.exists('{tmp_path}'))",
        args=["{{model}}"],
        env=["WANTED"],
    )
    score = check("assert open('binary').read() == '\\0[redacted]'")
    [cell] = cells(agent_eval(harness, score=score, models=["openai/gpt-x"]))
    [asked] = server.asked
    assert (asked.model, asked.headers["key"]) == ("gpt-x", f"{KEY}-OPENAI_API_KEY")
    assert cell["output"].endswith("[] False") and "-WANTED\\n'$x" in cell["output"]
    assert "UNWANTED" not in cell["output"] and "ANTHROPIC" not in cell["output"]
    assert (cell["variant"], cell["score"]) == ("mine:openai/gpt-x", 1)
    stored = b"".join(file.read_bytes() for file in Path(".bakeoff").glob("bakeoff.db*"))
    assert f"{KEY}-OPENAI".encode() not in stored


@pytest.mark.skipif(sys.platform != "linux", reason="processes are found through /proc")
@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_the_whole_tree_is_gone_before_anything_else_happens(sandbox):
    mark, left = secrets.token_hex(8), []
    for then, timeout in (("", None), ("time.sleep(60)", 1.5)):
        declared = agent_eval(
            daemon(mark, then), sandbox=sandbox, on_attempt=lambda _: left.append(running(mark))
        )
        [cell] = cells(declared, timeout=timeout)
    assert left == [[], []]
    assert (cell["status"], cell["error"]) == ("failed", "timed out after 1.5 s")
    assert "b/begun" in cell["calls"][0]["diff"] and cell["calls"][0]["transcript"] == "begun\n"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="processes are found through /proc")
@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_ctrl_c_ends_the_whole_tree_and_removes_the_workspace(sandbox, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    harness = daemon(mark := secrets.token_hex(8), "time.sleep(60)")
    declared = {"cases": [{"id": "a"}], "prompt": "x", "score": {"regex": "x"}, "sandbox": sandbox}
    declared["harnesses"] = [{"name": "mine", "command": harness.command}]
    Path("eval.yaml").write_text(json.dumps(declared))
    with subprocess.Popen([sys.executable, "-m", "bakeoff", "run", "eval.yaml"]) as process:
        while not running(f"{mark}!") and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, running(mark), list(temporary.iterdir())) == (130, [], [])


def test_what_a_program_prints_and_how_it_exits_decide_its_status():
    usage = {"output": "hi", "input_tokens": 9, "output_tokens": 2, "cost_usd": 0.5}
    programs = {
        "text": "print('{\"a\": 1}')",
        "json": f"print(json.dumps({usage}, indent=2))",
        "log": f"print('thinking'); print(json.dumps({usage}))",
        "silent": "pass",
        "crash": "print('half'); sys.exit('it broke')",
        "gave up": "print(json.dumps({'failure': 'too hard', 'cost_usd': 0.25}))",
        "outage": "print(json.dumps({'outage': 'no model'}))",
        "later": "sys.exit(75)",
        "huge": "open('huge', 'w').truncate(40 * 2**20); print('done')",
    }
    harnesses = [program(code, name) for name, code in programs.items()]
    run = {cell["variant"]: cell for cell in cells(agent_eval(harnesses, sandbox="none"))}
    assert {name: (c["status"], c["output"], c["cost_usd"]) for name, c in run.items()} == {
        "text": ("ok", '{"a": 1}', None),
        "json": ("ok", "hi", 0.5),
        "log": ("ok", "hi", 0.5),
        "silent": ("failed", "", None),
        "crash": ("failed", None, None),
        "gave up": ("failed", None, 0.25),
        "outage": ("unmeasured", None, None),
        "later": ("unmeasured", None, None),
        "huge": ("failed", "done", None),
    }
    assert "it broke" in run["crash"]["error"] and ".gitignore" in run["huge"]["error"]


def test_resume_and_rescore_redo_only_what_changed(tmp_path):
    for folder in ("repo", "hidden"):
        Path(folder).mkdir()
    Path("hidden/wanted").write_text("no")
    Path("agent.py").write_text(
        f"open('{tmp_path}/calls', 'a').write('x'); open('answer', 'w').write('yes')"
    )
    declared = agent_eval(
        bakeoff.Harness("mine", ["python3", "agent.py"]),
        "repo",
        check("assert open('answer').read() == open('wanted').read()"),
        case={"hidden": "hidden"},
        sandbox="none",
    )

    def after(standings):
        return standings.rows[0].score, len(Path("calls").read_text())

    assert after(declared.run()) == after(declared.run(resume=True)) == (0, 1)
    Path("hidden/wanted").write_text("yes")
    assert after(declared.run(resume=True)) == after(declared.rescore()) == (1, 1)
    Path("repo/more").touch()
    with pytest.raises(bakeoff.InputError, match=r"workspace.*has changed"):
        declared.rescore()
    assert after(declared.run(resume=True)) == (1, 2)
    Path("agent.py").write_text(Path("agent.py").read_text().replace("yes", "not"))
    assert after(declared.run(resume=True)) == (0, 3)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"harness": "claude"}, "Did you mean 'claude-code'"),
        ({"harness": "codex"}, "npm install -g @openai/codex"),
        ({"harness": {"name": "a", "command": "sh -c x"}}, "command must be a list"),
        ({"harness": program("", env=["UNSET"])}, "needs the variable UNSET"),
        ({"harness": program("", args=["{{model}}"])}, "give it `models`"),
        ({"harness": [program("1"), program("2")]}, "Two harnesses"),
        ({"models": ["openai/m"]}, "set OPENAI_API_KEY"),
        ({"workspace": "gone"}, "Case 'task'.*there is no folder gone"),
        ({"workspace": {".git/config": ""}}, "not a path inside"),
        ({"workspace": {"git": "."}}, "commit"),
        ({"budget": 1}, "max_charge"),
    ],
)
def test_mistakes_are_refused_before_any_call(declared, message):
    calls = []
    declared = {"harness": program(""), "variants": {"first": calls.append}} | declared
    with pytest.raises(bakeoff.InputError, match=message):
        budget = declared.pop("budget", None)
        agent_eval(**declared, sandbox="none").run(budget=budget)
    assert calls == []


@pytest.mark.slow
@needs_bubblewrap
def test_the_example_runs_and_its_diffs_are_shown(cli):
    done = cli("run", ROOT / "examples/coding_agents/eval.py", "--keep-workspaces", "--format=json")
    scores = {row["variant"]: row["score"] for row in json.loads(done.stdout)["rows"]}
    assert scores == {"thorough": 1, "hasty": pytest.approx(1 / 3)}
    assert "+    return -(-items // size)" in cli("cases").stdout
    assert len(list(Path(".bakeoff/workspaces").rglob("paging.py"))) == 2
