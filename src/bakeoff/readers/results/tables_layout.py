"""Which rows of a table to read, and which of its columns hold variants, cases and scores."""

from typing import NamedTuple

import numpy as np

from bakeoff.readers.cells import is_blank, is_numeric, labels_of
from bakeoff.readers.columns import Table
from bakeoff.readers.results import tables_names as names
from bakeoff.readers.results.tables_names import called, is_index, named
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.numbers import some


class Layout(NamedTuple):
    """With no `variant` columns, a table has one variant; or, if it `is_wide`, one in each of its
    `scores`. With no `case` columns, each row is a case. `others` are all the remaining columns."""

    table: Table
    variant: list[str]
    case: list[str]
    scores: list[str]
    others: list[str]
    is_wide: bool
    metric: str | None


def layout_of(table: Table, choices: Choices, notes: list[str]) -> Layout:
    variant, case = named(table, choices.variant_column), named(table, choices.case_column)
    scores = named(table, choices.score_column)
    if len(taken := {*variant, *case, *scores}) < len(variant + case + scores):
        raise InputError(f"{table.source}: one column cannot be named by two --*-column flags.")
    free = [name for name in table.columns if name not in taken]
    for flag, wanted, usual in (
        ("task", choices.task, names.TASK),
        ("filter", choices.filter, "filter"),
    ):
        if wanted is not None:
            table = _rows_of(table, _column_for(table, free, usual, flag), flag, wanted, notes)[0]
    metric = choices.metric
    if kinds := [name for name in called(free, names.METRIC) if _is_text(table, name)]:
        table, metric = _rows_of(table, kinds[0], "metric", metric, notes)
        free.remove(kinds[0])
    elif metric and not scores:
        scores = named(table, metric, "metric")
    if not scores and (offered := _scores_among(table, free)):
        scores = offered[:1]
        if offered[1:]:
            metric = metric or scores[0]
            notes.append(f"Ranked by {scores[0]}; --metric could choose {some(offered[1:])}.")
    free = [name for name in free if name not in scores]
    variant = variant or _variant_among(table, free, has_score=bool(scores))
    free = [name for name in free if name not in variant]
    if variant and not scores:  # so that the error names the value that is not a score
        scores = called(free, names.SCORE)[:1]
    if variant and len(scores) != 1:
        raise _no_score(table) if not scores else InputError(_ONE_SCORE.format(table.source))
    case = case or _case_among(table, free, variant)
    is_wide = not variant and len(scores) != 1
    if not case and is_wide:
        case = [name for name in free[:1] if _labels_rows(table, name)]
    if not case and not is_wide:
        raise InputError(
            f"{table.source}: has no column of case ids, among {some(table.columns)}. Intervals "
            "need a score for each case, not averages. Name the column with --case-column."
        )
    free = [name for name in free if name not in case]
    if not scores:
        scores = _variants_across(table, free, notes)
    if is_wide:
        cases = f"cases by {some(case)}" if case else "a case in each row"
        notes.append(f"Read as a wide table: {cases}, and variants {some(scores)}.")
    elif not variant:
        notes.append(f"Read {scores[0]} as one variant's; --variant-column could name a column.")
    elif [*map(names.key_of, variant + case + scores)] != ["variant", "case", "score"]:
        notes.append(
            f"Read variants from {some(variant)}, cases from {some(case)} and scores from "
            f"{scores[0]}."
        )
    return Layout(table, variant, case, scores, _remaining(free, scores), is_wide, metric)


_ONE_SCORE = "{}: has a column of variants, so --score-column takes one name."


def _remaining(free: list[str], scores: list[str]) -> list[str]:
    taken = set(scores)
    return [name for name in free if name not in taken and not is_index(name)]


def _is_text(table: Table, name: str) -> bool:
    return not is_numeric(table.columns[name])


