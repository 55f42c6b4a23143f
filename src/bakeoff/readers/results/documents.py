"""Tools' JSON as typed records, with errors that name the file and the place in it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec

from bakeoff.readers.files import read_bytes, read_text
from bakeoff.readers.json_file import parse_json, read_jsonl
from bakeoff.records.errors import InputError

T = TypeVar("T")

# Tokens, dollars and times. The ceiling keeps their sums exact and finite.
Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1e15)]

_ADVICE = "The file is damaged, or is still being written."


def typed(value: Any, kind: type[T], where: object) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise _misshapen(where, error) from None


def whole(data: bytes | msgspec.Raw | None, path: Path) -> Any:
    """All of some JSON from a file; with no data, all of the file."""
    try:
        text = read_text(path) if data is None else bytes(data).decode()
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. {_ADVICE}") from None
    return parse_json(text, path, 1, _ADVICE)


def skimmed(data: bytes | msgspec.Raw | None, kind: type[T], path: Path) -> T:
    """Only the fields that `kind` declares. The rest are never built, which is much quicker."""
    try:
        return msgspec.json.decode(read_bytes(path) if data is None else data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        # Another encoding, or Python's NaN, which this turns into null; or else damage to locate.
        plain = msgspec.json.encode(whole(data, path))
    try:
        return msgspec.json.decode(plain, type=kind)
    except msgspec.ValidationError as error:
        raise _misshapen(path, error) from None


def members(data: bytes | None, path: Path) -> dict[str, msgspec.Raw]:
    return skimmed(data, dict[str, msgspec.Raw], path)


def lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((f"{path}, {place}", dict(row)) for place, row in read_jsonl(path))


def _misshapen(where: object, error: Exception) -> InputError:
    problem = " ".join(str(error).replace("`", "").replace(" - at $", " at $").split())
    return InputError(f"{where}: is not as its tool writes it ({problem}).")
