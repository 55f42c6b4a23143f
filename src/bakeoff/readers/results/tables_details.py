"""What a table's remaining columns say of its cases and cells. Nothing is read until asked for."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bakeoff.readers.cells import Labels, labels_of
from bakeoff.readers.columns import Codes, Table
from bakeoff.readers.results import tables_names as names
from bakeoff.readers.results.tables_names import called
from bakeoff.records.encoding import as_text, plain
from bakeoff.records.outcome import Call, CellDetail, Outcome


class Details:
    """A column that has one value for each case is a field of the cases. Any other goes with its
    cells: as the output, the error, the prompt, or a line of their notes."""

    def __init__(
        self, table: Table, columns: list[str], cases: Labels, rows: Mapping[str, Codes | slice]
    ) -> None:
        self._table, self._cases, self._rows = table, cases, rows
        self._output, self._error = (
            next(iter(called(columns, usual)), None) for usual in (names.OUTPUT, names.ERROR)
        )
        self._columns = [name for name in columns if name not in (self._output, self._error)]
        self._sorted: dict[str, tuple[Codes, Codes]] = {}

    def fields(self) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((case, self._fields_of(place)) for place, case in enumerate(self._cases.names))

    def detail(self, outcome: Outcome) -> CellDetail:
        if not (self._columns or self._output or self._error):
            return CellDetail(outcome, {}, None, [])
        place = self._places[outcome.case]
        row = self._row(outcome.variant, place, outcome.rep)
        output, error, prompt = (
            self._cell(name, row) for name in (self._output, self._error, self._prompt)
        )
        outcome.error = None if error in (None, False) else as_text(error)
        notes = "\n".join(
            f"{name}: {as_text(value)}"
            for name in self._columns
            if name not in self._fields and name != self._prompt
            if (value := self._cell(name, row)) is not None
        )
        call = Call(output=output, score=outcome.score, notes=notes or None)
        return CellDetail(
            outcome,
            self._fields_of(place),
            None if prompt is None else [{"role": "user", "content": as_text(prompt)}],
            [call] if notes or output is not None else [],
        )

    def _cell(self, name: str | None, row: int) -> Any:
        value = None if name is None else plain(self._table.columns[name].at(row))
        return None if value == "" else value

    def _fields_of(self, place: int) -> dict[str, Any]:
        return {name: self._cell(name, rows[place]) for name, rows in self._fields.items()}

    @cached_property
    def _fields(self) -> dict[str, list[int]]:
        """For each field, the row that gives each case's value. Other rows may leave it blank."""
        fields, cases = {}, self._cases.codes
        for name in self._columns:
            values, codes = labels_of(self._table.columns[name])
            filled = np.flatnonzero(codes != (values.index("") if "" in values else -1))
            rows = np.empty(len(self._cases.names), np.intp)
            rows[cases] = np.arange(len(cases))
            rows[cases[filled]] = filled
            if np.array_equal(codes[rows][cases[filled]], codes[filled]):
                fields[name] = rows.tolist()
        return fields

    @cached_property
    def _prompt(self) -> str | None:
        varying = [name for name in self._columns if name not in self._fields]
        return next(iter(called(self._columns, "prompt") + called(varying, names.PROMPT)), None)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {case: place for place, case in enumerate(self._cases.names)}

    def _row(self, variant: str, place: int, rep: int) -> int:
        if variant not in self._sorted:
            own = self._rows[variant]
            rows = np.arange(self._table.size)[own] if isinstance(own, slice) else own
            rows = rows[np.argsort(self._cases.codes[rows], kind="stable")]
            self._sorted[variant] = rows, self._cases.codes[rows].astype(np.intp)
        rows, cases = self._sorted[variant]
        return int(rows[cases.searchsorted(place) + rep])
