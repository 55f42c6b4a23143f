"""The default backend: one HTTP request to a model's API, and what its answer means."""

import json
from collections.abc import Mapping
from typing import Any

import aiohttp

from bakeoff.backends import chat, messages
from bakeoff.backends.excerpts import excerpt
from bakeoff.backends.faults import outage_from_status, status_within, variant_fault
from bakeoff.backends.http import MISSHAPEN, Poster, message_in, open_session
from bakeoff.backends.prices import cost_of, rates_of
from bakeoff.backends.providers import Endpoint
from bakeoff.records.errors import InputError, Outage
from bakeoff.records.model import Reply, Request
from bakeoff.records.secrets import redact

__all__ = ["ModelApi", "open_session"]

_PROTOCOLS = {"chat": chat, "messages": messages}


class ModelApi:
    """Calls one model. It returns a Reply, or raises an Outage; retrying is the runner's job."""

    def __init__(self, endpoint: Endpoint, session: aiohttp.ClientSession) -> None:
        self._endpoint, self._protocol = endpoint, _PROTOCOLS[endpoint.protocol]
        headers = self._protocol.headers(endpoint.key())
        self._poster = Poster(session, endpoint.url, endpoint.address, headers)
        self._rates = rates_of(endpoint)
        model = endpoint.model
        sampling = {} if model.temperature is None else {"temperature": model.temperature}
        self._settings = sampling | (model.params or {})
        try:
            json.dumps(self._settings, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"The settings of {model.name} must be JSON: {error}.") from None

    async def __call__(self, request: Request) -> Reply:
        body = self._protocol.body(self._endpoint, request.messages) | self._settings
        status, headers, text = await self._poster.post(body)
        if status != 200:
            return self._refused(status, headers, text, None)
        reply = None
        try:
            data = json.loads(text)
            if isinstance(data, list):  # Gemini wraps errors in a list
                [data] = data
            reply = self._spent(data)
            if problem := self._protocol.error(data):
                text = json.dumps({"error": problem})
                return self._refused(status_within(problem), headers, text, reply)
            self._protocol.answer(data, reply)
        except MISSHAPEN:
            message = f"{self._endpoint.address} sent an unreadable reply: {excerpt(text)}"
            raise Outage(message, patience=8, spent=reply or Reply(raw=redact(text))) from None
        if not (reply.output_tokens or _says_something(reply)):
            message = "the backend returns empty replies with no tokens"
            raise Outage(message, retry=False, patience=3, spent=reply)
        return reply

    def _spent(self, data: dict[str, Any]) -> Reply:
        reply: Reply = self._protocol.usage(data)
        reply.raw, reply.model = data, data.get("model") or None
        if reply.input_tokens == 0 and not reply.output_tokens:
            # No prompt is free: this server writes zeros where it does not count.
            reply.input_tokens = reply.output_tokens = None
        if reply.cost_usd is None and self._rates:
            reply.cost_usd = cost_of(reply, self._rates, messages.hour_long_cache_writes(data))
        return reply

    def _refused(
        self, status: int, headers: Mapping[str, str], text: str, spent: Reply | None
    ) -> Reply:
        said = message_in(text)
        if cause := variant_fault(status, text):
            reply = spent or Reply(cost_usd=0.0 if self._rates else None, raw=redact(text))
            reply.failure = f"{cause}: {said}"
            return reply
        outage = outage_from_status(status, headers, text, said)
        # A server error may come after the work was done, and billed. Being overloaded does not.
        is_late = status in (408, 500, 502, 504)
        outage.spent = spent or (Reply(raw=redact(text)) if is_late else None)
        raise outage


def _says_something(reply: Reply) -> bool:
    # A prompt that fills the context is cut off at once, which is the variant's doing.
    was_cut_off = reply.cut_off and reply.input_tokens
    return bool(reply.output.strip() or reply.reasoning or reply.failure or was_cut_off)
