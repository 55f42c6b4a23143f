"""OpenAI's Chat Completions protocol, and the dialects of the servers that speak it."""

from typing import Any

from bakeoff.backends.providers import Endpoint
from bakeoff.records.model import Message, Reply


def headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(endpoint: Endpoint, messages: list[Message]) -> dict[str, Any]:
    request: dict[str, Any] = {"model": endpoint.name, "messages": messages}
    if endpoint.model.max_tokens is not None:
        request[endpoint.limit_field] = endpoint.model.max_tokens
    return request


def usage(data: dict[str, Any]) -> Reply:
    used = data.get("usage") or {}
    prompt, completion = used.get("prompt_tokens"), used.get("completion_tokens")
    if prompt is not None and (total := used.get("total_tokens")):
        # Gemini counts thinking in the total alone.
        completion = max(completion or 0, total - prompt)
    details = used.get("prompt_tokens_details") or {}
    cost = used.get("cost")
    if cost is not None and used.get("is_byok") is not False:
        # On OpenRouter with one's own provider key, `cost` is only OpenRouter's fee.
        upstream = (used.get("cost_details") or {}).get("upstream_inference_cost")
        cost += upstream or 0
    return Reply(
        input_tokens=prompt,
        output_tokens=completion,
        cost_usd=cost if isinstance(cost, int | float) else None,
        cache_read_tokens=details.get("cached_tokens"),
        cache_write_tokens=details.get("cache_write_tokens", used.get("cache_write_tokens")),
    )


def error(data: dict[str, Any]) -> Any:
    """The error inside a 200, if there is one."""
    choice = (data.get("choices") or [{}])[0]
    stopped = choice.get("finish_reason") == "error" and "the model stopped with an error"
    return data.get("error") or choice.get("error") or stopped


def answer(data: dict[str, Any], reply: Reply) -> None:
    choice = data["choices"][0]
    message, ending = choice["message"], choice.get("finish_reason")
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    reply.output, thought = _without_thinking(content)
    reply.reasoning = message.get("reasoning") or message.get("reasoning_content") or thought
    reply.cut_off = ending == "length"
    if refusal := message.get("refusal"):
        reply.failure = f"refused: {refusal}"
    elif ending == "content_filter":
        reply.failure = "refused: stopped by a content filter"


def _without_thinking(content: str) -> tuple[str, str | None]:
    """Split off the reasoning that local servers leave in the text, closed or cut off.

    Some chat templates put the opening tag in the prompt, so only the closing one arrives.
    """
    if "think>" not in content:
        return content, None
    thought, closed, rest = content.partition("</think>")
    if thought.lstrip().startswith("<think>") or (closed and "<think>" not in thought):
        return rest.lstrip(), thought.strip().removeprefix("<think>").strip()
    return content, None
