"""Endpoints that read results, as the commands print them with `--format json`."""

import time
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get
from litestar.params import Parameter

from bakeoff.ranking.inventory import BoardLine, RunLine, list_boards, list_runs
from bakeoff.ranking.questions import comparison_in, standings_in
from bakeoff.ranking.sources import stored
from bakeoff.ranking.views import RankBy, View
from bakeoff.records.standings import Comparison, Standings
from bakeoff.store.database import Database
from bakeoff.web.boards import Target
from bakeoff.web.errors import as_json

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
def boards(request: Request[Any, Any, Any]) -> Response[BoardList]:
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
    target: Target,
    rank_by: RankBy | None = None,
    since: _Since = None,
    top_k: Annotated[int | None, Parameter(ge=1)] = None,
    by: Annotated[str | None, Parameter(description="For evals: a field of the cases.")] = None,
) -> Response[Standings | StandingsByRole]:
    """Ranked rows and the verdict. `BOARD@RUN` and `BOARD@previous` pick an eval's run."""
    view = View(rank_by, since, top_k, by)
    with target.snapshot() as db:
        return as_json(standings_in(stored(db, [target.name]), view, None, time.time()).to_dict())


@get("/compare", sync_to_thread=True)
def compare(target: Target, a: str, b: str, since: _Since = None) -> Response[Comparison]:
    """Variant `a` against variant `b`."""
    with target.snapshot() as db:
        return as_json(comparison_in(stored(db, [target.name]), a, b, since, None, time.time()))


HANDLERS = [runs, standings, compare]
