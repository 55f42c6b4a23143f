"""The default backend: one HTTP request to a model's API, and what its answer means."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from bakeoff.backends import chat, messages
from bakeoff.backends.faults import outage_from_status, status_within, variant_fault
from bakeoff.backends.prices import cost_of, rates_of
from bakeoff.backends.providers import Endpoint
from bakeoff.records.errors import InputError, Outage
from bakeoff.records.model import Reply, Request
from bakeoff.records.secrets import protect_url, redact

LARGEST_REPLY = 32 * 2**20
_PROTOCOLS = {"chat": chat, "messages": messages}
# What reading JSON of the wrong shape can raise.
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=1800, sock_connect=30, ceil_threshold=1),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


class ModelApi:
    """Calls one model. It returns a Reply, or raises an Outage; retrying is the runner's job."""

    def __init__(self, endpoint: Endpoint, session: aiohttp.ClientSession) -> None:
        self._endpoint, self._session = endpoint, session
        self._protocol = _PROTOCOLS[endpoint.protocol]
        self._url = URL(endpoint.url)
        self._headers = self._protocol.headers(endpoint.key())
        if self._url.user and "authorization" in self._headers:
            raise InputError(f"{endpoint.model.name} has both a key and a user in its URL.")
        self._headers["content-type"] = "application/json"
        self._proxy = _proxy_for(endpoint.url)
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
        try:
            async with self._session.post(
                self._url,
                data=json.dumps(body).encode(),
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,  # a redirect would carry the key to another address
            ) as response:
                content = await _read(response)
        except aiohttp.ClientConnectorError as error:
            cause = getattr(error, "certificate_error", None) or error.strerror or error.os_error
            message = f"cannot connect to {self._endpoint.address}: {cause}"
            raise Outage(message, patience=8) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            message = f"no whole reply from {self._endpoint.address}: {type(error).__name__}"
            raise Outage(message, spent=Reply()) from None
        text = content.decode(errors="replace")
        if response.status != 200:
            return self._refused(response.status, response.headers, text, None)
        reply = None
        try:
            data = json.loads(text)
            if isinstance(data, list):  # Gemini wraps errors in a list
                [data] = data
            reply = self._spent(data)
            if problem := self._protocol.error(data):
                text = json.dumps({"error": problem})
                return self._refused(status_within(problem), response.headers, text, reply)
            self._protocol.answer(data, reply)
        except _MISSHAPEN:
            message = f"{self._endpoint.address} sent an unreadable reply: {_excerpt(text)}"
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
        said = _excerpt(_message_in(text))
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


async def _read(response: aiohttp.ClientResponse) -> bytearray:
    content = bytearray()
    while chunk := await response.content.readany():
        content += chunk
        if max(len(content), response.content_length or 0) > LARGEST_REPLY:
            message = f"the reply is larger than {LARGEST_REPLY // 2**20} MB"
            raise Outage(message, retry=False, patience=3, spent=Reply())
    return content


def _message_in(text: str) -> str:
    try:
        data: Any = json.loads(text)
        data = data[0] if isinstance(data, list) else data
        error = data.get("error") or data.get("detail") or data
        return str(error["message"] if isinstance(error, dict) else error)
    except _MISSHAPEN:
        return text


def _excerpt(text: str) -> str:
    # Redacted before it is cut, or half a key could survive.
    return " ".join(redact(text)[:300].split()) or "(no message)"


def _proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's own `trust_env` reads the environment and disk on every request."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if host in ("localhost", "::1") or host.startswith("127.") or proxy_bypass(host):
        return None
    if proxy := getproxies().get(parts.scheme):
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        protect_url(proxy)
    return proxy
