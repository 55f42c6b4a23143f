"""Commands that manage what a store holds: import, export, reset and copy."""

import sys
from pathlib import Path
from typing import Any

import click

from bakeoff.cli.common import file_option, reading_options, store_flag, store_option
from bakeoff.cli.printing import say


@click.command("import")
@click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path)
)
@click.option("--board", required=True, metavar="NAME", help="The board to add them to.")
@reading_options
@store_option
def import_(paths: tuple[Path, ...], **options: Any) -> None:
    """Add result files to a board.

    A PATH is a table, an export, or another tool's logs. Importing twice adds nothing.
    """
    from bakeoff.transfer.importing import import_results

    imported = import_results(*paths, **options)
    for line in (*imported.notes, imported.text):
        say(line)


@click.command()
@click.argument("board", metavar="BOARD[@RUN]")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "parquet"], case_sensitive=False),
    metavar="FORMAT",
    help="jsonl, csv or parquet.  [default: by the suffix of --output, else jsonl]",
)
@file_option("--output", "-o", help="Write to this file.")
@store_option
def export(board: str, output: Path | None, format: str | None, store: str | None) -> None:
    """Write a board's outcomes, in a form that import and gate read."""
    from bakeoff.records.numbers import counted
    from bakeoff.transfer import exporting

    count = exporting.export(board, output, format=format, store=store)
    if output:
        say(f"Wrote {counted(count, 'outcome')} to {output}.")


@click.command()
@click.argument("board")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--undo", is_flag=True, help="Bring back what the last reset set aside.")
@click.option("--purge", is_flag=True, help="Delete it for good, with all that was set aside.")
@store_option
def reset(board: str, yes: bool, undo: bool, purge: bool, store: str | None) -> None:
    """Empty a board, in a way that can be undone. Its prompts, champion and roles stay."""
    import shlex

    from bakeoff.live.resetting import reset_board, undo_reset
    from bakeoff.records.errors import InputError
    from bakeoff.records.numbers import counted
    from bakeoff.store.boards import find_board, roles_of
    from bakeoff.store.database import Database
    from bakeoff.store.resets import contents

    if undo and purge:
        raise click.UsageError("Give --undo or --purge, not both.")
    with Database(store) as db:
        found = find_board(db, board)
        noun = "outcome" if found.kind == "live" else "run"
        if undo:
            undo_reset(db, board)
            say(f"Restored {board}, which now has {counted(contents(db, found), noun)}.")
            return
        held = counted(contents(db, found), noun)
        what = (
            f"Delete for good its {held} and earlier resets" if purge else f"Set aside its {held}"
        )
        if not yes:
            say(f"Reset {board}? {what}. [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise InputError("Nothing was reset. Answer y, or pass --yes.")
        reset_board(db, board, purge)
        back = shlex.join(["bakeoff", "reset", board, "--undo", *store_flag(store)])
        say(f"Purged {board}." if purge else f"Set aside {held}. To undo: {back}")
        if roles := roles_of(db, board):
            say(f"Its roles are boards of their own, and were not reset: {', '.join(roles)}.")


@click.command()
@click.argument("source", metavar="STORE")
@click.argument("destination", metavar="NEW_STORE")
def copy(source: str, destination: str) -> None:
    """Copy one store to a new one, whole.

    Each is the path of a SQLite file, or a postgresql:// URL.
    """
    from bakeoff.records.numbers import counted
    from bakeoff.store.copying import copy_store
    from bakeoff.store.locations import store_path

    say(f"Copied {counted(copy_store(source, destination), 'board')} to {store_path(destination)}.")


COMMANDS = [import_, export, reset, copy]
