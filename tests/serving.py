"""A real `bakeoff serve` on loopback, for tests of the API and the page."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx


@dataclass
class Served:
    url: str
    http: httpx.Client
    process: subprocess.Popen
    log_file: Path

    def log(self):
        """What the server has written to stderr."""
        return self.log_file.read_text("utf-8")


@contextmanager
def serving(*args, cwd=None, env=None):
    """`with serving("--store", path) as served:` runs it on a free port. `env` adds variables."""
    command = [sys.executable, "-m", "bakeoff", "serve", "--port", "0", *map(str, args)]
    # A fixture that outlives one test starts before the environment has been cleaned.
    clean = {name: value for name, value in os.environ.items() if not name.startswith("BAKEOFF")}
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            command, cwd=cwd, env=clean | (env or {}), stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://"), Path(log.name).read_text("utf-8")
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
                yield Served(url, http, process, Path(log.name))
        finally:
            process.kill()
