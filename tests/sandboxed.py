"""What the tests of agents, the sandbox and the code-running scorers share."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import bakeoff
from bakeoff.cli import cli

BWRAP = shutil.which("bwrap")
_TRIAL = [BWRAP, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
needs_bubblewrap = pytest.mark.skipif(
    not BWRAP or subprocess.run(_TRIAL, capture_output=True).returncode != 0,
    reason="bubblewrap is not installed, or may not make namespaces here",
)
SANDBOXES = [pytest.param("bubblewrap", marks=needs_bubblewrap), "none"]


@pytest.fixture(autouse=True)
def tools(tmp_path, monkeypatch):
    """The whole of PATH, so that no test can start a real agent."""
    folder = tmp_path / "tools"
    folder.mkdir()
    for name in ("bwrap", "git"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    (folder / "python3").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(folder))
    # This Python's own folder is searched too.
    agents = ("claude", "codex", "gemini", "opencode")
    if any(Path(sys.executable).with_name(name).exists() for name in agents):
        pytest.skip("a real agent is installed beside this Python")
    return folder


def program(code, name="mine", **settings):
    """A harness that is a few lines of Python."""
    imports = "import json, os, subprocess, sys, time\nfrom pathlib import Path\n"
    return bakeoff.Harness(name, [sys.executable, "-c", imports + code], **settings)


def agent_eval(harness, workspace=None, score=lambda output: True, **declared):
    case = {"id": "task", "workspace": workspace} | declared.pop("case", {})
    harnesses = harness if isinstance(harness, list) else [harness]
    return bakeoff.Eval(
        "agents", [case], prompt="Do it.", harnesses=harnesses, score=score, **declared
    )


def cells(declared=None, **options):
    """The cells of a new run of the eval, or else of the latest, as `bakeoff cases` gives them."""
    if declared:
        declared.run(quiet=True, **{"retries": 0} | options)
    listed = CliRunner().invoke(cli, ["cases", "--format", "json", "--limit", "0"])
    return json.loads(listed.stdout)["cells"]


def running(mark):
    """The command lines, of every process on this machine, that hold the mark."""
    found = []
    for each in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [line] if mark in (line := os.fsdecode(each.read_bytes())) else []
    return found
