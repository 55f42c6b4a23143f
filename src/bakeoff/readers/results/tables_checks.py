"""Signs that a table's rows are not the variants and cases that they seem to be."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from bakeoff.readers.cells import Labels, keys_of, labels_of
from bakeoff.readers.columns import Table
from bakeoff.readers.grid import SUMMARY, sums_up
from bakeoff.readers.results import tables_names as names
from bakeoff.readers.results.tables_layout import Layout
from bakeoff.readers.results.tables_measures import is_outside
from bakeoff.readers.results.tables_names import called
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.sheet import Entry

# Not "sum" or "mean", which are common names of coding tasks.
_TOTALS = {"total", "totals", "subtotal", "grand total", "average", "overall"}
# Each takes a pass over the table.
_MOST_TWINS, _MOST_TOTALS = 100, 10


def check_rows(
    layout: Layout, variants: Labels, cases: Labels, choices: Choices, notes: list[str]
) -> None:
    table, keys = layout.table, np.sort(keys_of(variants, cases))
    pairs = 1 + np.count_nonzero(keys[1:] != keys[:-1])
    if pairs < table.size:
        _check_repeats(layout, variants, cases, choices, notes)
    if pairs < len(variants.names) * len(cases.names):
        if found := _misspelt(table, variants, cases):
            raise InputError(
                f"{found}. If they are one variant, spell it one way; if not, rename one."
            )
        if found := _misspelt(table, cases, variants):
            notes.append(f"{found}; they are read as two cases.")
    _note_totals(table, *([variants] if layout.variant else []), cases, notes=notes)


def refuse_totals(table: Table, entries: list[Entry], cases: Labels) -> None:
    """A total that is not a plain last row: one for each variant, or one under another name."""
    labelled = [place for place, name in enumerate(cases.names) if SUMMARY.fullmatch(name)]
    for place in (*labelled[:_MOST_TOTALS], int(cases.codes[0]), int(cases.codes[-1])):
        if _is_total(entries, place, place in labelled):
            raise InputError(
                f"{table.place((cases.codes == place).argmax())}: holds the total or the mean of "
                "the other cases. Delete such rows."
            )


def _is_total(entries: list[Entry], place: int, is_labelled: bool) -> bool:
    """A case's own score can equal the others' sum or mean by chance. So it must also be labelled
    as one, or be of another kind: outside 0 to 1 or a fraction, where no other score is."""
    is_odd, is_plain = np.zeros(2, np.bool_), np.ones(2, np.bool_)
    for entry in entries:
        if not (is_own := entry.case == place).any():
            return False
        is_known = ~np.isnan(entry.score)
        own, others = entry.score[is_own & is_known], entry.score[~is_own & is_known]
        if own.size and (others.size < 2 or not sums_up(own, others.sum(), others.size)):
            return False
        is_odd |= _oddities(own)
        is_plain &= ~_oddities(others)
    return bool((is_odd & (is_plain | is_labelled)).any())


def _oddities(scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.array([is_outside(scores).any(), ((scores != 0) & (scores != 1)).any()])


def _misspelt(table: Table, labels: Labels, others: Labels) -> str | None:
    """Two names that look alike, and are never both used beside one of the `others`."""
    seen: dict[str, int] = {}
    tries = 0
    for place, name in enumerate(labels.names):
        look = unicodedata.normalize("NFKC", name).casefold().rstrip(".\0")
        if (twin := seen.setdefault(look, place)) != place and (tries := tries + 1) <= _MOST_TWINS:
            is_own = labels.codes == place
            if not np.isin(others.codes[is_own], others.codes[labels.codes == twin]).any():
                where = table.place(is_own.argmax())
                return f"{where}: {name!r:.60} is very like {labels.names[twin]!r:.60}"
    return None


def _check_repeats(
    layout: Layout, variants: Labels, cases: Labels, choices: Choices, notes: list[str]
) -> None:
    """Rows with the same variant and case are reps, unless some column says that they differ."""
    table, parts = layout.table, [variants, cases]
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
