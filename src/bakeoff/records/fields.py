"""Reaching a named field of a row, however its header was capitalised."""

from collections.abc import Mapping
from typing import Any


def fold(name: str) -> str:
    """A name without what spreadsheets vary: letter case, spaces, hyphens and underscores."""
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


class Fields(dict[str, Any]):
    """A row of a file. `row["best_answer"]` also finds a column headed `Best Answer`."""

    def __missing__(self, name: str) -> Any:
        wanted = fold(str(name))
        matches = [value for key, value in self.items() if fold(key) == wanted]
        if len(matches) != 1:
            raise KeyError(name)
        return matches[0]

    def __contains__(self, name: Any) -> bool:
        try:
            self[name]
        except KeyError:
            return False
        return True

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


def field_of(case: Any, name: str) -> Any:
    """A field of a mapping, dataclass or model. Raises KeyError if there is none."""
    if isinstance(case, dict | Mapping):
        return case[name]
    try:
        return getattr(case, name)
    except AttributeError:
        raise KeyError(name) from None
