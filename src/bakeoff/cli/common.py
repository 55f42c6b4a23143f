"""What the commands share: the store and output options, and printing."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from bakeoff.live.board import Board
    from bakeoff.records.choices import Choices
    from bakeoff.records.result import Shown

F = TypeVar("F", bound=Callable[..., Any])

BAD_INPUT, INCOMPLETE, INTERRUPTED = 2, 3, 130
_SUFFIXES = {".md": "markdown", ".json": "json", ".csv": "csv", ".html": "html"}
_IMAGES = {".svg": "svg", ".png": "png"}

store_option = click.option(
    "--store", metavar="PATH|URL", help="[default: $BAKEOFF_STORE or .bakeoff/bakeoff.db]"
)


def store_flag(store: str | None) -> list[str]:
    """For a command that is printed for the user to run."""
    from bakeoff.store.locations import without_password

    return ["--store", without_password(store)] if store else []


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
        help="Write to this file, in the format of its suffix unless --format is given. "
        "A .svg or .png file gets the charts.",
    )(command)
    formats = click.Choice(["table", *_SUFFIXES.values()], case_sensitive=False)
    return click.option("--format", type=formats, help="[default: table]")(command)


def names_option(flag: str, help: str) -> Callable[[F], F]:
    """A list of names: separated by commas, or with the flag repeated."""
    return click.option(
        flag, multiple=True, metavar="A,B", callback=lambda _c, _p, names: names or None, help=help
    )


_READING = {
    "metric": "Which metric or scorer of a file to rank.",
    "task": "Which of a file's tasks to read.",
    "filter": "Which of an lm-evaluation-harness task's filters to read.",
    "variant-column": "A table's column of variants.",
    "case-column": "A table's column of case ids.",
    "score-column": "A table's column of scores.",
}


def reading_options(command: F) -> F:
    for flag, help in reversed(_READING.items()):
        command = click.option(f"--{flag}", metavar="NAME", help=help)(command)
    return command


def choices_among(options: dict[str, Any]) -> "Choices":
    """Take the reading options out of a command's."""
    from bakeoff.records.choices import Choices

    return Choices(**{name: options.pop(name) for name in Choices.__struct_fields__})


def write(path: Path, pieces: Iterable[str] | bytes) -> None:
    from bakeoff.records.errors import InputError

    try:
        if isinstance(pieces, bytes):
            path.write_bytes(pieces)
            return
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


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


def format_for(format: str | None, output: Path | None, usual: str = "table") -> str:
    return format or _SUFFIXES.get(output.suffix.lower() if output else "", usual)


def emit(result: "Shown", format: str | None, output: Path | None) -> None:
    import shutil

    from bakeoff.render.formats import lay_out, render

    if output and not format and (kind := _IMAGES.get(output.suffix.lower())):
        from bakeoff.render.blocks import charts_in
        from bakeoff.render.charts.drawing import image

        write(output, image(charts_in(lay_out(result)), kind))
        return
    if (format := format_for(format, output)) == "csv":  # which has no place for them
        for note in getattr(result, "notes", ()):
            say(note)
    if output is None:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        sys.stdout.writelines(render(result, format, shutil.get_terminal_size().columns, colour))
        sys.stdout.flush()
        return
    write(output, render(result, format))


def say(text: str) -> None:
    """A note for the user, on stderr."""
    from bakeoff.render.text import printable

    print(printable(text), file=sys.stderr, flush=True)
