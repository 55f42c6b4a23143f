"""Finding the table in a grid of cells: its header, its rows, and what is neither."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, groupby, islice, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bakeoff.readers.columns import Codes, Column, GrowingColumn, Table, check_size
from bakeoff.readers.values import number as number_in
from bakeoff.records.errors import InputError

MAX_TITLE_ROWS = 10
SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average|avg|mean|overall|all)\s?:?", re.I)

_MAX_NAME_LENGTH = 64
_NUMBER = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,\s]*[%$€£)]?")
_UNIT = re.compile(r"[-–%$€£]|\(\D{1,12}\)|\[\D{1,12}\]")
_MAX_SUMMARY_ROWS = 3

log = logging.getLogger("bakeoff")


class Record(NamedTuple):
    """A row of cells, and the number of the line or row where it starts."""

    number: int
    cells: list[str]

    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


class Block(NamedTuple):
    """Records of one width, none of them blank, held by column."""

    numbers: Sequence[int]
    columns: Sequence[Sequence[str]]

    def part(self, rows: slice) -> "Block":
        return Block(self.numbers[rows], [column[rows] for column in self.columns])

    def records(self) -> Iterator[Record]:
        return map(Record, self.numbers, map(list, zip(*self.columns, strict=True)))


def blocks_of(numbers: Sequence[int], rows: Sequence[Sequence[str]]) -> Iterator[Block]:
    """The rows that are not blank."""
    with suppress(ValueError):  # rows of different widths
        columns = list(zip(*rows, strict=True))
        if columns and all(map(str.strip, columns[0])):
            yield Block(numbers, columns)
            return
    filled = compress(zip(numbers, rows, strict=True), map(str.strip, map("".join, rows)))
    for _, run in groupby(filled, lambda record: len(record[1])):
        own, cells = zip(*run, strict=True)
        yield Block(own, list(zip(*cells, strict=True)))


def _as_blocks(records: Sequence[Record]) -> Iterator[Block]:
    return blocks_of([each.number for each in records], [each.cells for each in records])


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


def table_of(records: list[Record], source: str, unit: str) -> Table:
    return find_table(_as_blocks(records), source, unit)


def find_table(blocks: Iterator[Block], source: str, unit: str) -> Table:
    """The rows under the header. `unit` is what the records' numbers count: line or row."""
    head, blocks = _take(blocks, MAX_TITLE_ROWS + 3)
    if not head:
        return Table(source, {}, np.arange(0), unit)
    where = f"{source}, {unit}"
    start = header_index(head)
    header, first = head[start], head[start + 1 :]
    for title in head[:start]:
        log.warning("%s %d: skipped %.60r as a title.", where, title.number, title.filled()[0])
    body = _Body(header, source, unit)
    if body.width > 1 and len(first) > 1:
        _warn_of_oddities(header, first[0], where)
    # Rows that may be totals are held back until it is plain that nothing else follows them.
    held: list[Record] = []
    for block in chain(_as_blocks(first), blocks):
        last = list(block.part(slice(-_MAX_SUMMARY_ROWS, None)).records())
        ending = len(list(takewhile(_looks_like_total, last[::-1]))) if body.width > 1 else 0
        if ending < len(block.numbers):
            body.add(*_as_blocks(held), block.part(slice(-ending)) if ending else block)
            held = []
        held += last[len(last) - ending :]
    kept = [each for each in held if not (body.size and _is_total(each, body.columns(), where))]
    body.add(*_as_blocks(kept))
    return body.table()


def _take(blocks: Iterator[Block], count: int) -> tuple[list[Record], Iterator[Block]]:
    """The first records, and the blocks after them."""
    records: list[Record] = []
    for block in blocks:
        wanted = count - len(records)
        records += islice(block.records(), wanted)
        if len(block.numbers) > wanted:
            return records, chain([block.part(slice(wanted, None))], blocks)
    return records, blocks


