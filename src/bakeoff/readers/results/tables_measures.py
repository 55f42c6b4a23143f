"""A table's scores, with the statuses, costs, times and tokens beside them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bakeoff.readers.cells import labels_of, numbers_in, refuse
from bakeoff.readers.columns import Table
from bakeoff.readers.grid import SUMMARY, sums_up
from bakeoff.readers.results import tables_names as names
from bakeoff.readers.results.tables_layout import Layout, holds_passes
from bakeoff.readers.results.tables_names import called
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import counted, some

_OK = {"", "ok", "success", "succeeded", "completed", "complete", "done", "finished", "scored"}
_FAILED = {"failed", "fail", "failure", "timeout", "timedout", "refused", "crashed"}
_UNMEASURED = {"unmeasured", "skipped", "pending", "cancelled", "canceled", "notrun"}
# It does not say whose doing it was, so whether there is a score decides.
_ERROR = {"error", "errored"}
_MOST = 1e15

_Floats = NDArray[np.float64]


class Measures(NamedTuple):
    """By row. `scores` has a column of the table under each name; `read` names the other columns
    that went into these."""

    scores: dict[str, _Floats]
    failed: NDArray[np.bool_] | None
    figures: dict[str, _Floats]
    read: list[str]


def measures_of(layout: Layout, are_named: bool, notes: list[str]) -> Measures:
    """`are_named` says that the user chose the columns of scores."""
    table = layout.table
    scores = {name: _scores(table, name, notes) for name in layout.scores}
    failed, figures, read = None, {}, list[str]()
    if not layout.is_wide:
        for name in called(layout.others, names.STATUS)[:1]:
            failed = _apply_statuses(table, name, scores[layout.scores[0]], notes)
            read += [name] * (failed is not None)
        figures = _figures(table, layout.others, read, notes)
    elif not are_named:
        _drop_summaries(scores, notes)
    return Measures(scores, failed, figures, read)


def is_bounded(table: Table, scores: dict[str, _Floats], are_named: bool, notes: list[str]) -> bool:
    """Whether all scores lie from 0 to 1."""
    outside = {
        name: int(is_out.argmax())
        for name, values in scores.items()
        if (is_out := is_outside(values)).any()
    }
    for name, row in list(outside.items())[:1]:
        found = f"{table.place(row)}: {name} is {scores[name][row]:g}"
        if len(outside) < len(scores) and not are_named:
            inside = [each for each in scores if each not in outside]
            raise InputError(
                f"{found}, but the scores of {some(inside)} lie from 0 to 1. Correct it, or name "
                "the variants' columns with --score-column A,B."
            )
        notes.append(f"{found}, so scores are read as plain numbers, not as shares from 0 to 1.")
    return not outside


def is_outside(scores: _Floats) -> NDArray[np.bool_]:
    return (scores < 0) | (scores > 1)


def _scores(table: Table, name: str, notes: list[str]) -> _Floats:
    scores = numbers_in(table, name)
    is_bare = "%" in name and not any("%" in str(cell) for cell in table.columns[name].values)
    if is_bare and (scores > 1).any() and not ((scores < 0) | (scores > 100)).any():
        notes.append(f"Read {name} as percentages.")
        return scores / 100
    return scores


def _drop_summaries(scores: dict[str, _Floats], notes: list[str]) -> None:
    """Leave out the columns that are named as the sum or mean of the others, and are."""
    labelled = list(filter(SUMMARY.fullmatch, scores))
    if not labelled or len(scores) - len(labelled) < 2:
        return
    others = np.array([values for name, values in scores.items() if name not in labelled])
    total, count = np.nansum(others, 0), (~np.isnan(others)).sum(0)
    for name in labelled:
        if sums_up(scores[name][count > 0], total[count > 0], count[count > 0]):
            del scores[name]
            notes.append(f"Skipped the column {name}, which sums up the others.")


def _apply_statuses(
    table: Table, name: str, scores: _Floats, notes: list[str]
) -> NDArray[np.bool_] | None:
    """Change the scores to match, and say which rows failed; None if these are not statuses."""
    written, codes = labels_of(table.columns[name])
    words = list(map(names.key_of, written))
    known = _OK | _FAILED | _UNMEASURED | _ERROR
    if strange := [each for each, word in zip(written, words, strict=True) if word not in known]:
        if not holds_passes(table, name):
            notes.append(
                f"{name} was not read, because {strange[0]!r:.40} is not like ok, failed or "
                "unmeasured."
            )
        return None

    def among(group: set[str]) -> NDArray[np.bool_]:
        return np.array([word in group for word in words])[codes]

    scores[among(_UNMEASURED)] = np.nan
    # With no bounds there is no worst score to give a failure: 0 could be the best.
    if not is_outside(scores).any():
        scores[among(_FAILED) & np.isnan(scores)] = 0
    if kept := int((among(_FAILED | _ERROR) & (np.abs(scores) > 0)).sum()):
        notes.append(f"Kept the score of {counted(kept, 'row')} whose {name} is a failure.")
    failed: NDArray[np.bool_] = among(_FAILED | _ERROR) & (scores == 0)
    return failed


def _figures(
    table: Table, others: list[str], read: list[str], notes: list[str]
) -> dict[str, _Floats]:
    figures = {}
    for figure, units in names.FIGURES.items():
        found = [
            (name, factor) for usual, factor in units.items() for name in called(others, usual)
        ]
        for name, factor in found[:1]:
            own = _without_dollars(table, name) if figure == "cost_usd" else table
            values = numbers_in(own, name, whole=figure.endswith("tokens"))
            refuse(table, name, (values < 0) | (values > _MOST), "cannot be right. Correct it")
            figures[figure] = values * factor
            read.append(name)
    if "latency_ms" not in figures and (bare := called(others, "latency duration")):
        notes.append(f"{bare[0]} has no unit, so it was not read. Head it latency_ms or latency_s.")
    return figures


def _without_dollars(table: Table, name: str) -> Table:
    def bare(cell: Any) -> Any:
        return cell.replace("$", "") if isinstance(cell, str) else cell

    column = table.columns[name]
    return table._replace(columns={name: column._replace(values=list(map(bare, column.values)))})
