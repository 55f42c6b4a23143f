"""Finding the outage behind an exception from a user's function, whatever client it uses."""

import errno
import re
import traceback
from collections.abc import Mapping
from typing import Any

from bakeoff.backends.faults import outage_from_status
from bakeoff.records.errors import Outage

# The connection errors of aiohttp, httpx, requests, urllib3, botocore and the providers' SDKs,
# by name so that none of them has to be imported.
_CONNECTION_ERRORS = re.compile(
    r"Connect(ion)?(Error|Timeout)|APITimeoutError|(Read|Write|Pool)Timeout|NetworkError"
    r"|RemoteProtocolError|ClientPayloadError|ChunkedEncodingError|IncompleteRead$|^gaierror$"
)
_UNREACHABLE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
_NETWORK_MODULES = ("socket", "ssl", "aiohttp")
_LONGEST_CHAIN = 20


def summary(error: BaseException) -> str:
    """The error's class and message, even if it cannot print itself."""
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:
        return type(error).__name__


def outage_in(error: BaseException | None, depth: int = 0) -> Outage | None:
    """Follows `raise ... from` alone: an error raised while handling another may be a plain bug."""
    if error is None or isinstance(error, Outage):
        return error
    if depth > _LONGEST_CHAIN:
        return None
    if isinstance(error, BaseExceptionGroup):
        outages = [outage_in(each, depth + 1) for each in error.exceptions]
        return outages[0] if all(outages) else None
    response = _field(error, "response")
    if status := _status_of(error, response, _field(response, "ResponseMetadata")):
        is_outage = status in (401, 402, 408, 429) or status >= 500
        return _http_outage(status, error, response) if is_outage else None
    if _is_connection_error(error):
        return Outage(summary(error))
    return outage_in(error.__cause__, depth + 1)


def _http_outage(status: int, error: BaseException, response: Any) -> Outage:
    items = _field(_field(error, "headers") or _field(response, "headers"), "items")
    headers = {str(name).lower(): str(value) for name, value in items()} if items else {}
    # Only the body tells a spent quota from a rate limit, and some clients leave it unquoted.
    body, said = _field(error, "body") or _field(response, "text"), summary(error)
    return outage_from_status(status, headers, f"{said} {body}", said)


def _status_of(*holders: Any) -> int | None:
    for holder in holders:
        for name in ("status_code", "status", "code", "HTTPStatusCode"):
            value = _field(holder, name)
            if isinstance(value, int) and 400 <= value < 600:
                return value
    return None


def _is_connection_error(error: BaseException) -> bool:
    if any(_CONNECTION_ERRORS.search(kind.__name__) for kind in type(error).__mro__):
        return True
    if isinstance(error, TimeoutError):
        # The class is the same for a silent server and for the function's own deadline.
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        module = frames[-1].f_globals.get("__name__", "") if frames else ""
        return module.partition(".")[0] in _NETWORK_MODULES
    if not isinstance(error, OSError):
        return False
    reason = _field(error, "reason")  # urllib wraps the socket's error, and a local file's too
    is_wrapped = isinstance(reason, OSError) and reason.filename is None
    return is_wrapped or error.errno in _UNREACHABLE


def _field(holder: Any, name: str) -> Any:
    """An attribute or a key. Clients' properties raise when there is nothing to give."""
    try:
        if isinstance(holder, Mapping) and name in holder:
            return holder[name]
        return getattr(holder, name, None)
    except Exception:
        return None
