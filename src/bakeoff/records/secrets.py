"""Keeping keys out of everything that is stored, logged or printed."""

import json
import os
import re
from base64 import b64encode
from urllib.parse import parse_qsl, quote, unquote, urlsplit

# Shorter values are placeholders ("ollama", "EMPTY"), and hiding them would mangle real text.
_SHORTEST = 8
_API_KEY = re.compile(r"API_?KEY$", re.I)
_OTHER_SECRET = re.compile(r"(_KEY|_TOKEN|_SECRET|PASSWORD)$", re.I)
# Such as POSTGRES_PASSWORD=postgres or SORT_KEY=created_at, which cases and outputs may well hold.
_PLAIN_WORD = re.compile(r"[a-z_]{,12}")
_secrets: list[str] = []


def protect(secret: str | None) -> None:
    """Redact this value from now on, also as JSON and URLs spell it."""
    if secret and len(secret := secret.strip()) >= _SHORTEST and secret not in _secrets:
        in_json = json.dumps(secret, ensure_ascii=False)[1:-1]
        in_url = quote(secret, safe="", errors="replace")
        spellings = {secret, in_json, in_json.replace("/", r"\/"), in_url}
        # Longest first, so that a key that contains another is hidden whole.
        _secrets[:] = sorted({*_secrets, *spellings}, key=len, reverse=True)


def protect_url(url: str) -> None:
    """Redact the credentials that a URL carries."""
    parts = urlsplit(url)
    if parts.username is not None:
        secret = parts.password or parts.username
        login = unquote(f"{parts.username}:{parts.password or ''}")
        protect(secret)
        protect(unquote(secret))
        protect(b64encode(login.encode()).decode())  # as the request's header has it
    for field, value in parse_qsl(parts.query.replace("+", "%2B")):
        if re.search("key|token|secret|sig", field, re.I):
            protect(value)


def protect_environment() -> None:
    """Redact every key in the environment, since users' own functions may read any of them."""
    for name, value in os.environ.items():
        if _API_KEY.search(name) or (
            _OTHER_SECRET.search(name) and not _PLAIN_WORD.fullmatch(value)
        ):
            protect(value)


def redact(text: str) -> str:
    for secret in _secrets:
        if secret in text:
            text = text.replace(secret, "[redacted]")
    return text


def holds_secret(text: str) -> bool:
    return any(map(text.__contains__, _secrets))
