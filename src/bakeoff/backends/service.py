"""Calling any HTTP service: a body filled from the case, and a path to the answer."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

import aiohttp

from bakeoff.backends.api import _excerpt, _message_in, _proxy_for, _read
from bakeoff.backends.faults import outage_from_status
from bakeoff.records.encoding import plain, redacted
from bakeoff.records.errors import InputError
from bakeoff.records.model import Reply
from bakeoff.records.secrets import protect
from bakeoff.records.service import Service
from bakeoff.records.templates import Template

# The service looked at this case and turned it down, which is its own doing.
_REJECTED = (400, 413, 422)
_USAGE = ("input_tokens", "output_tokens", "cost_usd")


def body_template(service: Service) -> Template:
    return Template(service.body, f"The body for {service.address}", keep_types=True)


class ServiceApi:
    """Calls a service with a case's fields. The runner knows its connection errors as outages."""

    def __init__(
        self, service: Service, session: aiohttp.ClientSession, flags: dict[str, Any]
    ) -> None:
        self._service, self._session, self._flags = service, session, flags
        self._template, self._proxy = body_template(service), _proxy_for(service.url)
        self._headers = {"content-type": "application/json", **service.headers}
        if service.api_key_env:
            if not (key := os.environ.get(service.api_key_env, "").strip()):
                raise InputError(f"{service.address} needs a key: set {service.api_key_env}.")
            protect(key)
            header = service.key_header
            self._headers[header or "authorization"] = key if header else f"Bearer {key}"

    async def __call__(self, fields: Mapping[str, Any]) -> Reply:
        service = self._service
        async with self._session.post(
            service.url,
            data=json.dumps(plain(self._template.render(fields, self._flags))).encode(),
            headers=self._headers,
            proxy=self._proxy,
            allow_redirects=False,
        ) as response:
            text = (await _read(response)).decode(errors="replace")
        if response.status >= 300:
            said = _excerpt(_message_in(text))
            if response.status in _REJECTED:
                return Reply(failure=f"HTTP {response.status}: {said}", raw=redacted(text))
            raise outage_from_status(response.status, response.headers, text, said)
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            data = None
        reply = Reply(text if service.answer is None else _at(data, service.answer))
        reply.raw = redacted(text if data is None else data)
        for name in _USAGE:
            if path := getattr(service, name):
                setattr(reply, name, _at(data, path))
        if reply.output is None:
            reply.failure = f"the reply has nothing at {service.answer!r}: {_excerpt(text)}"
        return reply


def _at(data: Any, path: str) -> Any:
    try:
        for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
            data = data[int(step)] if isinstance(data, list) else data[step]
    except (LookupError, TypeError, ValueError):
        return None
    return data
