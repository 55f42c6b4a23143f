"""The most that one call can cost, known before it is made."""

import json
from typing import Annotated, Any, NamedTuple

import msgspec

from bakeoff.backends.messages import DEFAULT_MAX_TOKENS
from bakeoff.backends.prices import Rates, rates_of
from bakeoff.backends.providers import Endpoint
from bakeoff.records.errors import InputError
from bakeoff.records.model import Message
from bakeoff.records.validation import validated

# Room for what a chat template adds: role markers, and often a system prompt of its own.
_TEMPLATE_TOKENS = 128
_OWN_TOOLS = ("function", "custom")
# Options under which a provider bills for more than the prompt and the reply.
_OPEN_ENDED = {"web_search_options", "plugins", "service_tier", "audio", "prediction", "models"}
_Count = Annotated[int, msgspec.Meta(gt=0)]


class _Billed(msgspec.Struct):
    """The `params` that change what a call can cost."""

    max_tokens: _Count | None = None
    max_completion_tokens: _Count | None = None
    n: _Count | None = None
    tools: list[dict[str, Any]] | None = None


class Tariff(NamedTuple):
    """A model's rates (empty if unknown), its longest reply (None if unbounded), and the bytes
    that its settings add to each prompt."""

    name: str
    tiers: list[Rates]
    most_output: int | None
    extra_input: int
    open_ended: list[str]

    def most_input(self, messages: list[Message]) -> int:
        """No tokenizer makes more tokens than a text has bytes."""
        return _size(messages) + self.extra_input + _TEMPLATE_TOKENS

    def most_cost(self, messages: list[Message]) -> float | None:
        if not self.tiers or self._is_unbounded() or self.open_ended or _has_media(messages):
            return None
        tokens = self.most_input(messages)
        return max(
            tokens * max(tier.input, tier.cache_read, tier.cache_write, tier.hour_long_cache_write)
            + (self.most_output or 0) * tier.output
            for tier in self.tiers
            if tokens > tier.above
        ) / 1e6  # fmt: skip

    def ceiling(self, messages: list[Message]) -> float:
        """`most_cost`, or an error that says how to make it known."""
        if (most := self.most_cost(messages)) is not None:
            return most
        needs = ["price=(USD_IN, USD_OUT)"] * (not self.tiers)
        needs += ["max_tokens=N"] * self._is_unbounded()
        if needs:
            fix = f"Declare it as Model({self.name!r}, {', '.join(needs)})."
        else:
            fix = (
                f"It uses {', '.join(self.open_ended) or 'media'}, so give the eval a `max_charge`."
            )
        raise InputError(f"A budget needs the most that a call to {self.name} can cost. {fix}")

    def _is_unbounded(self) -> bool:
        """Replies that are free may be of any length."""
        return self.most_output is None and (not self.tiers or any(t.output for t in self.tiers))


def tariff_of(endpoint: Endpoint) -> Tariff:
    model, params = endpoint.model, endpoint.model.params or {}
    usual = DEFAULT_MAX_TOKENS if endpoint.protocol == "messages" else None
    given = {name: params[name] for name in _Billed.__struct_fields__ if name in params}
    billed = validated(given, _Billed, f"The params of {model.name}")
    limits = [model.max_tokens or usual, billed.max_tokens, billed.max_completion_tokens]
    longest = max(filter(None, limits), default=None)
    is_hosted = any(tool.get("type", "custom") not in _OWN_TOOLS for tool in billed.tools or ())
    return Tariff(
        model.name,
        rates_of(endpoint),
        longest and longest * (billed.n or 1),
        _size(params) if params else 0,
        sorted(_OPEN_ENDED & params.keys()) + ["the provider's own tools"] * is_hosted,
    )


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace"))


def _has_media(messages: list[Message]) -> bool:
    contents = (message["content"] for message in messages)
    return any(part.get("type") != "text" for c in contents if isinstance(c, list) for part in c)
