"""From the name of a source, a board or a file, to its standings."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from bakeoff.ranking.live import live_standings
from bakeoff.ranking.live_comparison import compare_live
from bakeoff.ranking.sheets import sheet_of, side_by_side
from bakeoff.ranking.standings import compare_in, rank_sheet
from bakeoff.ranking.views import RankBy, View, cut, reranked
from bakeoff.readers.settings import read_settings
from bakeoff.records.errors import InputError
from bakeoff.records.settings import BoardSettings
from bakeoff.records.standings import Comparison, Standings
from bakeoff.records.times import start_of
from bakeoff.records.validation import validated
from bakeoff.store.boards import StoredBoard, board_named, find_board, roles_of
from bakeoff.store.database import MEMORY, Database, Location
from bakeoff.store.importing import import_logs
from bakeoff.store.runs import run_named
from bakeoff.store.variants import current_variants

Source: TypeAlias = str | os.PathLike[str]


def show(
    *sources: Source,
    store: Location = None,
    rank_by: RankBy | None = None,
    since: Any = None,
    top_k: int | None = None,
    by: str | None = None,
) -> Standings:
    """The standings of `BOARD`, `BOARD@RUN`, `BOARD@previous` or a file; by default, of the board
    last written to. `by` breaks an eval's scores down by a case field."""
    view = validated({"rank_by": rank_by, "since": since, "top_k": top_k, "by": by}, View)
    with opened(sources, store) as (db, names):
        return standings_in(db, names, view, None, time.time())


def compare(
    a: str, b: str, *sources: Source, store: Location = None, since: Any = None
) -> Comparison:
    """Variant `a` against variant `b`."""
    with opened(sources, store) as (db, names):
        return comparison_in(db, names, a, b, since, None, time.time())


@contextmanager
def opened(sources: Sequence[Source], store: Location) -> Iterator[tuple[Database, list[str]]]:
    """A snapshot that holds the sources, and their names in it. Files go in a store in memory."""
    names = [os.fspath(source) for source in sources]
    with Database(store) as db, db.transaction(write=False):
        files = [Path(name) for name in names if _is_file(db, name)]
        if not files:
            yield db, names or [""]
            return
    if len(files) < len(names):
        raise InputError("Give boards or files, not both; `bakeoff import` makes a file a board.")
    from bakeoff.readers.logs import read_log

    with Database(MEMORY, create=True) as db:
        name = files[0].name.replace("@", "-")
        import_logs(db, name, [read_log(file) for file in files])
        yield db, [name]


def _is_file(db: Database, name: str) -> bool:
    """A board comes before a file of the same name, which `./NAME` still reaches."""
    return not board_named(db, name.partition("@")[0]) and Path(name).exists()


def live_board(db: Database, names: Sequence[str], since: Any = None) -> StoredBoard | None:
    """The live board that the names mean, or None if they are runs of evals."""
    boards = [find_board(db, name.partition("@")[0] or None) for name in names]
    if all(board.kind == "eval" for board in boards):
        if since is not None:
            raise InputError("--since is for live boards. Pick an eval's run with BOARD@RUN.")
        return None
    if len(boards) > 1 or "@" in names[0]:
        live = next(board.name for board in boards if board.kind == "live")
        raise InputError(f"{live!r} is a live board: it has no runs, and is shown on its own.")
    return boards[0]


def standings_in(
    db: Database, names: Sequence[str], view: View, settings: BoardSettings | None, now: float
) -> Standings:
    board = live_board(db, names, view.since)
    if board is None:
        sheet = side_by_side([sheet_of(run_named(db, name)) for name in names])
        return cut(reranked(rank_sheet(sheet, view.by), view.rank_by), view.top_k)
    if view.by:
        raise InputError("--by is for evals, whose cases have fields.")
    since = None if view.since is None else start_of(view.since, now)

    def ranked(each: StoredBoard) -> Standings:
        own = settings or read_settings(each.name)
        return live_standings(db, each, own, now, view.rank_by, since)

    standings = ranked(board)
    standings.roles = {role: ranked(each) for role, each in roles_of(db, board.name).items()}
    return cut(standings, view.top_k)


def comparison_in(
    db: Database,
    names: Sequence[str],
    a: str,
    b: str,
    since: Any,
    settings: BoardSettings | None,
    now: float,
) -> Comparison:
    board = live_board(db, names, since)
    if board is None:
        return compare_in(side_by_side([sheet_of(run_named(db, name)) for name in names]), a, b)
    holders = (
        each
        for each in (board, *roles_of(db, board.name).values())
        if {a, b} <= current_variants(db, each.id).keys()
    )
    board = next(holders, board)
    start = None if since is None else start_of(since, now)
    return compare_live(db, board, settings or read_settings(board.name), a, b, start)
