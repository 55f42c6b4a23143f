"""A sandbox made of the user's own command, such as `docker run ...`."""

import os
import re
import secrets
from collections.abc import Sequence
from pathlib import Path

import msgspec

from bakeoff.backends.sandbox.job import Job, Launch
from bakeoff.records.errors import unknown

# What a container's client needs to find its engine. None of the user's keys is among them.
_CLIENT_SETTINGS = re.compile(r"PATH|HOME|USER|XDG_\w+|DOCKER_\w+|CONTAINERS?_\w+|DBUS_\w+")
_ENGINES = ("docker", "podman", "nerdctl")


class Container(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`command` runs what is put after it in the job's workspace, and `stop` ends it early.

    Both may hold {{workspace}}, {{name}}, {{memory_mb}} and {{network}} (`none` or `bridge`).
    """

    command: Sequence[str]
    stop: Sequence[str] = ()

    def launch(self, job: Job) -> Launch:
        values = {
            "workspace": str(job.workspace),
            "name": f"bakeoff-{secrets.token_hex(8)}",
            "memory_mb": str(job.memory_mb),
            "network": "bridge" if job.network else "none",
        }

        def value(match: re.Match[str]) -> str:
            if match[1] not in values:
                raise unknown("placeholder", match[1], values, "sandbox")
            return values[match[1]]

        command, stop = (
            [re.sub(r"\{\{ *(\w+) *\}\}", value, word) for word in words]
            for words in self._stoppable()
        )
        env = {name: text for name, text in os.environ.items() if _CLIENT_SETTINGS.fullmatch(name)}
        return Launch(command, env, stop, python="python3")

    def _stoppable(self) -> tuple[Sequence[str], Sequence[str]]:
        """Killing an engine's client leaves its container running, so that is removed by name."""
        words = list(self.command)
        if self.stop or Path(words[0]).name not in _ENGINES or "run" not in words:
            return words, self.stop
        if not any("{{name}}" in word for word in words):
            words.insert(words.index("run") + 1, "--name={{name}}")
        return words, [*words[: words.index("run")], "rm", "--force", "{{name}}"]
