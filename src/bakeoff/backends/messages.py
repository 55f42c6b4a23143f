"""Anthropic's Messages protocol."""

from typing import Any

from bakeoff.backends.amounts import amount, part
from bakeoff.backends.providers import Endpoint
from bakeoff.records.model import Message, Reply

# The protocol requires a limit, and every current model accepts this one.
DEFAULT_MAX_TOKENS = 4096
_SYSTEM_ROLES = ("system", "developer")


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def body(endpoint: Endpoint, messages: list[Message]) -> dict[str, Any]:
    request: dict[str, Any] = {
        "model": endpoint.name,
        "max_tokens": endpoint.model.max_tokens or DEFAULT_MAX_TOKENS,
        "messages": [message for message in messages if message["role"] not in _SYSTEM_ROLES],
    }
    system = [message["content"] for message in messages if message["role"] in _SYSTEM_ROLES]
    if len(system) == 1:
        request["system"] = system[0]
    elif system:
        request["system"] = [
            block
            for each in system
            for block in ([{"type": "text", "text": each}] if isinstance(each, str) else each)
        ]
    return request


def usage(data: dict[str, Any]) -> Reply:
    used = part(data, "usage")
    fresh = amount(used.get("input_tokens"))
    read = amount(used.get("cache_read_input_tokens"))
    written = amount(used.get("cache_creation_input_tokens"))
    return Reply(
        input_tokens=None if fresh is None else fresh + (read or 0) + (written or 0),
        output_tokens=amount(used.get("output_tokens")),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def hour_long_cache_writes(data: dict[str, Any]) -> int:
    """The cache writes that are kept for an hour, which cost more than the usual ones."""
    created = part(part(data, "usage"), "cache_creation")
    return int(amount(created.get("ephemeral_1h_input_tokens")) or 0)


def error(data: dict[str, Any]) -> Any:
    """The error inside a 200, if there is one."""
    return data.get("error")


def answer(data: dict[str, Any], reply: Reply) -> None:
    def joined(kind: str) -> str:
        return "".join(block[kind] for block in data["content"] if block["type"] == kind)

    reply.output, reply.reasoning = joined("text"), joined("thinking") or None
    ending = data.get("stop_reason")
    reply.cut_off = ending in ("max_tokens", "model_context_window_exceeded", "pause_turn")
    if ending == "refusal":
        reply.failure = "refused"
