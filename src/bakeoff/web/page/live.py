"""The views of a live board: its standings, its roles' prompts and its experiment."""

import time
from collections import Counter

from msgspec.structs import replace

from bakeoff.ranking import views
from bakeoff.ranking.questions import comparison_in, standings_in
from bakeoff.ranking.sources import Live
from bakeoff.ranking.trails import status_with_trails
from bakeoff.records.listing import Listing
from bakeoff.records.standings import Standings
from bakeoff.render.blocks import Block, Layout, Line, Quote, Table
from bakeoff.render.formats import lay_out
from bakeoff.render.live import lay_out_experiment
from bakeoff.store.boards import roles_of
from bakeoff.store.experiments import events_of
from bakeoff.store.variants import current_variants
from bakeoff.web.page.evals import pair_view
from bakeoff.web.page.visit import Link, View, Visit, address

_UNTESTED: Layout = [Line("Experiment", "title")]


def standings_of(found: Live) -> Standings:
    return standings_in(found, views.View(), None, time.time())


def standings(visit: Visit, found: Live) -> View:
    every = standings_of(found)
    if every.roles and not every.rows:
        return roles(visit, found)
    return View("live", _with_prompts(found, every), {"standings": every})


def roles(visit: Visit, found: Live) -> View:
    every, boards = standings_of(found), roles_of(found.db, found.board.name)
    links = [Link("All", address(every.board, "roles"), is_current=True)]
    links += [Link(role, address(board.name)) for role, board in boards.items()]
    layout: list[Block | list[Line | Quote]] = [Line(f"Roles · {every.board}", "title")]
    for role, board in boards.items():
        layout += _with_prompts(Live(found.db, board), every.roles[role])
    return View("roles", layout, {"roles": links})


def compare(visit: Visit, found: Live) -> View:
    names = [row.variant for row in standings_of(found).rows]
    return pair_view(visit, names, lambda a, b: comparison_in(found, a, b, None, None, time.time()))


def experiment(visit: Visit, found: Live) -> View:
    db, board = found
    status, trails = status_with_trails(db, board.id, time.time()) or (None, None)
    layout = list(lay_out_experiment(status, trails) if status else _UNTESTED)
    events = events_of(db, board.id)[::-1]
    if events:
        [history] = lay_out(Listing("History", events, ["at", "text"], ""))
        assert isinstance(history, Table)
        when, what = history.columns
        layout.append(
            Table([when._replace(head="When"), what._replace(head="Event")], title="History")
        )
    kinds = Counter(event.kind for event in events)
    values = {
        "status": status,
        "can_roll_back": kinds["promote"] > kinds["rollback"],
        "endpoint": lambda action: "/api" + address(board.name, f"experiment/{action}"),
    }
    return View("experiment", layout, values)


def _with_prompts(found: Live, own: Standings) -> list[Block | list[Line | Quote]]:
    variants = current_variants(found.db, found.board.id)
    prompts: list[Line | Quote] = [
        Quote(" · ".join(filter(None, [v.id, "default" * v.default, v.model])), v.prompt)
        for v in (variants[row.variant].variant for row in own.rows)
        if v.prompt
    ]
    return [*lay_out(replace(own, roles={})), prompts]
