"""Keeping keys out of everything that is stored, logged or printed."""

import os
import re

# Shorter values are placeholders ("ollama", "EMPTY"), and hiding them would mangle real text.
_SHORTEST = 8
_KEY_VARIABLE = re.compile(r"(API_?KEY|_TOKEN|_SECRET|SECRET_(ACCESS_)?KEY|PASSWORD)$", re.I)
_secrets: list[str] = []


def protect(secret: str | None) -> None:
    """Redact this value from now on."""
    if secret and len(secret := secret.strip()) >= _SHORTEST and secret not in _secrets:
        # Longest first, so that a key that contains another is hidden whole.
        _secrets[:] = sorted([*_secrets, secret], key=len, reverse=True)


def protect_environment() -> None:
    """Redact every key in the environment, since users' own functions may read any of them."""
    for name, value in os.environ.items():
        if _KEY_VARIABLE.search(name):
            protect(value)


def redact(text: str) -> str:
    for secret in _secrets:
        if secret in text:
            text = text.replace(secret, "[redacted]")
    return text


def holds_secret(text: str) -> bool:
    return any(map(text.__contains__, _secrets))
