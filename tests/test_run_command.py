"""`bakeoff init`, `run` and `rescore`: flags, streams, progress and exit codes."""

import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from bakeoff.cli import cli as commands

EVAL = """
import bakeoff
print("loading")

def flags(case, ctx):
    print("calling")
    return repr(sorted(ctx.flags.items()))

ev = bakeoff.Eval(
    "e", [{{"id": n, "q": str(n), "split": "ab"[n % 2]}} for n in range(6)],
    prompts={{"x": "{{{{q}}}}", "y": "{{{{q}}}}!"}},
    models=[bakeoff.Model(name, "{url}", price=(1e5, 0)) for name in "mn"],
    variants={{"flags": flags}}, backends={{"own": lambda request: "own"}},
    flags={{"top_k": 3, "strict": True, "tags": []}}, score=bakeoff.scorers.exact("q"),
)
"""


@pytest.fixture
def command(server, monkeypatch):
    """Runs a command in this process, beside an `eval.py`."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    log = logging.getLogger("bakeoff")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    Path("eval.py").write_text(EVAL.format(url=server.url))

    def run(line, code=0):
        done = CliRunner().invoke(commands, line, prog_name="bakeoff")
        assert done.exit_code == code, done.output
        return done

    return run


def test_init_writes_an_eval_that_runs_and_overwrites_nothing(command):
    command("init new")
    assert "spelling-rules" in command("run new/eval.py").stdout
    assert "exists" in command("init new", 2).stderr


def test_flags_reach_the_run_and_stdout_holds_only_results(command, server):
    done = command(
        "run eval.py --models m --prompts y --variants m:y,flags --cases 1,3,5 --split b"
        " --limit 2 --reps 2 --shots 3 --concurrency 2 --timeout 60 --seed 1 --format json"
    )
    assert {row["variant"] for row in json.loads(done.stdout)["rows"]} == {"m:y", "flags"}
    assert sorted(asked.prompt for asked in server.asked) == ["1!"] * 6 + ["3!"] * 6
    assert "loading" in done.stderr and "calling" in done.stderr


def test_the_evals_own_flags_and_backends(command, server):
    command("run eval.py --top-k=-5 --no-strict --limit 1 --tags a --tags b --backend own")
    shown = command("cases --format json").stdout
    assert "[('strict', False), ('tags', ['a', 'b']), ('top_k', -5)]" in shown
    assert '"own"' in shown and not server.asked


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval.py --shots abc", "'abc' is not a whole number"),
        ("eval.py --reps 0", "--reps"),
        ("eval.py --timeout -1", "timeout must be"),
        ("eval.py --topk 1", "--top-k"),
        ("eval.py --top-k many", "top_k must be a whole number"),
        ("eval.py stray", "stray"),
        ("eval.py --cases 9", "unknown case '9'"),
        ("eval.py --cases 2 --split b", "unknown 'b' case '2'"),
        ("eval.py --resume 4", "has no run"),
        ("eval.py --output no/such.md", "no folder"),
        ("eval.py --output standings.xlsx", "name it .md"),
        ("--resume", "Missing argument 'EVAL'"),
        ("--strict eval.py", "go after EVAL"),
        ("nope.py", "no file nope.py"),
    ],
)
def test_bad_usage_exits_2_before_any_call(command, server, line, message):
    said = command(f"run {line}", 2).stderr
    assert message in said and "Traceback" not in said
    assert not server.asked


def test_an_error_in_the_eval_file_shows_its_own_line(command):
    Path("broken.py").write_text("x = 1\n1 / 0\n")
    said = command("run broken.py", 2).stderr
    assert 'broken.py", line 2' in said and "loading.py" not in said


def test_a_png_that_cannot_be_drawn_is_refused_before_any_call(command, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    [line] = command("run eval.py --output scores.png", 2).stderr.splitlines()
    assert "extra `web`" in line and not server.asked


def test_resume_may_come_before_the_eval(command):
    command("run eval.py --variants flags")
    assert "reusing 6 cells, running 0." in command("run --resume eval.py").stderr
    assert "reusing 6 cells, running 6." in command("run --resume 1 eval.py --reps 2").stderr


@pytest.mark.parametrize("line", ["sys.exit(0)", "ev.setup = lambda: sys.exit(1)"])
def test_the_evals_code_cannot_choose_the_exit_code(command, line):
    Path("eval.py").write_text(f"{Path('eval.py').read_text()}\nimport sys\n{line}")
    assert "called sys.exit(" in command("run eval.py", 2).stderr


def test_what_a_child_process_prints_stays_out_of_the_results(command, cli):
    Path("eval.py").write_text(f"{Path('eval.py').read_text()}\nimport os\nos.system('echo child')")
    done = cli("run", "eval.py", "--variants", "flags", "--format", "json")
    assert json.loads(done.stdout)["board"] == "e" and "child" in done.stderr


def test_every_option_of_every_command_is_explained():
    def unexplained(parent):
        for each in parent.commands.values():
            yield from unexplained(each) if hasattr(each, "commands") else ()
            for option in each.params:
                if option.param_type_name == "option" and (option.help or "[").startswith("["):
                    yield f"{each.name} {option.opts[0]}"

    assert list(unexplained(commands)) == []


def test_a_dry_run_shows_the_plan(command, server):
    assert "m:x" in command("run eval.py --dry-run").stdout
    assert not server.asked


def test_an_incomplete_run_exits_3_and_says_how_to_finish(command, server):
    server.answer = lambda asked: (503, {}, {}) if asked.prompt == "4" else "no"
    said = command("run eval.py --retries 0", 3).stderr
    server.answer, server.asked = lambda asked: "no", []
    command(said.rpartition("To measure the rest: bakeoff ")[2])
    command("rescore eval.py --output out.json")
    assert json.loads(Path("out.json").read_text())["run"] == 2
    assert len(server.asked) == 2


def test_progress_is_plain_lines_off_a_terminal(command, monkeypatch):
    monkeypatch.setattr("bakeoff.evals.progress._LINE_EVERY_S", 0)
    said = command("run eval.py --variants m:x --concurrency 1").stderr
    assert "3/6 cells · $3.00 · " in said and " left\n" in said
    assert "\x1b" not in said and "\r" not in said
    assert command("run eval.py --variants m:x --quiet").stderr == "loading\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_bar_that_is_right_while_a_cell_hangs(command, server):
    release = threading.Event()
    server.answer = lambda asked: "out" if asked.prompt != "5" or release.wait(60) else None
    ours, theirs = os.openpty()
    args = [sys.executable, "-m", "bakeoff", "run", "eval.py", "--variants", "m:x"]
    env = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    screen = b""
    with subprocess.Popen(args, stdout=subprocess.PIPE, stderr=theirs, env=env) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # EIO marks its end
            while chunk := terminal.read(4096):
                screen += chunk
                if b"5/6 cells" in screen:
                    release.set()
        assert b"m:x" in process.stdout.read()
    text = screen.decode()
    assert release.is_set() and process.returncode == 0
    assert "━" in text and "5/6 cells · $5.00 · " in text and " left" in text
    assert text.rfind("\x1b[?25h") > text.rfind("\x1b[?25l")  # the cursor is back
