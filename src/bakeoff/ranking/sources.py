"""From sources (boards, runs, files, folders and data frames) to what can be ranked."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from bakeoff.ranking.outlines import outlined
from bakeoff.ranking.sheets import check_scales, side_by_side
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.held import sheet_of
from bakeoff.records.sheet import Sheet
from bakeoff.store.boards import StoredBoard, board_named, find_board, refuse_url
from bakeoff.store.database import MEMORY, Database, Location
from bakeoff.store.runs import run_named

# The name of a board or of a run, the path of a file or folder, or a pandas or Polars frame.
Source: TypeAlias = Any


class Live(NamedTuple):
    db: Database
    board: StoredBoard


@contextmanager
def opened(
    sources: Sequence[Source],
    store: Location,
    choices: Choices,
    strict: bool = True,
    whole: bool = False,
) -> Iterator[Live | Sheet]:
    """What the sources hold, on one snapshot of the store. Reading a file stores nothing.

    If `strict`, choices that no file is there to use are an error. A run that is to be cut to fewer
    cases must be read `whole`.
    """
    with Database(store) as db, db.transaction(write=False):
        names = [source for source in sources if _is_board(db, source)]
        files = [source for source in sources if not _is_board(db, source)]
        if not files:
            if strict and choices != Choices():
                raise InputError("--metric and its like are for files; a board has one score.")
            yield stored(db, names or [""], whole)
            return
        from bakeoff.readers.results import read_sources

        sheets, logs = read_sources(files, choices)
        if sheets:
            sheets = [*(sheet_of(run_named(db, name)) for name in names), *sheets]
            check_scales(sheets, choices)
            yield side_by_side(sheets)
            return
    if names:
        raise InputError("A log of live outcomes is shown on its own, or imported to a board.")
    from bakeoff.store.importing import import_logs

    with Database(MEMORY, create=True) as db:
        name = Path(files[0]).name.replace("@", "-")
        import_logs(db, name, logs)
        yield Live(db, find_board(db, name))


def _is_board(db: Database, source: Source) -> bool:
    """A board comes before a file of the same name, which `./NAME` still reaches."""
    if not isinstance(source, str):
        return False
    refuse_url(source)
    if board_named(db, source.partition("@")[0]):
        return True
    if source.endswith(".py"):
        raise InputError(f"{source} is an eval. Name its board: `bakeoff boards` lists them.")
    looks_like_a_file = Path(source).suffix[1:].isalpha() or source.startswith((".", os.sep))
    return not (os.access(source, os.F_OK) or looks_like_a_file)


def stored(db: Database, names: Sequence[str], whole: bool = False) -> Live | Sheet:
    boards = [find_board(db, name.partition("@")[0] or None) for name in names]
    if all(board.kind == "eval" for board in boards):
        read = sheet_of if whole or names[1:] else outlined
        return side_by_side([read(run_named(db, name)) for name in names])
    if len(boards) > 1 or "@" in names[0]:
        live = next(board.name for board in boards if board.kind == "live")
        raise InputError(f"{live!r} is a live board: it has no runs, and is shown on its own.")
    return Live(db, boards[0])


def as_sheet(found: Live | Sheet, purpose: str) -> Sheet:
    if isinstance(found, Live):
        raise InputError(
            f"{purpose} needs cases, and the live board {found.board.name!r} has none."
        )
    return found
