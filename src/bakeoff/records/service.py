"""An HTTP service, as a variant."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec

from bakeoff.records.errors import InputError
from bakeoff.records.secrets import protect_url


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
        if not re.match(r"https?://[^/\s]", str(self.url)):
            raise InputError("A service's `url` must look like http://HOST:PORT/PATH.")
        protect_url(self.url)

    @property
    def address(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]
