"""The part of a server's or a program's words that fits in an error message."""

from bakeoff.records.secrets import redact

_LONGEST = 300


def excerpt(text: str, from_end: bool = False) -> str:
    # Redacted before it is cut, or half a key could survive.
    text = redact(text).strip()
    return " ".join((text[-_LONGEST:] if from_end else text[:_LONGEST]).split())
