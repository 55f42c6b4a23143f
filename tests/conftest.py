"""Every test runs in an empty folder, with no provider settings, against loopback alone."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from model_server import ModelServer
from postgres_server import PostgresServer

ROOT = Path(__file__).resolve().parent.parent
_OUTSIDE = re.compile(r"API_KEY|BASE_URL|^ANTHROPIC|^OPENAI|^BAKEOFF|^PG|_PROXY$|^COLUMNS$", re.I)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in list(os.environ):
        if _OUTSIDE.search(name):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


def absent(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        absent("the reference data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def postgres():
    if not PostgresServer.programs():
        absent("PostgreSQL is not installed")
    with PostgresServer() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path, monkeypatch):
    """An empty store of each kind, which is also the default one."""
    is_file = request.param == "sqlite"
    location = str(tmp_path / "store.db") if is_file else request.getfixturevalue("postgres").url()
    monkeypatch.setenv("BAKEOFF_STORE", location)
    return location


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
