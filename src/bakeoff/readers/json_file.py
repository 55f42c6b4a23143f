"""JSON and JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.readers.files import MAX_BYTES, MAX_DEPTH, read_text, too_deep
from bakeoff.readers.items import items_of, not_an_object
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

_decode = msgspec.json.Decoder().decode
_NESTED = frozenset({dict, list})


def read_json_rows(path: Path) -> Iterator[tuple[str, Fields]]:
    advice = "Correct it, or name the file .jsonl if it has one object on each line."
    return items_of(parse_json(read_text(path), path, 1, advice), path)


def read_jsonl(path: Path, limit: int = MAX_BYTES) -> Iterator[tuple[str, Fields]]:
    advice = "Write one whole object on each line, or name the file .json if it is one list."
    # Not splitlines(): it also splits at U+2028 and U+0085, which JSON strings may hold.
    text = read_text(path, limit)
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        if not line or line.isspace():
            continue
        row = parse_json(line, path, number, advice)
        if type(row) is not dict:
            raise not_an_object(row, f"{path}, line {number}")
        yield f"line {number}", Fields(row)


def parse_json(text: str, path: Path, line: int, advice: str) -> Any:
    """The value of JSON text that starts on the given line of a file."""
    try:
        try:
            value = _decode(text)
        except msgspec.DecodeError:
            # The standard parser reads the NaN that Python programs write, and locates errors.
            value = json.loads(text)
            msgspec.json.encode(value)  # Half a surrogate pair could be neither sent nor stored.
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20]
        raise InputError(
            f"{path}, line {line + error.lineno - 1}: invalid JSON at column {error.colno} "
            f"({error.msg}; found {repr(found) if found else 'the end'}). {advice}"
        ) from None
    except ValueError as error:
        raise InputError(f"{path}, line {line}: unusable JSON ({error}). {advice}") from None
    except RecursionError:
        raise too_deep(f"{path}, line {line}") from None
    # Counting brackets is far quicker than walking the value.
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value):
        raise too_deep(f"{path}, line {line}")
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value] if type(value) in _NESTED else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _NESTED
        ]
        if not level:
            return False
    return True
