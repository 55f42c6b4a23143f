"""Reading an error: was it the variant's doing, will waiting help, and whom does it stop?"""

import re
import time
from collections.abc import Mapping
from datetime import UTC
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
    r"|maximum context length|exceeds? (the )?(available |maximum )?context|input token count",
    re.I,
)
# A flagged account, or a model with "moderation" in its name, is no refusal of the prompt.
_MODERATED = re.compile(
    r"content.(filter|policy|management)|requires moderation|moderation_blocked|flagged_input"
    r"|(input|prompt|content|request) (was|is|has been) flagged|flagged by.{0,20}moderation",
    re.I,
)
# A 429 for one request that is larger than a whole minute's allowance.
_NEVER_FITS = re.compile(r"request too large", re.I)
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
_STATUS_BY_WORDS = (
    (_QUOTA, 429),
    (re.compile(r"rate.limit", re.I), 429),
    (re.compile(r"authentication_error|invalid_api_key"), 401),
    (re.compile(r"model_not_found|not_found_error"), 404),
    (_TOO_LONG, 400),
    (_MODERATED, 400),
    (re.compile(r"invalid_request_error"), 400),
)


def status_within(error: Any) -> int:
    """The status that an error inside a 200 stands for."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    text = str(error)
    return next((status for words, status in _STATUS_BY_WORDS if words.search(text)), 502)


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
        # Gemini's daily quotas are mostly for one model.
        return final("the quota is spent", whole_provider="PerModel" not in text)
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(text)):
        return final("the key was refused", whole_provider=True)
    if status == 404 or (status in (400, 403, 422) and _NO_MODEL.search(text)):
        return final("unknown model or address")
    if status == 500 and _NO_MODEL.search(text):  # a local server that cannot load the name
        return final("unknown model", patience=3)
    if 300 <= status < 400:
        return final("redirects are not followed, so give the final address as the base URL", 3)
    if status == 429 and _NEVER_FITS.search(text):
        return final("the request is larger than the rate limit", patience=5)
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
        until = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    # An HTTP date is in UTC even in the spelling that does not say so.
    return max(until.replace(tzinfo=until.tzinfo or UTC).timestamp() - time.time(), 0)
