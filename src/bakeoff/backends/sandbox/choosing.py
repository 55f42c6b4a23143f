"""From what a user wrote for `sandbox` to a sandbox that is known to work."""

import os
from collections.abc import Mapping
from pathlib import Path
from threading import Event
from typing import Any

from bakeoff.backends.sandbox.bubblewrap import Bubblewrap
from bakeoff.backends.sandbox.container import Container
from bakeoff.backends.sandbox.job import Job, NotStarted, Sandbox
from bakeoff.backends.sandbox.running import run_job
from bakeoff.backends.sandbox.unconfined import Unconfined
from bakeoff.records.errors import InputError
from bakeoff.records.validation import validated

_WAYS_OUT = (
    "Install bubblewrap (`apt install bubblewrap`) and allow it user namespaces, or give a "
    "container command as `sandbox`. To run the code unconfined, choose `--sandbox none`."
)


def sandbox_of(given: Any) -> Sandbox:
    if given is None or given == "bubblewrap":
        return Bubblewrap()
    if given == "none":
        return Unconfined()
    if isinstance(given, Mapping) and set(given) == {"read"} and isinstance(given["read"], list):
        return Bubblewrap(given["read"])
    if isinstance(given, Container):
        given = {"command": given.command, "stop": given.stop}
    if isinstance(given, list | tuple | Mapping) and given:
        settings = given if isinstance(given, Mapping) else {"command": given}
        if (container := validated(settings, Container, "sandbox", "setting")).command:
            return container
    if isinstance(given, Sandbox):
        return given
    raise InputError(
        f'`sandbox` must be "bubblewrap", "none" or a command as a list of arguments, '
        f"not {given!r:.60}."
    )


def check_sandbox(sandbox: Sandbox, workspace: Path, stop: Event | None = None) -> None:
    """Raise InputError unless a job can start, and write to its workspace."""
    if os.name != "posix":
        raise InputError(
            "Running agents or a model's code needs Linux or macOS. On Windows, use WSL."
        )
    try:
        # A container's first start may have an image to fetch.
        done = run_job(sandbox, Job(["/bin/sh", "-c", ": > written"], workspace, timeout=900), stop)
    except NotStarted as error:
        if isinstance(sandbox, Bubblewrap):
            raise InputError(f"There is no sandbox to run code in: {error}. {_WAYS_OUT}") from None
        raise InputError(
            f"The sandbox's command does not work: {error}. It must run the arguments that are put "
            "after it, pass on stdin (`docker run -i`), and have a /tmp to write to."
        ) from None
    if done.code or not (workspace / "written").exists():
        raise InputError(
            "The sandbox does not run a job in its workspace. Mount {{workspace}} for writing, and "
            "make it the working folder."
        )
