"""Every test runs in an empty folder, with no provider settings, against loopback alone."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from model_server import ModelServer

ROOT = Path(__file__).resolve().parent.parent
_OUTSIDE = re.compile(r"API_KEY|BASE_URL|^ANTHROPIC|^OPENAI|^BAKEOFF|_PROXY$|^COLUMNS$", re.I)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in list(os.environ):
        if _OUTSIDE.search(name):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        absent("the reference data in ../shared is absent")
    return folder


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def cli():
    """Runs `bakeoff ARGS` as a process, and checks its exit code."""

    def run(*args, code=0, **options):
        command = [sys.executable, "-m", "bakeoff", *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
