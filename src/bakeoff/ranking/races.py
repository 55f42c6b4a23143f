"""The verdict of a race, by replaying it on the cells that ran; and a race replayed on a table."""

import numpy as np
from msgspec.structs import replace

from bakeoff.ranking.grid import Grid, grid_of
from bakeoff.ranking.sheets import on_shared_cases
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import counted
from bakeoff.records.run import RaceState, Run, place_in_race
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import RaceReport, Row, Verdict
from bakeoff.stats.race import Race


def _replayed(grid: Grid, epsilon: float, reps: int) -> Race:
    """The race, as far as the cells go. The grid's cases are in their shuffled order."""
    race = Race(grid.worst, grid.best, epsilon)
    has_run = grid.planned >= reps
    ran = np.where(has_run.all(1), race.cases, has_run.argmin(1)).tolist()
    while race.wanted and all(stop <= ran[variant] for variant, stop in race.wanted.items()):
        race.advance()
    return race


def race_in(sheet: Sheet, epsilon: float, reps: int) -> RaceState:
    if sheet.race:
        return sheet.race
    race = _replayed(grid_of(sheet), epsilon, reps)
    holds = None if race.winner is None else race.holds_on_new_cases()
    return RaceState(race.leader, race.out, race.taken, holds)


def judge_race(
    rows: list[Row], sheet: Sheet, epsilon: float, reps: int
) -> tuple[list[int], Verdict, RaceReport]:
    """The order to show the rows in, the verdict and the savings. What stopping early has made
    invalid is taken off the rows."""
    race, size = race_in(sheet, epsilon, reps), len(sheet.cases)
    out, is_over = set(race.out), race.holds_on_new_cases is not None
    for place, row in enumerate(rows):
        row.score_low = row.score_high = None
        row.rank = 1 if is_over and place == race.leader else None
        row.dropped_at = race.taken[place] if place in out else None
    order = sorted(
        range(len(rows)),
        key=lambda v: (v in out, v != race.leader, -race.taken[v], -(rows[v].score or 0)),
    )
    ran = np.array([len(entry.case) for entry in sheet.entries])
    begun = [max(np.count_nonzero(np.bincount(entry.case)), 1) for entry in sheet.entries]
    # In a table that is replayed, some variants may have more reps than others.
    cells_a_case = np.maximum(reps, ran / begun)
    skipped = (size * cells_a_case - ran).round().tolist()
    costs = [
        ((row.cost_usd or 0) + (row.judge_cost_usd or 0)) / cells * left
        for row, cells, left in zip(rows, ran.tolist(), skipped, strict=True)
        if (row.cost_usd, row.judge_cost_usd) != (None, None)
    ]
    report = RaceReport(
        epsilon=epsilon,
        cells_run=int(ran.sum()),
        cells_in_matrix=int(ran.sum() + sum(skipped)),
        calls_saved=int(sum(skipped)) if is_over else 0,
        usd_saved=sum(costs) if is_over and costs else None,
        still_in=[rows[place].variant for place in order if place not in out],
        holds_on_new_cases=race.holds_on_new_cases,
    )
    if is_over:
        name, points = rows[race.leader].variant, f"{epsilon * 100:g}"
        cases = "this case" if size == 1 else f"these {size:,} cases"
        text = (
            f"{name} is best on {cases}: with 95% confidence, running the full matrix would put "
            f"no variant more than {points} point{'s' * (points != '1')} ahead of it."
        )
        return order, Verdict("best_on_cases", name, text), report
    names = (
        report.still_in if len(report.still_in) <= 5 else [counted(len(report.still_in), "variant")]
    )
    return order, Verdict("incomplete", None, f"Undecided; still in: {', '.join(names)}."), report


def as_a_race(sheet: Sheet, epsilon: float, seed: int) -> Sheet:
    """The cells of a full table that a race would have run."""
    if sheet.epsilon is not None:
        raise InputError(f"{sheet.board} was a race already. `bakeoff show` prints its result.")
    sheet, is_paired = on_shared_cases(sheet)
    if len(sheet.entries) < 2 or not (is_paired and sheet.bounded):
        raise InputError("A race needs two or more variants on the same cases, scored from 0 to 1.")
    cases = sorted(sheet.cases, key=lambda case: place_in_race(seed, case))
    places = {case: place for place, case in enumerate(cases)}
    moves = np.array([places[case] for case in sheet.cases])
    shuffled = replace(sheet, cases=cases, entries=[entry.moved(moves) for entry in sheet.entries])
    grid = grid_of(shuffled)
    reps, every = int(grid.planned.min()), np.arange(len(cases))
    race = _replayed(grid, epsilon, reps)
    shots = sheet.run.shots if sheet.run else 1
    return replace(
        shuffled,
        entries=[
            entry.moved(np.where(every < taken, every, -1))
            for entry, taken in zip(shuffled.entries, race.taken, strict=True)
        ],
        run=Run(sheet.board, "", seed, reps, shots, 1, len(cases), [], "", {}, epsilon=epsilon),
        notes=[*sheet.notes, f"A replay, in the order that seed {seed} gives. No call was made."],
    )
