"""Reading an error: was it the variant's doing, will waiting help, and whom does it stop?"""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from bakeoff.records.errors import Outage

LONGEST_WAIT_S = 120

_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
    r"|quotaId\W+\w*PerDay|credit balance is too low|reached your specified .{0,20}usage limits"
    r"|spend limit",
    re.I,
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|valid API key|invalid.api.key", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|not a valid model|(unknown|invalid) model"
    r"|model.{0,80}(not found|does not exist)",
    re.I,
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|request_too_large"
    r"|maximum context length|exceeds? the (available |maximum )?context|input token count",
    re.I,
)
_MODERATED = re.compile(r"content_filter|content_policy|moderation|flagged", re.I)
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
# The connection errors of aiohttp, httpx, requests, urllib3, botocore and the providers' SDKs,
# by name so that none of them has to be imported.
_CONNECTION_ERRORS = re.compile(
    r"Connect(ion)?(Error|Timeout)|APITimeoutError|(Read|Write|Pool)Timeout|NetworkError"
    r"|RemoteProtocolError|ClientPayloadError|ChunkedEncodingError|IncompleteRead$|^gaierror$"
)


def variant_fault(status: int, text: str) -> str | None:
    """Why the model would not take this case, where that is the model's own limit."""
    if status in (400, 413, 422, 500) and _TOO_LONG.search(text):
        return "the prompt is too long for the model"
    if status in (400, 403) and _MODERATED.search(text):
        return "refused"
    return None


def outage_from_status(status: int, headers: Mapping[str, str], text: str, said: str) -> Outage:
    """`text` is the whole error, to classify; `said` is the part of it to show."""
    wait = _retry_after(headers, text)

    def final(cause: str, patience: int = 1, whole_provider: bool = False) -> Outage:
        message = f"{cause} (HTTP {status}): {said}"
        return Outage(message, retry=False, patience=patience, whole_provider=whole_provider)

    if (status == 402 and wait is None) or (status in (400, 403, 429) and _QUOTA.search(text)):
        return final("the quota is spent", whole_provider=True)
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(text)):
        return final("the key was refused", whole_provider=True)
    if status == 404 or (status == 400 and _NO_MODEL.search(text)):
        return final("unknown model or address")
    if wait is not None and wait > LONGEST_WAIT_S:
        return final(f"the server asks for a wait of {wait:,.0f} s")
    advice = headers.get("x-should-retry")
    if status in (402, 429):
        message = f"rate limited (HTTP {status}): {said}"
        return Outage(
            message, retry=advice != "false", retry_after=wait, rate_limited=True, patience=8
        )
    if status in (408, 409) or status >= 500 or advice == "true":
        return Outage(f"HTTP {status}: {said}", retry=advice != "false", retry_after=wait)
    return final("the request was rejected", patience=5)


def outage_in(error: BaseException) -> Outage | None:
    """The outage behind an exception from a user's function, if there is one."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        if isinstance(cause, Outage):
            return cause
        said = f"{type(cause).__name__}: {cause}"
        response = getattr(cause, "response", None)
        if status := _status_of(cause) or _status_of(response):
            if status not in (401, 402, 408, 429) and status < 500:
                return None
            headers = getattr(cause, "headers", None) or getattr(response, "headers", None) or {}
            lowered = {str(name).lower(): value for name, value in headers.items()}
            return outage_from_status(status, lowered, said, said)
        if any(_CONNECTION_ERRORS.search(kind.__name__) for kind in type(cause).__mro__):
            return Outage(said)
        seen.append(cause)
        reason = getattr(cause, "reason", None)  # urllib wraps the socket's error
        if isinstance(reason, OSError):
            return Outage(said)
        cause = cause.__cause__
    return None


def _status_of(holder: Any) -> int | None:
    for name in ("status_code", "status", "code"):
        value = getattr(holder, name, None)
        if isinstance(value, int) and 400 <= value < 600:
            return value
    return None


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    in_body = _RETRY_DELAY.search(text)
    date = headers.get("retry-after", "")
    for value, unit in (
        (headers.get("retry-after-ms"), 0.001),
        (date, 1),
        (in_body and in_body[1], 1),
    ):
        if re.fullmatch(r"\d+(\.\d+)?", str(value).strip()):
            return float(str(value)) * unit
    try:
        return max(parsedate_to_datetime(date).timestamp() - time.time(), 0)
    except ValueError:
        return None
