"""Commands that change what a store holds: import and reset."""

import sys
from pathlib import Path

import click

from bakeoff.cli.common import say, store_option


@click.command("import")
@click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path)
)
@click.option("--board", required=True, help="The board to add them to.")
@store_option
def import_(paths: tuple[Path, ...], board: str, store: str | None) -> None:
    """Store the outcomes in files. Importing twice adds nothing."""
    from bakeoff.readers.logs import read_log
    from bakeoff.records.names import role_board_name
    from bakeoff.records.numbers import counted
    from bakeoff.store.database import Database
    from bakeoff.store.importing import import_logs

    name, logs = role_board_name(board), [read_log(path) for path in paths]
    with Database(store, create=True) as db:
        added = import_logs(db, name, logs)
    read = sum(len(outcomes) for log in logs for outcomes in log.values())
    say(f"Added {counted(added, 'outcome')} to {name}; {read - added:,} were there already.")


@click.command()
@click.argument("board")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--undo", is_flag=True, help="Bring back what the last reset set aside.")
@click.option("--purge", is_flag=True, help="Delete it for good, with all that was set aside.")
@store_option
def reset(board: str, yes: bool, undo: bool, purge: bool, store: str | None) -> None:
    """Empty a board. Its prompts, champion and roles stay."""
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
        back = shlex.join(
            ["bakeoff", "reset", board, "--undo", *(["--store", store] if store else [])]
        )
        say(f"Purged {board}." if purge else f"Set aside {held}. To bring them back: {back}")
        if roles := roles_of(db, board):
            say(f"Its roles are boards of their own, and were not reset: {', '.join(roles)}.")


COMMANDS = [import_, reset]
