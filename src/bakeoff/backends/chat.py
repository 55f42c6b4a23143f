"""OpenAI's Chat Completions protocol, and the dialects of the servers that speak it."""

from typing import Any

from bakeoff.backends.amounts import amount, part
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
    used = part(data, "usage")
    prompt, completion = amount(used.get("prompt_tokens")), amount(used.get("completion_tokens"))
    if prompt is not None and (total := amount(used.get("total_tokens"))):
        # Gemini counts thinking in the total alone.
        completion = max(completion or 0, total - prompt)
    details = part(used, "prompt_tokens_details")
    cost = amount(used.get("cost"))
    if cost is not None and used.get("is_byok") is not False:
        # On OpenRouter with one's own provider key, `cost` is only OpenRouter's fee.
        cost += amount(part(used, "cost_details").get("upstream_inference_cost")) or 0
    read = amount(details.get("cached_tokens"))
    written = amount(details.get("cache_write_tokens", used.get("cache_write_tokens")))
    if prompt is not None and (cached := (read or 0) + (written or 0)) > prompt:
        prompt += cached  # they cannot be part of it, so this server counts them on top
    return Reply(
        input_tokens=prompt,
        output_tokens=completion,
        cost_usd=cost,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def error(data: dict[str, Any]) -> Any:
    """The error inside a 200, if there is one."""
    choice = (data.get("choices") or [{}])[0]
    stopped = choice.get("finish_reason") == "error" and "the model stopped with an error"
    return data.get("error") or choice.get("error") or stopped


def answer(data: dict[str, Any], reply: Reply) -> None:
    choice = (data["choices"] or [{}])[0]
    # A reply that was filtered or cut off may have no message at all.
    message, ending = choice.get("message") or {}, choice.get("finish_reason") or ""
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(block["text"] for block in content if block.get("type") == "text")
    reasoning = message.get("reasoning") or message.get("reasoning_content")
    reply.output, thought = _without_thinking(content, bool(reasoning))
    reply.reasoning = reasoning or thought
    reply.cut_off = ending == "length"
    if refusal := message.get("refusal"):
        reply.failure = f"refused: {refusal}"
    elif ending.startswith("content_filter"):  # Gemini adds its reason
        reply.failure = "refused: stopped by a content filter"


def _without_thinking(content: str, is_separated: bool) -> tuple[str, str | None]:
    """Split off the reasoning that local servers leave in the text, closed or cut off.

    Some chat templates put the opening tag in the prompt, so only the closing one arrives.
    """
    if "think>" not in content:
        return content, None
    thought, closed, rest = content.partition("</think>")
    opened_in_prompt = closed and not is_separated and "<think>" not in thought
    if opened_in_prompt or thought.lstrip().startswith("<think>"):
        return rest.lstrip(), thought.strip().removeprefix("<think>").strip()
    return content, None
