"""A table's columns as the names and numbers of runs."""

import math
from typing import Any

from bakeoff.readers.cells import is_blank, is_numeric, labels_of, numbers_in
from bakeoff.readers.columns import Table
from bakeoff.readers.training.columns import seed_from
from bakeoff.readers.values import is_empty, numbers
from bakeoff.records.errors import InputError


def numbers_of(table: Table, name: str, whole: bool = False) -> list[float | None]:
    """None where a cell is empty. NaN and infinity stay, since they are one run's fault alone."""
    cells = table.columns[name].cells()
    try:
        values = numbers_in(table, name, whole).tolist()
    except InputError:
        places = [f"{table.unit} {number}" for number in table.numbers.tolist()]
        return numbers(cells, places, table.source, name, whole)
    return [
        None if math.isnan(value) and is_empty(cell) else value
        for value, cell in zip(values, cells, strict=True)
    ]


def names_of(table: Table, name: str, are_seeds: bool = False) -> list[Any]:
    """None where a cell is empty."""
    texts, codes = labels_of(table.columns[name])
    names = [(None if is_empty(t) else seed_from(t)) if are_seeds else t or None for t in texts]
    return [names[code] for code in codes.tolist()]


def numeric_columns(table: Table) -> list[str]:
    """The columns that could be ranked."""
    return [n for n, each in table.columns.items() if not is_blank(each) and is_numeric(each)]
