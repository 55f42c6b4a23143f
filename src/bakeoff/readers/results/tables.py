"""Plain tables of results, long or wide, from files and data frames."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.readers.columns import Codes, Table
from bakeoff.readers.files import stem_of
from bakeoff.readers.results import tables_names as names
from bakeoff.readers.results.tables_cells import Labels, keys_of, labels_of, names_in
from bakeoff.readers.results.tables_details import Details
from bakeoff.readers.results.tables_frames import frame_table
from bakeoff.readers.results.tables_layout import Layout, layout_of
from bakeoff.readers.results.tables_measures import measures_of
from bakeoff.readers.results.tables_names import called
from bakeoff.readers.rows import read_columns
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.sheet import Entry, Sheet

_TOTALS = {"total", "totals", "subtotal", "grand total", "average", "overall"}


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
    measures = measures_of(layout, bool(choices.score_column), notes)
    variants = names_in(table, layout.variant) if layout.variant else _alike(table, title)
    cases = names_in(table, layout.case) if layout.case else _numbered(table)
    others = [name for name in layout.others if name not in measures.read]
    _check_repeats(layout._replace(others=others), variants, cases, choices, notes)
    _note_totals(table, variants, cases, notes=notes)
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
    details = Details(table, others, cases, rows)
    return Sheet(
        board=title,
        entries=entries,
        cases=cases.names,
        bounded=measures.bounded,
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


def _check_repeats(
    layout: Layout, variants: Labels, cases: Labels, choices: Choices, notes: list[str]
) -> None:
    """Rows with the same variant and case are reps, unless some column says that they differ."""
    table, parts = layout.table, [variants, cases]
    keys = np.sort(keys_of(*parts))
    if (keys[1:] != keys[:-1]).all():
        return
    reps = called(layout.others, names.REP)
    keys = keys_of(*parts, *(labels_of(table.columns[name]) for name in reps))
    _, firsts, groups, sizes = np.unique(keys, True, True, True)
    if sizes.max() == 1:
        return
    row = int((firsts[groups] != np.arange(table.size)).argmax())
    found = f"{table.place(row)} repeats the variant and case of {table.unit} "
    found += str(table.numbers[firsts[groups[row]]])
    is_settled = choices.case_column and (choices.variant_column or not layout.variant)
    vary_anyway = called(layout.others, f"{names.OUTPUT} {names.ERROR} {names.SCORE} {names.TIME}")
    for name in [] if is_settled else layout.others:
        values, codes = labels_of(table.columns[name])
        differing = np.bincount(groups, codes != codes[firsts][groups])
        # A setting takes a few values, and another in every repeat; a timestamp never recurs.
        if name not in vary_anyway and differing[sizes > 1].all() and len(values) <= table.size / 2:
            raise InputError(
                f"{found}, with another {name}. If that makes another variant or case, add it: "
                f"--variant-column {','.join([*layout.variant, name])} or --case-column "
                f"{','.join([name, *layout.case])}. If these are reps, head the column rep."
            )
    notes.append(f"{found}; such rows are read as reps.")


def _note_totals(table: Table, *labels: Labels, notes: list[str]) -> None:
    for own, codes in labels:
        for word in sorted(_TOTALS.intersection(map(str.lower, own)))[:1]:
            place = table.place((codes == [*map(str.lower, own)].index(word)).argmax())
            notes.append(f"{place}: read {word!r} as a name. Delete the row if it sums up others.")
