"""Sorting things into piles."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def split(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items of each key. Keys and items keep the order in which they came."""
    parts: dict[K, list[T]] = {}
    for item in items:
        parts.setdefault(key(item), []).append(item)
    return parts