class _Body:
    """The rows under a header, each checked against it."""

    def __init__(self, header: Record, source: str, unit: str) -> None:
        self._header, self._source, self._unit = header, source, unit
        self._names = [cell.strip() for cell in header.cells]
        while not self._names[-1]:
            self._names.pop()
        self.width, self.size = len(self._names), 0
        self._columns = [GrowingColumn() for _ in self._names]
        self._numbers: list[Sequence[int]] = []
        self._first_of_width: dict[int, int] = {}

    def add(self, *blocks: Block) -> None:
        for numbers, columns in blocks:
            if len(columns) < self.width:
                raise self._misfit(numbers[0], len(columns))
            for number, *spare in zip(numbers, *columns[self.width :], strict=True):
                if not spare:
                    break
                if any(map(str.strip, spare)):
                    raise self._misfit(number, len(columns))
            self._first_of_width.setdefault(len(columns), numbers[0])
            self._numbers.append(numbers)
            self.size += len(numbers)
            check_size(self._source, self.size, self.width)
            for growing, cells in zip(self._columns, columns, strict=False):
                growing.extend(cells)

    def columns(self) -> list[Column]:
        return [growing.column() for growing in self._columns]

    def table(self) -> Table:
        columns = self.columns()
        numbers = np.concatenate([np.arange(0), *map(_as_array, self._numbers)])
        table = Table(self._source, self._named(columns), numbers, self._unit)
        # A spare empty cell on only some rows is what an unquoted comma leaves behind.
        for width, number in self._first_of_width.items():
            if len(self._first_of_width) > 1 and width not in (self.width, len(self._header.cells)):
                raise self._misfit(number, width)
        pairs = list(zip(self._header.cells, columns, strict=False))
        if len(table.columns) > 1 and all(name in column.values for name, column in pairs):
            same = [column.where(map(name.__eq__, column.values)) for name, column in pairs]
            if (repeats := np.flatnonzero(np.all(same, 0))).size:
                raise InputError(
                    f"{table.place(repeats[0])}: repeats the header. Delete this {self._unit}."
                )
        return table

    def _named(self, columns: list[Column]) -> dict[str, Column]:
        where = f"{self._source}, {self._unit} {self._header.number}"
        named: dict[str, Column] = {}
        for number, (name, column) in enumerate(zip(self._names, columns, strict=True), 1):
            if not name and not any(map(str.strip, column.values)):
                continue
            if not name and named:
                raise InputError(
                    f"{where}: column {number} has values but no name. "
                    "Name it; if the header has two rows, keep one."
                )
            # pandas and R write their row index under an empty header.
            name = name or f"column {number}"
            if name in named:
                raise InputError(f"{where}: two columns are headed {name!r:.60}. Rename one.")
            named[name] = column
        return named

    def _misfit(self, number: int, cells: int) -> InputError:
        advice = (
            "Add the missing cells, even if empty, or delete it"
            if cells < self.width
            else "Name every column, quote text that holds the separator, and delete any title"
        )
        return InputError(
            f"{self._source}, {self._unit} {number}: has {cells} cell{'s' * (cells != 1)}, but the "
            f"header ({self._unit} {self._header.number}) names {self.width}. {advice}."
        )


def _as_array(numbers: Sequence[int]) -> Codes:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop)
    return np.array(numbers)


def _warn_of_oddities(header: Record, first: Record, where: str) -> None:
    is_spaced = all(cell.startswith(" ") for cell in header.cells[1:])
    if is_spaced and any(cell.startswith(" ") for cell in first.cells[1:]):
        log.warning("%s %d: kept the space after each separator as text.", where, first.number)
    if all(_UNIT.fullmatch(cell) for cell in first.filled()):
        log.warning("%s %d: kept as a row; delete it if it gives units.", where, first.number)


def sums_up(figure: ArrayLike, total: Any, count: Any) -> bool:
    """Whether a figure is the total or the mean of some values, perhaps rounded to two places."""
    return np.allclose(figure, total, 1e-6, 0.0051) or np.allclose(
        figure, total / count, 0.005, 0.0051
    )


def _looks_like_total(record: Record) -> bool:
    label, *figures = (cell.strip() for cell in record.filled())
    return bool(SUMMARY.fullmatch(label)) and all(map(_NUMBER.fullmatch, figures))


def _is_total(record: Record, above: list[Column], where: str) -> bool:
    # "total" can also be a case's own text, so the rest of the row has to bear it out.
    label = record.filled()[0].strip()
    for index, column in enumerate(above):
        cell = _cell(record, index)
        if _bears_out(label, cell, column) if cell else all(map(str.strip, column.values)):
            log.warning("%s %d: skipped %r as a total.", where, record.number, label)
            return True
    log.warning("%s %d: kept %r as a row; delete it if it is a total.", where, record.number, label)
    return False


def _bears_out(label: str, cell: str, column: Column) -> bool:
    for mark in ".,":
        with suppress(ValueError):
            figure = number_in(cell, mark)
            values = np.array([number_in(each, mark) for each in column.values], np.float64)
            values = values[column.codes][np.isfinite(values)[column.codes]]
            if figure is None or not values.size:
                continue
            # A whole number is too often both a case's own value and near the mean.
            may_be_mean = figure % 1 or label.lower().startswith(("av", "mean", "overall", "all"))
            if sums_up(figure, sum(values.tolist()), values.size if may_be_mean else 1):
                return True
    return False


def _cell(record: Record, index: int) -> str:
    return record.cells[index].strip() if index < len(record.cells) else ""
