"""pandas and Polars frames as tables. Neither library is imported: the frame brings its own."""

from typing import Any

import numpy as np

from bakeoff.readers.columns import Column, Table, check_size
from bakeoff.records.errors import InputError

_SOURCE = "data frame"


def frame_table(frame: Any) -> Table:
    if hasattr(type(frame), "collect_schema") and hasattr(type(frame), "collect"):
        frame = frame.collect()
    if hasattr(type(frame), "get_columns"):
        series, read = [(each.name, each) for each in frame.get_columns()], _polars_column
    elif hasattr(type(frame), "iloc") and hasattr(type(frame), "columns"):
        series, read = _pandas_series(frame), _pandas_column
    else:
        raise InputError(
            f"Cannot read results from a {type(frame).__name__}. "
            "Give a board's name, a path, or a pandas or Polars data frame."
        )
    check_size(_SOURCE, len(frame), len(series))
    columns: dict[str, Column] = {}
    for name, each in series:
        if name in columns:
            raise InputError(f"{_SOURCE}: two columns are named {name!r:.60}. Rename one.")
        columns[name] = read(each)
    return Table(_SOURCE, columns, np.arange(len(frame)))


def _pandas_series(frame: Any) -> list[tuple[str, Any]]:
    series = [(_name(name), each) for name, each in frame.items()]
    taken = {name for name, _ in series}
    index = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        # Unnamed whole numbers only count the rows; any other index is a column like the rest.
        if name is None and values.dtype.kind in "iu":
            continue
        if (name := f"column {level + 1}" if name is None else str(name)) not in taken:
            index.append((name, values))
    return index + series


def _name(name: Any) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return ":".join(filter(None, map(str, parts)))


def _pandas_column(series: Any) -> Column:
    cells = series.tolist()
    for row in np.flatnonzero(series.isna()).tolist():
        cells[row] = None
    return Column.of(cells)


def _polars_column(series: Any) -> Column:
    return Column.of(series.to_list())
