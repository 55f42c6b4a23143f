"""Plain tables of results, long or wide, from files and data frames."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.readers.cells import Labels, names_in
from bakeoff.readers.columns import Codes, Table
from bakeoff.readers.files import stem_of
from bakeoff.readers.results.tables_checks import check_rows, refuse_totals
from bakeoff.readers.results.tables_details import Details
from bakeoff.readers.results.tables_frames import frame_table
from bakeoff.readers.results.tables_layout import layout_of
from bakeoff.readers.results.tables_measures import is_bounded, measures_of
from bakeoff.readers.rows import read_columns
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.sheet import Entry, Sheet, check_size


def read_table(source: Any, choices: Choices) -> Sheet:
    """`source` is the path of a file, or a pandas or Polars frame."""
    if isinstance(source, str | os.PathLike):
        table, title = read_columns(Path(source)), stem_of(Path(source))
    else:
        table, title = frame_table(source), "frame"
    if not (table.size and table.columns):
        raise InputError(f"{table.source}: holds no rows of results.")
    notes: list[str] = []
    layout = layout_of(table, choices, notes)
    table = layout.table
    variants = names_in(table, layout.variant) if layout.variant else _alike(table, title)
    cases = names_in(table, layout.case) if layout.case else _numbered(table)
    check_size(title, len(layout.scores if layout.is_wide else variants.names), len(cases.names))
    measures = measures_of(layout, bool(choices.score_column), notes)
    others = [name for name in layout.others if name not in measures.read]
    check_rows(layout._replace(others=others), variants, cases, choices, notes)
    rows = dict.fromkeys(measures.scores, slice(None)) if layout.is_wide else _rows_by(variants)
    entries = [
        Entry(
            name=name,
            case=cases.codes[own],
            score=measures.scores[name if layout.is_wide else layout.scores[0]][own],
            failed=None if measures.failed is None else measures.failed[own],
            figures={figure: values[own] for figure, values in measures.figures.items()},
        )
        for name, own in rows.items()
    ]
    refuse_totals(table, entries, cases)
    details = Details(table, others, cases, rows)
    return Sheet(
        board=title,
        entries=entries,
        cases=cases.names,
        bounded=is_bounded(table, measures.scores, bool(choices.score_column), notes),
        metric=layout.metric,
        notes=notes,
        fields=details.fields,
        detail=details.detail,
    )


def _alike(table: Table, name: str) -> Labels:
    return Labels([name], np.zeros(table.size, np.int8))


def _numbered(table: Table) -> Labels:
    return Labels([str(row + 1) for row in range(table.size)], np.arange(table.size))


def _rows_by(variants: Labels) -> dict[str, Codes | slice]:
    ends = np.bincount(variants.codes).cumsum().tolist()
    spans = list(map(slice, [0, *ends], ends))
    if (variants.codes[1:] >= variants.codes[:-1]).all():
        return dict(zip(variants.names, spans, strict=True))
    # NumPy sorts narrow integers in linear time.
    order = np.argsort(variants.codes.astype(np.min_scalar_type(len(ends))), kind="stable")
    return {name: order[span] for name, span in zip(variants.names, spans, strict=True)}
