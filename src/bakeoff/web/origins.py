"""Keeping other sites' pages out, since a browser lets them send requests to any address."""

import re
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address

_POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
SAFETY_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]
_HOST = re.compile(rb"(?:\[([0-9a-f:]+)\]|([a-z0-9.]+))(?::\d+)?")


@lru_cache(maxsize=16)
def names_loopback(host: bytes) -> bool:
    """Whether a Host header is one that nobody else's DNS can point at this machine."""
    match = _HOST.fullmatch(host.lower())
    name = (match[1] or match[2]).decode() if match else ""
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def is_foreign(method: str, headers: Mapping[bytes, bytes]) -> bool:
    """Whether a page of another origin sent this. Following a link to here is allowed."""
    origin = headers.get(b"origin")
    if origin is not None and origin.partition(b"://")[2] != headers.get(b"host", b"?").lower():
        return True
    if headers.get(b"sec-fetch-site", b"none") in (b"none", b"same-origin"):
        return False
    return not (method == "GET" and headers.get(b"sec-fetch-dest") == b"document")
