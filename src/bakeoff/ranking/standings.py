"""The standings of a sheet."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.ranking.breakdown import breakdown
from bakeoff.ranking.grid import Grid, lines_of, stacked
from bakeoff.ranking.races import judge_race
from bakeoff.ranking.rows import row_of
from bakeoff.ranking.sheets import on_shared_cases
from bakeoff.ranking.totals import totals_of, with_totals
from bakeoff.ranking.verdicts import verdict_on
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import counted
from bakeoff.records.outcome import Outcome
from bakeoff.records.score import PASS_SCORE
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import Row, Standings
from bakeoff.stats.intervals import Method
from bakeoff.stats.order import frontier, shared_ranks
from bakeoff.stats.ranks import contest


class Ranked(NamedTuple):
    """Standings, with the cases that they rest on, the grid in the order of their rows, and how
    those were compared."""

    standings: Standings
    sheet: Sheet
    grid: Grid
    method: Method

    def by(self, field: str | None) -> Standings:
        """The standings, with a breakdown if there is a field."""
        if not field:
            return self.standings
        slices = breakdown(self.sheet, self.standings.rows, self.grid, field)
        if self.standings.race:
            slices = [replace(each, score_low=None, score_high=None) for each in slices]
        return replace(self.standings, by=field, breakdown=slices)


def rank(outcomes: Iterable[Outcome], board: str = "", pass_score: float = PASS_SCORE) -> Standings:
    """The standings of any outcomes, such as those that a Runner returns."""
    sheet = Sheet.of(board, outcomes)
    if not sheet.entries:
        raise InputError("There are no outcomes to rank.")
    sheet.entries = [replace(entry, pass_score=pass_score) for entry in sheet.entries]
    return rank_sheet(sheet)


def rank_sheet(sheet: Sheet, by: str | None = None) -> Standings:
    return ranked(sheet).by(by)


def rows_of(sheet: Sheet, lines: Sequence[Grid]) -> list[Row]:
    reps = max(line.reps for line in lines)
    return [
        row_of(entry, line, sheet.bounded, reps)
        for entry, line in zip(sheet.entries, lines, strict=True)
    ]


def ranked(sheet: Sheet) -> Ranked:
    sheet, is_paired = on_shared_cases(sheet) if sheet.epsilon is None else (sheet, True)
    sheet = replace(sheet, entries=list(map(with_totals, sheet.entries)))
    method, lines = Method(sheet.bounded, is_paired), lines_of(sheet)
    rows, run, race = rows_of(sheet, lines), sheet.run, None
    if run and run.epsilon is not None:
        order, verdict, race = judge_race(rows, sheet, run.epsilon, run.reps)
    else:
        order = sorted(range(len(rows)), key=lambda place: _standing(rows[place]))
    rows, grid = [rows[place] for place in order], stacked([lines[place] for place in order])
    del lines
    if race is None:
        scores = grid.scores
        is_whole = not any(row.unmeasured for row in rows)
        bounds = (scores, scores) if is_whole or not sheet.bounded else (grid.worst, grid.best)
        result = contest(*bounds, method)
        ranks = shared_ranks([_standing(row)[0] for row in rows])
        for row, *places in zip(rows, ranks, result.rank_low, result.rank_high, strict=True):
            if row.score is not None:
                row.rank, row.rank_low, row.rank_high = places
                if not (is_whole or sheet.bounded):
                    row.rank_low, row.rank_high = 1, len(rows)
        _mark_frontier(rows)
        verdict = verdict_on(rows, scores, result, method)
    standings = Standings(
        board=sheet.board,
        run=(run and run.number) or None,
        metric=sheet.metric,
        bounded=sheet.bounded,
        cases=len(sheet.cases),
        reps=run.reps if run else grid.reps,
        shots=run.shots if run else 1,
        rows=rows,
        verdict=verdict,
        notes=sheet.notes + _notes(sheet, rows),
        race=race,
    )
    return Ranked(standings, sheet, grid, method)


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
    causes = {entry.name: totals_of(entry).causes for entry in sheet.entries}
    notes, unrun = [], 0
    for row in rows:
        for status, count in (("failed", row.failed), ("unmeasured", row.unmeasured)):
            if count and (own := causes[row.variant]) is not None:
                if cause := own.get(status):
                    notes.append(f"{row.variant}: {count:,} {status}, such as: {cause}")
                else:
                    unrun += count
        if row.substituted:
            notes.append(f"{row.variant} was answered by {', '.join(row.served_models)}.")
    return notes + [f"{counted(unrun, 'cell')} not run."] * (unrun > 0)
