"""Endpoints that read results, as the commands print them with `--format json`."""

import time
from collections.abc import Callable, Hashable
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get
from litestar.params import Parameter

from bakeoff.ranking.inventory import BoardLine, RunLine, list_boards, list_runs
from bakeoff.ranking.questions import comparison_in, standings_in
from bakeoff.ranking.sources import Live, stored
from bakeoff.ranking.studies import Shelf
from bakeoff.ranking.views import RankBy, View
from bakeoff.records.result import Shown
from bakeoff.records.sheet import Sheet
from bakeoff.records.standings import Comparison, Standings
from bakeoff.store.boards import find_board
from bakeoff.store.database import Database
from bakeoff.store.runs import run_named
from bakeoff.web.boards import Target
from bakeoff.web.errors import as_json

_Request = Request[Any, Any, Any]
_Since = Annotated[str | None, Parameter(description="For live boards: a time, or such as 7d.")]


class BoardList(msgspec.Struct):
    boards: list[BoardLine]


class RunList(msgspec.Struct):
    runs: list[RunLine]


class StandingsByRole(msgspec.Struct):
    """Of a board whose outcomes are all in its roles."""

    board: str
    roles: dict[str, Standings]
    rows: None = None  # never sent: it keeps the schema's two alternatives from overlapping


@get("/boards", sync_to_thread=True)
def boards(request: _Request) -> Response[BoardList]:
    """Every board, the one last written to first."""
    with Database(request.app.state.boards.store) as db, db.transaction(write=False):
        return as_json(list_boards(db).to_dict())


@get("/runs", sync_to_thread=True)
def runs(target: Target) -> Response[RunList]:
    """An eval's runs, the latest first."""
    with target.snapshot() as db:
        return as_json(list_runs(db, target.name).to_dict())


@get("/standings", sync_to_thread=True)
def standings(
    request: _Request,
    target: Target,
    rank_by: RankBy | None = None,
    since: _Since = None,
    top_k: Annotated[int | None, Parameter(ge=1)] = None,
    by: Annotated[str | None, Parameter(description="For evals: a field of the cases.")] = None,
) -> Response[Standings | StandingsByRole]:
    """Ranked rows and the verdict. `BOARD@RUN` and `BOARD@previous` pick an eval's run."""
    view = View(rank_by, since, top_k, by)
    return _answer(request, target, view, lambda on: standings_in(on, view, None, time.time()))


@get("/compare", sync_to_thread=True)
def compare(
    request: _Request, target: Target, a: str, b: str, since: _Since = None
) -> Response[Comparison]:
    """Variant `a` against variant `b`."""
    return _answer(
        request, target, (a, b, since), lambda on: comparison_in(on, a, b, since, None, time.time())
    )


def _answer(
    request: _Request, target: Target, question: Hashable, ask: Callable[[Live | Sheet], Shown]
) -> Response[Any]:
    """A finished run is read once for the page and every client. Any other is read anew, since a
    client may act on the answer, but by one request at a time, so that memory stays bounded."""
    shelf: Shelf = request.app.state.shelf
    with target.snapshot() as db:
        board = find_board(db, target.name.partition("@")[0])

        def anew() -> Shown:
            return ask(stored(db, [target.name]))

        if board.kind == "live":
            return as_json(anew().to_dict())
        with shelf.study(board, run_named(db, target.name)) as study:
            if not study.is_final:
                return as_json(anew().to_dict())
            return as_json(study.once(("api", question), lambda: ask(study.sheet)).to_dict())


HANDLERS = [runs, standings, compare]
