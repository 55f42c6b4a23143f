"""Finding the table in a grid of cells: its header, its rows, and what is neither."""

import logging
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

MAX_TITLE_ROWS = 10

_MAX_NAME_LENGTH = 64
_NUMBER = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,\s]*[%$€£)]?")
_UNIT = re.compile(r"[-–%$€£]|\(\D{1,12}\)|\[\D{1,12}\]")
_TOTAL = re.compile(r"((grand )?totals?|sum)\s?:?", re.IGNORECASE)

log = logging.getLogger("bakeoff")


class Record(NamedTuple):
    """A row of cells, and the number of the line or row where it starts."""

    number: int
    cells: list[str]

    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


def header_index(records: list[Record]) -> int:
    """Where the header is among records that are not blank: 0, unless a title comes first."""
    head = records[: MAX_TITLE_ROWS + 1]
    index = next((i for i, record in enumerate(head) if len(record.filled()) > 1), 0)
    if index in (0, len(records) - 1):
        return 0
    title, header = head[index - 1], head[index]
    # Without one of these signs, the "title" may be the header of one column of text with commas.
    gap = header.number - title.number - len("".join(title.cells).splitlines())
    is_set_apart = gap > 0 or all(record.cells[0].startswith("#") for record in head[:index])
    is_padded = len(title.cells) >= len(header.cells) and bool(title.cells[0].strip())
    has_names = all(
        len(cell) <= _MAX_NAME_LENGTH and not _NUMBER.fullmatch(cell) and not cell.startswith(" ")
        for cell in header.filled()
    )
    return index if has_names and (is_set_apart or is_padded) else 0


def table_rows(records: list[Record], source: str, unit: str) -> Iterator[tuple[str, Fields]]:
    """The rows under the header. `unit` is what the records' numbers count: line or row."""
    records = [record for record in records if not record.is_blank()]
    if not records:
        return
    where = f"{source}, {unit}"
    start = header_index(records)
    header, body = records[start], records[start + 1 :]
    for title in records[:start]:
        log.warning("%s %d: skipped %.60r as a title.", where, title.number, title.filled()[0])
    columns = _columns(header, body, where)
    if len(columns) > 1 and len(body) > 1:
        _warn_of_oddities(header, body[0], where)
        if _ends_in_total(body, where):
            body.pop()
    _check_widths(header, body, max(columns.values()) + 1, where, unit)
    for number, cells in body:
        if len(columns) > 1 and cells == header.cells:
            raise InputError(f"{where} {number}: repeats the header. Delete this {unit}.")
        yield f"{unit} {number}", Fields({name: cells[i] for name, i in columns.items()})


def _columns(header: Record, body: list[Record], where: str) -> dict[str, int]:
    names = [cell.strip() for cell in header.cells]
    while not names[-1]:
        names.pop()
    columns: dict[str, int] = {}
    for index, name in enumerate(names):
        if not name and not any(_cell(record, index) for record in body):
            continue
        if not name and columns:
            raise InputError(
                f"{where} {header.number}: column {index + 1} has values but no name. "
                "Name it; if the header has two rows, keep one."
            )
        # pandas and R write their row index under an empty header.
        name = name or f"column {index + 1}"
        if name in columns:
            raise InputError(
                f"{where} {header.number}: two columns are headed {name!r:.60}. Rename one."
            )
        columns[name] = index
    return columns


def _check_widths(header: Record, body: list[Record], width: int, where: str, unit: str) -> None:
    # A spare empty cell on only some rows is what an unquoted comma leaves behind.
    is_even = len({len(record.cells) for record in body}) == 1
    for number, cells in body:
        if len(cells) == width:
            continue
        is_padded = len(cells) > width and (is_even or len(cells) == len(header.cells))
        if not is_padded or any(map(str.strip, cells[width:])):
            advice = (
                "Add the missing cells, even if empty, or delete it"
                if len(cells) < width
                else "Name every column, quote text that holds the separator, and delete any title"
            )
            raise InputError(
                f"{where} {number}: has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header "
                f"({unit} {header.number}) names {width}. {advice}."
            )


def _warn_of_oddities(header: Record, first: Record, where: str) -> None:
    if all(cell.startswith(" ") for cell in header.cells[1:] + first.cells[1:]):
        log.warning("%s %d: kept the space after each separator as text.", where, first.number)
    if all(_UNIT.fullmatch(cell) for cell in first.filled()):
        log.warning("%s %d: kept as a row; delete it if it gives units.", where, first.number)


def _ends_in_total(body: list[Record], where: str) -> bool:
    *above, last = body
    label, *figures = (cell.strip() for cell in last.filled())
    if not _TOTAL.fullmatch(label) or not all(map(_NUMBER.fullmatch, figures)):
        return False
    # "total" can also be a case's own text, so the rest of the row has to bear it out.
    for index in range(len(above[0].cells)):
        column = [_cell(record, index) for record in above]
        cell = _cell(last, index)
        if _is_sum(cell, column) if cell else all(column):
            log.warning("%s %d: skipped %r as a total.", where, last.number, label)
            return True
    log.warning("%s %d: kept %r as a row; delete it if it is a total.", where, last.number, label)
    return False


def _is_sum(total: str, column: list[str]) -> bool:
    try:
        return math.isclose(float(total), sum(float(cell) for cell in column if cell))
    except ValueError:
        return False


def _cell(record: Record, index: int) -> str:
    return record.cells[index].strip() if index < len(record.cells) else ""
