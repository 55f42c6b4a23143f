"""Calling any HTTP service: a body filled from the case, and a path to the answer."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

import aiohttp

from bakeoff.backends.excerpts import excerpt
from bakeoff.backends.faults import outage_from_status
from bakeoff.backends.http import Poster, message_in
from bakeoff.records.encoding import plain, redacted
from bakeoff.records.errors import InputError
from bakeoff.records.model import Reply
from bakeoff.records.secrets import protect
from bakeoff.records.service import USAGE, Service
from bakeoff.records.templates import Template

# The service looked at this case and turned it down, which is its own doing.
_REJECTED = (400, 413, 422)


def body_template(service: Service) -> Template:
    return Template(service.body, f"The body for {service.address}", keep_types=True)


class ServiceApi:
    """Calls a service with a case's fields. It returns a Reply, or raises an Outage."""

    def __init__(
        self, service: Service, session: aiohttp.ClientSession, flags: dict[str, Any]
    ) -> None:
        self._service, self._template, self._flags = service, body_template(service), flags
        self._poster = Poster(session, service.url, service.address, _headers(service))

    async def __call__(self, fields: Mapping[str, Any]) -> Reply:
        service, body = self._service, plain(self._template.render(fields, self._flags))
        status, headers, text = await self._poster.post(body)
        if status in _REJECTED:
            return Reply(failure=f"HTTP {status}: {message_in(text)}", raw=redacted(text))
        if status >= 300:
            raise outage_from_status(status, headers, text, message_in(text))
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            data = None
        reply = Reply(text if service.answer is None else _at(data, service.answer))
        reply.raw = redacted(text if data is None else data)
        for name in USAGE:
            if path := getattr(service, name):
                setattr(reply, name, _at(data, path))
        if reply.output is None:
            reply.failure = f"the reply has nothing at {service.answer!r}: {excerpt(text)}"
        return reply


def _headers(service: Service) -> dict[str, str]:
    headers = {name.lower(): value for name, value in service.headers.items()}
    if service.api_key_env:
        if not (key := os.environ.get(service.api_key_env, "").strip()):
            raise InputError(f"{service.address} needs a key: set {service.api_key_env}.")
        protect(key)
        name = service.key_header
        headers[(name or "authorization").lower()] = key if name else f"Bearer {key}"
    for name, value in headers.items():
        if not (re.fullmatch(r"[\w.-]+", name, re.A) and value.isprintable()):
            raise InputError(
                f"The header {name!r} for {service.address} holds a character that cannot be sent."
            )
    return headers


def _at(data: Any, path: str) -> Any:
    try:
        for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
            data = data[int(step)] if isinstance(data, list) else data[step]
    except (LookupError, TypeError, ValueError):
        return None
    return data
