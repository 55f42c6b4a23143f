"""All that differs from one agent to the next: how it is started, and how its output is read."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, TypeAlias

import msgspec

from bakeoff.backends.amounts import amount
from bakeoff.backends.sandbox.job import Finished
from bakeoff.records.model import Reply
from bakeoff.records.outcome import sum_of_known

Event: TypeAlias = dict[str, Any]


class Route(NamedTuple):
    """The way to a model. `model` is None for an agent's own default; `provider` is empty for a
    server known only by its address; `base_url` is None where it is the provider's own."""

    provider: str
    model: str | None
    base_url: str | None
    key: str


class Invocation(NamedTuple):
    args: Sequence[str]
    env: Mapping[str, str]
    home_files: Mapping[str, str] = {}


class Trouble(NamedTuple):
    """An error from the model's API. Whose doing it was is decided as for any other call."""

    message: str
    status: int | None = None


class Report(msgspec.Struct):
    """What an agent said of its work. `output` is None unless it finished.

    `usage` has an entry for each model that it called. `failure` is its own doing. `waiting` is
    the error that it was still retrying when its output ended.
    """

    output: Any = None
    usage: list[Reply] = []
    failure: str | None = None
    trouble: Trouble | None = None
    waiting: Trouble | None = None


class Adapter(Protocol):
    """A module. The first of its `PROVIDERS` serves its default model."""

    PROGRAM: str
    PACKAGE: str
    PROVIDERS: tuple[str, ...]

    def invoke(self, route: Route, is_confined: bool) -> Invocation:
        """The prompt goes on stdin. Permission checks are lifted only if it `is_confined`."""

    def read(self, done: Finished) -> Report: ...


def events_in(text: str) -> list[Event]:
    """The lines that are JSON objects. Agents mix in warnings, and a kill cuts the last short."""
    events = []
    for line in text.split("\n"):
        with suppress(ValueError, RecursionError):
            events += [json.loads(line)] if line.startswith("{") else []
    return events


def last(events: Sequence[Event], *kinds: str) -> Event:
    return next((event for event in reversed(events) if event.get("type") in kinds), {})


def total(*counts: Any) -> Any:
    return sum_of_known(map(amount, counts))


def status_in(text: str) -> int | None:
    found = re.search(r"(?:status(?:Code)?|\"code\")\W{1,4}([45]\d\d)\b", text)
    return int(found[1]) if found else None


def option(name: str, value: str | None) -> list[str]:
    return [name, value] if value else []
