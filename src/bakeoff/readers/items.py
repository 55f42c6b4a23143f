"""Finding the rows in a parsed JSON or YAML document."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields


def items_of(document: Any, path: Path) -> Iterator[tuple[str, Fields]]:
    """The rows of a list of objects, or of an object that holds one such list."""
    if isinstance(document, dict):
        document = _only_list(document, path)
    if not isinstance(document, list):
        raise InputError(f"{path}: holds no rows. Write a list of objects, one for each row.")
    for number, item in enumerate(document, 1):
        place = f"item {number}"
        if not isinstance(item, dict):
            raise not_an_object(item, f"{path}, {place}")
        yield place, Fields(item)


def not_an_object(value: Any, where: str) -> InputError:
    return InputError(
        f"{where}: expected an object, found {value!r:.60}. "
        'Write each row with named fields, such as {"question": "..."}.'
    )


def _only_list(document: dict[str, Any], path: Path) -> list[Any] | None:
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    names = [key for key, value in lists.items() if any(isinstance(each, dict) for each in value)]
    if len(names) > 1:
        raise InputError(
            f"{path}: holds several lists of objects ({', '.join(names[:10])}). "
            "Save the one to read in a file of its own."
        )
    if names:
        return lists[names[0]]
    return [] if list(lists.values()) == [[]] else None
