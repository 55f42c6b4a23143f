"""A table held by column, so that millions of rows never become millions of objects."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

MAX_TABLE_CELLS = 200_000_000

Codes: TypeAlias = NDArray[np.integer[Any]]

# Past this many different texts, few are repeats, and looking for them costs more than it saves.
_WORTH_SHARING, _FIGURES_WORTH_SHARING = 1_000_000, 10_000
_FIGURE = re.compile(r"-?\d+\.\d{5}")


class Column(NamedTuple):
    """Row i holds `values[codes[i]]`. Every value is used, and most repeats are held once."""

    values: list[Any]
    codes: Codes

    @classmethod
    def of(cls, cells: list[Any]) -> "Column":
        # Only text is shared: lists have no hash, and True has the same one as 1.
        if not set(map(type, cells)) <= {str, type(None)}:
            return cls(cells, np.arange(len(cells)))
        growing = GrowingColumn()
        growing.extend(cells)
        return growing.column()

    def at(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def cells(self) -> list[Any]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def take(self, rows: Codes) -> "Column":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column([self.values[code] for code in used.tolist()], codes)

    def where(self, flags: Iterable[bool]) -> NDArray[np.bool_]:
        """A flag for each row, from one for each value."""
        return np.fromiter(flags, np.bool_, len(self.values))[self.codes]


class GrowingColumn:
    def __init__(self) -> None:
        self._index: dict[Any, int] = defaultdict(count().__next__)
        self._values: list[Any] = []
        self._codes = bytearray()
        self._is_sharing = True

    def extend(self, cells: Sequence[Any]) -> None:
        size, values = len(cells), self._values
        start = self._index.get(cells[0]) if cells and self._is_sharing else None
        # Tables are mostly sorted: one variant for many rows, and its cases in the order of the
        # last one's. Comparing with that guess is several times quicker than looking each cell up.
        if not self._is_sharing:
            codes = np.arange(len(values), len(values) + size, dtype=np.int32)
            values += cells
        elif start is not None and cells[-1] == cells[0] and cells.count(cells[0]) == size:
            codes = np.full(size, start, np.int32)
        elif start is not None and values[start : start + size] == list(cells):
            codes = np.arange(start, start + size, dtype=np.int32)
        else:
            codes = np.fromiter(map(self._index.__getitem__, cells), np.int32, size)
            values += [*islice(reversed(self._index), len(self._index) - len(values))][::-1]
            is_figures = len(values) > _FIGURES_WORTH_SHARING and _FIGURE.match(str(values[-1]))
            self._is_sharing = len(values) < _WORTH_SHARING and not is_figures
        self._codes += codes.tobytes()

    def column(self) -> Column:
        """It cannot be extended while this is in use."""
        return Column(self._values, np.frombuffer(self._codes, np.int32))


class Table(NamedTuple):
    """`numbers` says where each row is in the source, in its `unit`: line, row or item."""

    source: str
    columns: dict[str, Column]
    numbers: Codes
    unit: str = "row"

    @classmethod
    def of(cls, source: str, rows: Iterable[tuple[str, Mapping[str, Any]]]) -> "Table":
        """From rows as `read_rows` gives them. A field that a row lacks is None."""
        cells: dict[str, list[Any]] = defaultdict(list)
        numbers: list[int] = []
        unit = "row"
        for place, row in rows:
            for name, value in row.items():
                column = cells[name]
                if len(column) < len(numbers):
                    column += [None] * (len(numbers) - len(column))
                column.append(value)
            unit, _, number = place.partition(" ")
            numbers.append(int(number))
            check_size(source, len(numbers), len(cells))
        columns = {
            name: Column.of(own + [None] * (len(numbers) - len(own))) for name, own in cells.items()
        }
        return cls(source, columns, np.array(numbers, np.intp), unit)

    @property
    def size(self) -> int:
        return len(self.numbers)

    def place(self, row: Any) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def take(self, rows: Codes) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return self._replace(columns=columns, numbers=self.numbers[rows])

    def rows(self) -> Iterator[tuple[str, Fields]]:
        columns = (column.cells() for column in self.columns.values())
        for number, *cells in zip(self.numbers.tolist(), *columns, strict=True):
            yield f"{self.unit} {number}", Fields(zip(self.columns, cells, strict=True))


def check_size(source: object, rows: int, columns: int) -> None:
    if rows * columns > MAX_TABLE_CELLS:
        raise InputError(
            f"{source}: has more than {MAX_TABLE_CELLS:,} cells. Leave out some rows or columns."
        )
