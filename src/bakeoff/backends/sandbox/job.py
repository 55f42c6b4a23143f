"""What a sandbox is asked to run, and the one method that makes something a sandbox."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import msgspec

from bakeoff.records.errors import BakeoffError


class Job(msgspec.Struct, frozen=True):
    """A command to run in `workspace`, the only folder of this machine that it may write to.

    `home_files` are written to its empty home folder. A `strict` job has no home or /tmp to write
    to, and is refused memory over the limit at once. `hidden` are folders that it must never see.
    """

    command: Sequence[str]
    workspace: Path
    stdin: bytes = b""
    env: Mapping[str, str] = {}
    home_files: Mapping[str, str] = {}
    network: bool = False
    strict: bool = False
    hidden: Sequence[Path] = ()
    timeout: float = 60
    memory_mb: int = 2048
    output_mb: int = 8


class Launch(msgspec.Struct, frozen=True):
    """`prefix` is put before the job's command, and started with `env` as its whole environment.

    It must pass on stdin, and exit only when all that it started has ended. If killing its children
    does not end the job, `stop` is the command that does. `python` replaces the path of this
    Python where that is out of reach. Unless it `has_empty_home`, the job makes itself one.
    """

    prefix: Sequence[str]
    env: Mapping[str, str] = {}
    stop: Sequence[str] = ()
    python: str | None = None
    has_empty_home: bool = False


@runtime_checkable
class Sandbox(Protocol):
    def launch(self, job: Job) -> Launch:
        """How to start the job. Raises NotStarted if this sandbox cannot be used here."""


class Finished(msgspec.Struct, frozen=True):
    """A job that is over, with all that it started.

    `overrun` names the limit that ended it. `last_words` is the part of stderr that came after the
    last of stdout.
    """

    code: int
    stdout: str
    stderr: str
    seconds: float
    overrun: str | None = None
    last_words: str = ""

    @property
    def ending(self) -> str:
        return self.overrun or f"exit code {self.code}"


class NotStarted(BakeoffError):
    """The sandbox or the program could not start, which says nothing about the code under test."""
