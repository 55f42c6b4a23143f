"""A program that works on a case in a workspace."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta


class Harness(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A built-in coding agent by its name, or any program by its `command`, a list of arguments.

    For a built-in agent, `command` replaces the program that is started, and `args` are added to
    bakeoff's own. `env` names further variables to pass on. `version` stands in for what the
    program says of itself, and `label` replaces the name in standings.
    """

    name: str
    command: Sequence[str] = ()
    args: Sequence[str] = ()
    env: Sequence[str] = ()
    version: str | None = None
    label: str | None = None
    network: bool = True
    memory_mb: Annotated[int, Meta(ge=16)] = 8192
