"""A model, what is sent to it and what comes back."""

from typing import Any, TypeAlias

import msgspec

Message: TypeAlias = dict[str, Any]


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A model as `provider/name`, or any name with a `base_url` that speaks Chat Completions.

    `price` is USD per million tokens: (input, output), or (input, output, cache read, cache write).
    An explicit `base_url` is sent no key unless `api_key_env` names one. `params` are added to each
    request's body, and `label` replaces the name in standings.
    """

    name: str
    base_url: str | None = None
    api_key_env: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    price: tuple[float, ...] | None = None
    params: dict[str, Any] | None = None
    label: str | None = None


class Request(msgspec.Struct, frozen=True):
    """One call for a backend or a dispatch to make. `harness` is the name of the variant's."""

    variant: str
    model: Model | None
    messages: list[Message]
    case: Any
    case_id: str = ""
    harness: str | None = None

    @property
    def prompt(self) -> Any:
        """The content of the last message."""
        return self.messages[-1]["content"]


class Reply(msgspec.Struct):
    """An output with what it used. A function or backend returns one to report tokens and cost.

    `input_tokens` is all input; cache reads and cache writes are disjoint parts of it, and the rest
    is fresh. `output_tokens` includes reasoning. What is unknown stays None. A `failure` (such as
    a refusal) fails the cell and keeps its cost. An agent's `diff` is what it changed in the
    case's workspace, and `workspace` is where that was kept. `latency_ms` replaces the call's own.
    """

    output: Any = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    model: str | None = None
    reasoning: str | None = None
    cut_off: bool = False
    failure: str | None = None
    raw: Any = None
    latency_ms: float | None = None
    diff: str | None = None
    transcript: str | None = None
    workspace: str | None = None
