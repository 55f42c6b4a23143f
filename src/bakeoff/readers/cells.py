"""A column's cells as names or as numbers. Each different value is read once."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bakeoff.readers.columns import Codes, Column, Table
from bakeoff.readers.values import is_empty, number, numbers
from bakeoff.records.encoding import as_text
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import LARGEST

_FEW = 200
# A point that cannot be a thousands separator.
_SURE_POINT = re.compile(r"\.(\d\d?(,|$)|\d{4})|(^|,)-?0\.")
_json_numbers = msgspec.json.Decoder(list[float | None]).decode


class Labels(NamedTuple):
    """Row i is called `names[codes[i]]`. No name is there twice."""

    names: list[str]
    codes: Codes


def label(cell: Any) -> str:
    """A frame or a workbook may hold the id 7 as 7.0."""
    if isinstance(cell, float) and not cell % 1 > 0:
        return str(int(cell)) if abs(cell) < LARGEST else ""
    return as_text(cell).strip()


def labels_of(column: Column) -> Labels:
    is_text = set(map(type, column.values)) == {str}
    texts = list(map(str.strip if is_text else label, column.values))
    if not all(map(str.isascii, texts)):  # an accent can be a letter's own or a separate mark
        texts = [unicodedata.normalize("NFC", text) for text in texts]
    if len(set(texts)) == len(texts):
        return Labels(texts, column.codes)
    places: dict[str, int] = {}
    moves = [places.setdefault(text, len(places)) for text in texts]
    return Labels(list(places), np.array(moves)[column.codes])


def names_in(table: Table, columns: Sequence[str]) -> Labels:
    """Each row's name: its cells in these columns, joined by colons. None may be blank."""
    first, *others = parts = [labels_of(table.columns[name]) for name in columns]
    for name, part in zip(columns, parts, strict=True):
        if "" in part.names:
            raise InputError(
                f"{table.place((part.codes == part.names.index('')).argmax())}: {name} is blank. "
                "Fill it in on every row, or delete the row."
            )
    if not others:
        return first
    _, rows, codes = np.unique(keys_of(*parts), return_index=True, return_inverse=True)
    names = [":".join(part.names[part.codes[row]] for part in parts) for row in rows.tolist()]
    return labels_of(Column(names, codes))


def keys_of(first: Labels, *others: Labels) -> Codes:
    """A number for each row, the same where all these labels are."""
    keys = first.codes.astype(np.int64)
    for count, other in enumerate(others):
        if count:  # so that the products stay small
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= len(other.names)
        keys += other.codes
    return keys


def is_blank(column: Column) -> bool:
    return all(map(is_empty, column.values))


def is_numeric(column: Column) -> bool:
    """Whether it is mostly numbers, so that any other cell in it is a mistake."""
    step = max(len(column.codes) // _FEW, 1)
    cells = [column.values[code] for code in column.codes[::step].tolist()]
    filled = [cell for cell in cells if not is_empty(cell)] or [
        cell for cell in column.values[:_FEW] if not is_empty(cell)
    ]
    return 2 * sum(map(_is_number, filled)) >= len(filled) > 0


def _is_number(cell: Any) -> bool:
    for mark in ".,":
        with suppress(ValueError):
            number(cell, mark)
            return True
    return False


def numbers_in(table: Table, name: str, whole: bool = False) -> NDArray[np.float64]:
    """NaN where a cell is empty."""
    values, codes = table.columns[name]
    found = _plain_numbers(values, whole)
    if found is None:
        try:
            found = np.array(numbers(values, [""] * len(values), "", name, whole), np.float64)
        except InputError:
            # Finding where each value is takes a sort, which only a refusal is worth.
            rows = np.unique(codes, return_index=True)[1]
            places = [f"{table.unit} {each}" for each in table.numbers[rows].tolist()]
            numbers(values, places, table.source, name, whole)
            raise
    refuse(table, name, (np.abs(found) > LARGEST)[codes], "is too large. Leave it empty if unknown")
    return found[codes]


def _plain_numbers(values: list[Any], whole: bool) -> NDArray[np.float64] | None:
    """A shortcut for many values that can be read in only one way."""
    if len(values) < _FEW:
        return None
    kinds = set(map(type, values))
    with suppress(msgspec.DecodeError, ValueError, OverflowError):
        if kinds <= {float, int, bool, type(None)}:
            found = np.array(values, np.float64)
            return None if whole and (found[np.isfinite(found)] % 1).any() else found
        if kinds == {str}:
            text = ",".join(values if all(values) else [each or "null" for each in values])
            is_sure = "." not in text or _SURE_POINT.search(text)
            found = np.array(_json_numbers(f"[{text}]"), np.float64)
            # A decimal comma would have made two numbers of one.
            if is_sure and len(found) == len(values) and not (whole and "." in text):
                return None if whole and (found % 1 > 0).any() else found
    return None


def refuse(table: Table, name: str, is_wrong: NDArray[np.bool_], problem: str) -> None:
    """Raise for the first wrong row, if there is one."""
    if is_wrong.any():
        row = int(is_wrong.argmax())
        cell = table.columns[name].at(row)
        raise InputError(f"{table.place(row)}: {name} is {cell!r:.60}, which {problem}.")
