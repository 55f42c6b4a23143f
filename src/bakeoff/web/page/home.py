"""The first view: every board, with its verdict."""

import time
from typing import NamedTuple

from bakeoff.ranking.sources import Live
from bakeoff.records.numbers import Scale, counted
from bakeoff.records.standings import Standings
from bakeoff.render.blocks import Line
from bakeoff.render.formats import lay_out
from bakeoff.render.parts import verdict_line
from bakeoff.store.boards import StoredBoard, all_boards
from bakeoff.store.runs import find_run
from bakeoff.web.page import evals, live
from bakeoff.web.page.visit import Progress, View, Visit

# Runs past this many cells, in all, are ranked when they are opened and not for this list.
_CELLS_TO_RANK = 250_000
_LEADERS = 3


class Card(NamedTuple):
    name: str
    kind: str
    facts: list[str]
    verdict: Line | None
    leaders: list[tuple[str, str]]
    progress: Progress | None = None


def boards(visit: Visit) -> View:
    cards, allowance, written = [], _CELLS_TO_RANK, dict[str, float]()
    every = {board.name: board for board in all_boards(visit.db)}
    for name, board in every.items():  # a write to a role is news of its board
        written.setdefault(name.partition("/")[0], board.written_at)
    for name, at in written.items():
        if every[name].kind == "live":
            card = _live_card(visit, every[name])
        else:
            card, allowance = _eval_card(visit, every[name], allowance)
        cards.append(card._replace(facts=[*card.facts, _ago(time.time() - at)]))
    return View("home", values={"cards": cards})


def _eval_card(visit: Visit, board: StoredBoard, allowance: int) -> tuple[Card, int]:
    with visit.shelf.study(board, find_run(visit.db, board.name)) as study:
        run = study.run
        is_cheap = run.cells <= allowance
        found = evals.ranked_in(study).standings if is_cheap or study.is_loaded else None
    card = Card(
        board.name,
        "eval" if run.epsilon is None else "race",
        [f"run {run.number}", counted(len(run.variants), "variant"), counted(run.cases, "case")],
        verdict_line(found.verdict) if found else None,
        _leaders(found) if found else [],
        evals.progress_of(study),
    )
    return card, allowance - run.cells * is_cheap


def _live_card(visit: Visit, board: StoredBoard) -> Card:
    found = live.standings_of(Live(visit.db, board))
    parts = [found, *found.roles.values()]
    facts = [counted(sum(row.outcomes for part in parts for row in part.rows), "outcome")]
    facts += [counted(len(found.roles), "role")] if found.roles else []
    is_testing = any(part.experiment and not part.experiment.ended for part in parts)
    kind = "experiment" if is_testing else "live"
    if found.roles and not found.rows:
        leaders = [(role, part.verdict.variant or "–") for role, part in found.roles.items()]
        return Card(board.name, kind, facts, Line("The leading prompt of each role."), leaders)
    news = found.experiment if found.experiment and not found.experiment.ended else found
    verdict = next(line for line in lay_out(news) if isinstance(line, Line) and line.is_verdict)
    return Card(board.name, kind, facts, verdict, _leaders(found))


def _leaders(found: Standings) -> list[tuple[str, str]]:
    if race := found.race:  # its scores are on different cases, and no ranking
        return [("Cells run", f"{race.cells_run:,} of {race.cells_in_matrix:,}")]
    return [(row.variant, Scale(found.bounded).score(row.score)) for row in found.rows[:_LEADERS]]


def _ago(seconds: float) -> str:
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"
