"""An HTTP service, as a variant."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec

from bakeoff.records.errors import InputError
from bakeoff.records.secrets import protect, protect_url

USAGE = ("input_tokens", "output_tokens", "cost_usd")
_SECRET_HEADER = re.compile("authorization|key|token|secret|cookie", re.I)


class Service(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`body` is POSTed as JSON. `answer` is a path into the reply, such as `choices.0.text`;
    without one, the whole reply is the answer. The three amounts are paths too.

    The key in `api_key_env` is sent as a bearer token, or alone in the header `key_header`.
    """

    url: str
    body: Any
    answer: str | None = None
    headers: Mapping[str, str] = {}
    api_key_env: str | None = None
    key_header: str | None = None
    input_tokens: str | None = None
    output_tokens: str | None = None
    cost_usd: str | None = None

    def __post_init__(self) -> None:
        if not is_url(self.url):
            raise InputError("A service's `url` must look like http://HOST:PORT/PATH.")
        if self.key_header and not self.api_key_env:
            raise InputError("A service's `key_header` needs `api_key_env`, the key's variable.")
        for name in ("answer", "api_key_env", "key_header", *USAGE):
            if not isinstance(given := getattr(self, name), str | None):
                raise InputError(f"A service's `{name}` must be text, not {given!r:.60}.")
        protect_url(self.url)
        for name, value in self.headers.items():
            if not isinstance(value, str):
                raise InputError(f"A service's header {name!r} must be text.")
            if _SECRET_HEADER.search(name):
                protect(value.strip().rpartition(" ")[2])  # without its "Bearer"

    @property
    def address(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]


def is_url(url: str) -> bool:
    try:
        parts = urlsplit(str(url))
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
