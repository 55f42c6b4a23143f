"""Reading usage that a server reports. An odd figure is unknown, and never costs the answer."""

from typing import Any


def amount(value: Any) -> Any:
    """The value if it can be a count or a cost, else None."""
    return value if type(value) in (int, float) and 0 <= value < 2**53 else None


def part(data: dict[str, Any], name: str) -> dict[str, Any]:
    """The object under that name, which is optional."""
    value = data.get(name)
    return value if isinstance(value, dict) else {}
