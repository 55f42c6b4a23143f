"""No sandbox. A job still gets a bare environment, its limits, and an end to all it started."""

import sys
from pathlib import Path

import msgspec

from bakeoff.backends.sandbox.job import Job, Launch
from bakeoff.backends.sandbox.programs import search_path


class Unconfined(msgspec.Struct, frozen=True):
    def launch(self, job: Job) -> Launch:
        keeper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("processes.py"))]
        home, temporary = job.workspace.with_name("home"), job.workspace.with_name("tmp")
        for folder in (home, temporary):
            folder.mkdir(exist_ok=True)
        env = {"PATH": search_path(), "HOME": str(home), "TMPDIR": str(temporary)}
        return Launch(keeper, env, has_empty_home=True)
