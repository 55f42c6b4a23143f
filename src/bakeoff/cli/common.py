"""What the commands share: the store and output options, and printing."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from bakeoff.live.board import Board
    from bakeoff.records.result import Shown

F = TypeVar("F", bound=Callable[..., Any])

BAD_INPUT, INCOMPLETE, INTERRUPTED = 2, 3, 130
_SUFFIXES = {".md": "markdown", ".json": "json", ".csv": "csv", ".html": "html"}

store_option = click.option(
    "--store", metavar="PATH", help="The store.  [default: $BAKEOFF_STORE or .bakeoff/bakeoff.db]"
)


def _writable(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.absolute().parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


def output_options(command: F) -> F:
    command = click.option(
        "--output",
        "-o",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        callback=_writable,
        help="Write to this file, in the format of its suffix unless --format is given.",
    )(command)
    formats = click.Choice(["table", *_SUFFIXES.values()], case_sensitive=False)
    return click.option("--format", type=formats, help="[default: table]")(command)


def names_option(flag: str, help: str) -> Callable[[F], F]:
    """A list of names: separated by commas, or with the flag repeated."""
    return click.option(
        flag, multiple=True, metavar="A,B", callback=lambda _c, _p, names: names or None, help=help
    )


def results(command: Callable[..., "Shown"]) -> Callable[..., None]:
    """Give a command --store, --format and --output, and print what it returns."""

    @store_option
    @output_options
    @wraps(command)
    def printing(format: str | None, output: Path | None, **options: Any) -> None:
        emit(command(**options), format, output)

    return printing


def open_board(name: str | None, store: str | None, new: bool = False) -> "Board":
    """Unless it may be `new`, the board must exist; with no name, it is the one last written to."""
    from bakeoff.live.board import Board
    from bakeoff.readers.settings import read_settings
    from bakeoff.records.names import role_board_name
    from bakeoff.store.boards import find_board
    from bakeoff.store.database import Database

    name = name and role_board_name(name)
    if not (name and (new or read_settings(name).prompts)):
        with Database(store) as db:
            name = find_board(db, name).name
    return Board(name, store)


def format_for(format: str | None, output: Path | None) -> str:
    return format or _SUFFIXES.get(output.suffix.lower() if output else "", "table")


def emit(result: "Shown", format: str | None, output: Path | None) -> None:
    import shutil

    from bakeoff.records.errors import InputError
    from bakeoff.render.formats import render

    format = format_for(format, output)
    if output is None:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        sys.stdout.writelines(render(result, format, shutil.get_terminal_size().columns, colour))
        sys.stdout.flush()
        return
    try:
        with output.open("w", encoding="utf-8", newline="") as file:
            file.writelines(render(result, format))
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error


def say(text: str) -> None:
    """A note for the user, on stderr."""
    from bakeoff.render.text import printable

    print(printable(text), file=sys.stderr, flush=True)
