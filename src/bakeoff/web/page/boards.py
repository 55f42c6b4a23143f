"""From a board's address to one of its views. A name here is never read as a path."""

from collections.abc import Callable, Mapping

from bakeoff.ranking.sources import Live
from bakeoff.ranking.studies import Study
from bakeoff.records.errors import InputError, unknown
from bakeoff.store.boards import find_board, roles_of
from bakeoff.store.runs import run_named
from bakeoff.web.page import cases, evals, live
from bakeoff.web.page.visit import Link, View, Visit, address

_OF_EVALS: Mapping[str, Callable[[Visit, Study, str], View]] = {
    "": evals.standings,
    "cases": cases.grid,
    "case": cases.one_case,
    "compare": evals.compare,
    "runs": evals.runs,
}
_OF_LIVE: Mapping[str, Callable[[Visit, Live], View]] = {
    "": live.standings,
    "roles": live.roles,
    "experiment": live.experiment,
    "compare": live.compare,
}


def view_of(visit: Visit, source: str, tab: str) -> View:
    db, (name, _, run), role = visit.db, source.partition("@"), visit.query.get("role")
    board = find_board(db, f"{name}/{role}" if role else name)
    trail = [Link(name, address(name))]
    if tab not in (views := _OF_EVALS if board.kind == "eval" else _OF_LIVE):
        raise unknown("view", tab, filter(None, views), board.name)
    if board.kind == "eval":
        with visit.shelf.study(board, run_named(db, source)) as study:
            view = _OF_EVALS[tab](visit, study, source)
        view = view._replace(progress=evals.progress_of(study))
        trail += [Link(f"run {study.run.number}", address(source))] if run else []
        hidden = "case"
    elif run:
        raise InputError(f"{name!r} is a live board: it has no runs.")
    else:
        view, source = _OF_LIVE[tab](visit, Live(db, board)), board.name
        trail += [Link(role, address(source))] if role else []
        hidden = "" if roles_of(db, board.name) else "roles"
    current = "cases" if tab == "case" else tab
    tabs = [
        Link(each.capitalize() or "Standings", address(source, each), each == current)
        for each in views
        if not each or each != hidden
    ]
    return view._replace(trail=trail, tabs=tabs)
