"""Standings and head-to-head comparisons of a sheet."""

import math
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from bakeoff.ranking.breakdown import breakdown
from bakeoff.ranking.grid import Grid, grid_of
from bakeoff.ranking.rows import row_of
from bakeoff.ranking.sheets import Sheet, sheet_from
from bakeoff.ranking.verdicts import verdict_on
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.outcome import Outcome
from bakeoff.records.score import PASS_SCORE
from bakeoff.records.standings import Comparison, Row, Standings
from bakeoff.stats.intervals import differences
from bakeoff.stats.order import frontier, shared_ranks
from bakeoff.stats.ranks import contest


def rank(outcomes: Iterable[Outcome], board: str = "", pass_score: float = PASS_SCORE) -> Standings:
    """The standings of any outcomes, such as those that a Runner returns."""
    return rank_sheet(sheet_from(outcomes, board, pass_score))


def rank_sheet(sheet: Sheet, by: str | None = None) -> Standings:
    return _ranked(sheet, by)[0]


def checked_pair(a: str, b: str, known: Collection[str], board: str) -> None:
    for name in (a, b):
        if name not in known:
            raise unknown("variant", name, known, board)
    if a == b:
        raise InputError(f"Name two different variants, not {a!r} twice.")


def compare_in(sheet: Sheet, a: str, b: str) -> Comparison:
    entries = {entry.name: entry for entry in sheet.entries}
    checked_pair(a, b, entries, sheet.board)
    standings, grid = _ranked(replace(sheet, entries=[entries[a], entries[b]]), None)
    order = [0, 1] if standings.rows[0].variant == a else [1, 0]
    scores = grid.scores[order]
    paired = differences(scores[:1], scores[1:])
    pairs = int(paired.n.item())
    gap, low, high = (each.item() if pairs else None for each in (paired.mean, *paired.interval()))
    return Comparison(
        board=sheet.board,
        a=a,
        b=b,
        pairs=pairs,
        difference=gap,
        difference_low=low,
        difference_high=high,
        verdict=standings.verdict,
        a_better=int((scores[0] > scores[1] + 1e-12).sum()),
        b_better=int((scores[1] > scores[0] + 1e-12).sum()),
        rows=[standings.rows[place] for place in order],
        notes=standings.notes,
    )


def _ranked(sheet: Sheet, by: str | None) -> tuple[Standings, Grid]:
    grid = grid_of(sheet)
    rows = [row_of(entry, grid.rows([place])) for place, entry in enumerate(sheet.entries)]
    order = sorted(range(len(rows)), key=lambda place: _standing(rows[place]))
    rows, grid = [rows[place] for place in order], grid.rows(order)
    result = contest(grid.worst, grid.best)
    ranks = shared_ranks([_standing(row)[0] for row in rows])
    for row, *places in zip(rows, ranks, result.rank_low, result.rank_high, strict=True):
        if row.score is not None:
            row.rank, row.rank_low, row.rank_high = places
    _mark_frontier(rows)
    standings = Standings(
        board=sheet.board,
        run=sheet.run,
        cases=len(sheet.cases),
        reps=max(entry.reps for entry in sheet.entries),
        shots=max(entry.shots for entry in sheet.entries),
        rows=rows,
        verdict=verdict_on(rows, grid, result),
        by=by,
        breakdown=breakdown(sheet, rows, grid, by) if by else [],
        notes=sheet.notes + _notes(sheet, rows),
    )
    return standings, grid


def _standing(row: Row) -> tuple[float, float, str]:
    """Best first; of equals, the cheaper."""
    score = math.inf if row.score is None else -round(row.score, 12)
    return score, math.inf if row.cost_usd is None else row.cost_usd, row.variant


def _mark_frontier(rows: Sequence[Row]) -> None:
    """By cost a measured cell, so that a variant cut short does not look cheap."""
    priced = [
        (row, (round(row.cost_usd_mean, 15), round(row.score, 12)))
        for row in rows
        if row.cost_usd_mean is not None and row.score is not None
    ]
    for (row, _), is_on in zip(priced, frontier([point for _, point in priced]), strict=True):
        row.frontier = is_on


def _notes(sheet: Sheet, rows: Sequence[Row]) -> list[str]:
    outcomes = {entry.name: entry.outcomes for entry in sheet.entries}
    notes = []
    for row in rows:
        for status, count in (("failed", row.failed), ("unmeasured", row.unmeasured)):
            if count:
                causes = (o.error for o in outcomes[row.variant] if o.status == status and o.error)
                cause = " ".join(next(causes, "not run")[:300].split())
                notes.append(f"{row.variant}: {count:,} {status}, such as: {cause}")
        if row.substituted:
            notes.append(f"{row.variant} was answered by {', '.join(row.served_models)}.")
    return notes
