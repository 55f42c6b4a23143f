"""Posting JSON to a model's API or a service, and reading what comes back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from bakeoff.backends.excerpts import excerpt
from bakeoff.records.errors import InputError, Outage
from bakeoff.records.model import Reply
from bakeoff.records.secrets import protect_url

LARGEST_REPLY = 32 * 2**20
# What reading JSON of the wrong shape can raise.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=1800, sock_connect=30, ceil_threshold=1),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


class Poster:
    """Posts to one URL, which errors call by its `address`. Names of `headers` are lower case."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, address: str, headers: Mapping[str, str]
    ) -> None:
        self._session, self._url, self._address = session, URL(url), address
        if self._url.user and "authorization" in headers:
            raise InputError(f"{address} has both a key and a user in its URL.")
        self._headers = {"content-type": "application/json", **headers}
        self._proxy = _proxy_for(url)

    async def post(self, body: Any) -> Response:
        """Raises an Outage unless a whole reply arrives."""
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
            raise Outage(f"cannot connect to {self._address}: {cause}", patience=8) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            message = f"no whole reply from {self._address}: {type(error).__name__}"
            raise Outage(message, spent=Reply()) from None
        return Response(response.status, response.headers, content.decode(errors="replace"))


def message_in(text: str) -> str:
    """The part of an unwelcome reply to show."""
    try:
        data: Any = json.loads(text)
        data = data[0] if isinstance(data, list) else data
        error = data.get("error") or data.get("detail") or data
        text = str(error["message"] if isinstance(error, dict) else error)
    except MISSHAPEN:
        pass
    return excerpt(text) or "(no message)"


async def _read(response: aiohttp.ClientResponse) -> bytearray:
    content = bytearray()
    while chunk := await response.content.readany():
        content += chunk
        if max(len(content), response.content_length or 0) > LARGEST_REPLY:
            message = f"the reply is larger than {LARGEST_REPLY // 2**20} MB"
            raise Outage(message, retry=False, patience=3, spent=Reply())
    return content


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
