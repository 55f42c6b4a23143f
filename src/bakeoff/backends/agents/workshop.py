"""What the agents and code-running scorers of one run share: a sandbox, and the cases' files."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any, Self

from msgspec.structs import replace

from bakeoff.backends.agents import git
from bakeoff.backends.agents.diffs import diff_of
from bakeoff.backends.agents.sources import Source, Sources
from bakeoff.backends.agents.trees import (
    Tree,
    disarm,
    empty_workspace,
    entries,
    is_cached,
    read_file,
    write_tree,
)
from bakeoff.backends.sandbox.choosing import check_sandbox, sandbox_of
from bakeoff.backends.sandbox.container import Container
from bakeoff.backends.sandbox.job import Finished, Job
from bakeoff.backends.sandbox.programs import find, is_outside, search_path
from bakeoff.backends.sandbox.running import run_job
from bakeoff.backends.sandbox.unconfined import Unconfined
from bakeoff.records.errors import InputError
from bakeoff.records.fields import field_of
from bakeoff.records.machine import cores

LARGEST_CHANGE_MB = 32


class TooLarge(Exception):
    """An agent changed more than can be stored."""


class Workshop:
    """Paths in cases start from `folder`. No job sees it, or the folder of the `store`."""

    def __init__(
        self, sandbox: Any = None, folder: Path | None = None, store: Path | None = None
    ) -> None:
        self.sandbox, self.sources = sandbox_of(sandbox), Sources(folder)
        self.is_confined = not isinstance(self.sandbox, Unconfined)
        self.folder = folder
        self.keep_in: Path | None = None
        # With more checks than cores, a time limit would measure the queue and not the code.
        self.checks = asyncio.Semaphore(cores())
        self._hidden = tuple(each for each in (folder, store) if each)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sources.close()

    def check(self, programs: Iterable[str] = (), stop: Event | None = None) -> None:
        """Raise InputError unless the sandbox works, and has the programs."""
        with empty_workspace() as folder:
            check_sandbox(self.sandbox, folder, stop)
            for program in filter(is_outside, programs):
                if isinstance(self.sandbox, Container) or not find(program, search_path()):
                    look = Job(["/bin/sh", "-c", 'command -v "$0"', program], folder)
                    if self.run(look, stop).code:
                        raise InputError(f"{program} is not found in the sandbox. Install it.")

    def run(self, job: Job, stop: Event | None = None) -> Finished:
        return run_job(self.sandbox, replace(job, hidden=self._hidden), stop)

    def files(self, case: Any, field: str = "workspace") -> Source:
        """A case without the field has no files."""
        try:
            given = field_of(case, field)
        except KeyError:
            given = None
        return self.sources.of(given, field)

    def keep(self, folder: Path, name: str) -> str | None:
        """Move a disarmed workspace to where it is kept, if workspaces are."""
        if self.keep_in is None:
            return None
        self.keep_in.mkdir(parents=True, exist_ok=True)
        kept = tempfile.mkdtemp(prefix=re.sub(r"[^\w.]+", "-", name)[:50] + "-", dir=self.keep_in)
        Path(kept).rmdir()
        return str(shutil.move(folder, kept))


@contextmanager
def workspace_with(tree: Tree, is_repository: bool = False) -> Iterator[Path]:
    with empty_workspace() as folder:
        write_tree(tree, folder)
        if is_repository:
            git.start_history(folder)
        yield folder


def changes_in(folder: Path, before: Tree) -> str:
    """What a finished job changed, without the new files that `before` tells git to ignore."""
    disarm(folder)
    found = dict(entries(folder))
    skipped = git.ignored(found.keys() - before.keys(), before)
    # Caches are not looked at, so one that came with the case stays as it was.
    after = {name: file for name, file in before.items() if is_cached(name)}
    room = LARGEST_CHANGE_MB * 2**20
    for name, status in found.items():
        if name in skipped:
            continue
        old = before.get(name)
        size = len(old.data) if old else 0
        file = read_file(folder / name, status) if status.st_size <= size + room else None
        # A large file that is edited costs little, and even an empty one costs its heading.
        room -= 0 if file == old else max(status.st_size - size, 0) + 100
        if file is None or room < 0:
            raise TooLarge(
                f"it added more than {LARGEST_CHANGE_MB} MB, such as {name}; "
                "list what is built or downloaded in the workspace's .gitignore"
            )
        after[name] = file
    return diff_of(before, after)
