"""Moments as users write them, as seconds since 1970."""

import re
from datetime import UTC, date, datetime, timedelta

from bakeoff.records.errors import InputError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_YEAR_3000 = 32_503_680_000


def moment(name: str, value: object) -> float:
    """A datetime, an ISO date or time, or a timestamp. Without a zone, it is local time."""
    given = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers
    try:
        if isinstance(given, str) and re.fullmatch(r"\d{9,}(\.\d+)?", given):  # 8 digits: a date
            given = float(given)
        elif isinstance(given, str | date):
            given = datetime.fromisoformat(str(given))
        seconds = given.timestamp() if isinstance(given, datetime) else given
    except (ValueError, OverflowError):
        seconds = None
    if (
        isinstance(seconds, bool)
        or not isinstance(seconds, int | float)
        or not 0 <= seconds < _YEAR_3000
    ):
        raise InputError(
            f"{name} must be a time like 2027-01-31T12:00Z, or seconds since 1970, not {value!r}."
        )
    return float(seconds)


def length(value: object) -> float | None:
    """The seconds in a timedelta or in text such as `90m`, `24h` or `7d`."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", str(value).strip().lower())
    return float(match[1]) * _UNITS[match[2]] if match else None


def start_of(since: object, now: float) -> float:
    """A moment, or a length of time before now."""
    ago = length(since)
    return moment("since, unless it is like 24h or 7d,", since) if ago is None else now - ago


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
