"""Reading the JSON that the store's rows hold."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from bakeoff.records.errors import StoreError
from bakeoff.records.outcome import Call, Outcome

T = TypeVar("T")


def reader(kind: type[T]) -> Callable[[str], T]:
    """A database notices damage to its own structure, but not to the text in a row."""
    decode = msgspec.json.Decoder(kind).decode

    def read(text: str) -> T:
        try:
            return decode(text)
        except (msgspec.DecodeError, TypeError) as error:
            raise StoreError(f"A row of the store is damaged: {error}. Restore a backup.") from None

    return read


read_mapping = reader(dict[str, Any])
read_outcome, read_calls = reader(Outcome), reader(list[Call])