def _labels_rows(table: Table, name: str) -> bool:
    """Whether a wide table's first column is text, or only counts the rows."""
    if is_index(name) or _is_text(table, name):
        return True
    labels = labels_of(table.columns[name]).names
    counts = (list(map(str, range(start, start + table.size))) for start in (0, 1))
    return len(labels) == table.size > 2 and labels in counts


def _column_for(table: Table, free: list[str], usual: str, flag: str) -> str:
    if found := called(free, usual):
        return found[0]
    raise InputError(f"{table.source}: has no {flag} column for --{flag} to choose from.")


def _rows_of(
    table: Table, column: str, flag: str, wanted: str | None, notes: list[str]
) -> tuple[Table, str]:
    """The rows that have one value in a column: the one wanted, or else the likeliest score."""
    offered, codes = labels_of(table.columns[column])
    chosen = (called(offered, names.SCORE) or offered)[0] if wanted is None else wanted
    if chosen not in offered:
        raise unknown(flag, chosen, offered, table.source)
    if rest := [each for each in offered if each != chosen]:
        notes.append(f"Read the {flag} {chosen}; --{flag} could choose {some(rest)}.")
        table = table.take(np.flatnonzero(codes == offered.index(chosen)))
    return table, chosen


def _scores_among(table: Table, free: list[str]) -> list[str]:
    offered = called(free, names.SCORE)
    sure = called(offered, "score")
    if len(sure) > 1:
        raise _either(table, sure, "score")
    likely = [name for name in offered if name in sure or not _is_text(table, name)]
    return likely or [name for name in called(free, names.STATUS) if holds_passes(table, name)]


def holds_passes(table: Table, name: str) -> bool:
    """In a test report, a status of `failed` is a wrong answer."""
    return any(str(each).strip().lower() in ("pass", "passed") for each in table.columns[name][0])


def _variant_among(table: Table, free: list[str], has_score: bool) -> list[str]:
    for usual in names.VARIANT:
        # Beside no score, numbers under `model` or `run` are a wide table's.
        found = [name for name in called(free, usual) if has_score or _is_text(table, name)]
        varying = [name for name in found if len(labels_of(table.columns[name]).names) > 1]
        if len(varying) > 1:
            raise _either(table, varying, "variant")
        if found:
            return varying or found[:1]
    return []


def _case_among(table: Table, free: list[str], variant: list[str]) -> list[str]:
    groups = [found for usual in names.CASE if (found := called(free, usual))]
    if variant and groups[1:] and len(labels_of(table.columns[variant[0]]).names) > 1:
        # An id that no two rows share numbers the rows, and would leave nothing to pair.
        def is_shared(name: str) -> bool:
            return name not in ids or len(labels_of(table.columns[name]).names) < table.size

        ids = called(free, "id")
        groups = [own for found in groups if (own := list(filter(is_shared, found)))]
    if groups and len(groups[0]) > 1:
        raise _either(table, groups[0], "case")
    return groups[0] if groups else []


def _variants_across(table: Table, free: list[str], notes: list[str]) -> list[str]:
    about = {*called(free, names.ABOUT_THE_CASE), *filter(is_index, free), *names.usage_among(free)}
    others = {name: table.columns[name] for name in free if name not in about}
    # An empty column is a variant that was never measured, which must not just drop out.
    found = [name for name, column in others.items() if is_numeric(column) or is_blank(column)]
    if all(is_blank(others[name]) for name in found):
        raise _no_score(table)
    if unread := _remaining(free, found):
        notes.append(
            f"Not read as variants: {some(unread)}. --score-column A,B names the variants."
        )
    return found


def _either(table: Table, found: list[str], kind: str) -> InputError:
    joined = f", or join them: --{kind}-column {','.join(found)}" if kind != "score" else ""
    return InputError(
        f"{table.source}: {' and '.join(found)} could each be the {kind}. "
        f"Choose one with --{kind}-column{joined}."
    )


def _no_score(table: Table) -> InputError:
    return InputError(
        f"{table.source}: has no column of scores, among {some(table.columns)}. Name it with "
        "--score-column. A table has a row for each case, or for each variant and case."
    )
