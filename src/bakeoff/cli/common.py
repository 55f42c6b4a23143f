"""The options and arguments that commands share."""

from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bakeoff.cli.printing import IMAGES, emit

if TYPE_CHECKING:
    from bakeoff.live.board import Board
    from bakeoff.records.choices import Choices
    from bakeoff.records.result import Shown

F = TypeVar("F", bound=Callable[..., Any])

BAD_INPUT, INCOMPLETE, INTERRUPTED, PIPE_CLOSED = 2, 3, 130, 141
_SUFFIXES = {".md": "markdown", ".json": "json", ".csv": "csv", ".html": "html"}
# Other programs would take a file of one of these names for what it is not.
_FOREIGN = (".jsonl", ".tsv", ".xlsx", ".parquet", ".yaml", ".yml", ".xml", ".pdf", ".jpg", ".gz")

store_option = click.option(
    "--store",
    metavar="PATH|URL",
    help="Where results are kept.  [default: $BAKEOFF_STORE or .bakeoff/bakeoff.db]",
)
epsilon_option = click.option(
    "--epsilon",
    type=float,
    metavar="SCORE",
    help="The lead that a race may overlook.  [default: 0.01]",
)


class Count(click.types.IntParamType):
    """A whole number, without the `[x>=1]` that IntRange adds to help and errors."""

    name = "N"

    def __init__(self, least: int = 1) -> None:
        self._least = least

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not str(value).isdecimal() or int(value) < self._least:
            self.fail(f"{value!r} is not a whole number, {self._least} or more.", param, ctx)
        return int(value)


class WithOptionalValues(click.Command):
    """Reads `--resume eval.py` as the bare flag and then the argument, if that has no other."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.MissingParameter:
            bare = {
                option.opts[0]: f"{option.opts[0]}={option.flag_value}"
                for option in self.params
                if isinstance(option, click.Option) and isinstance(option.flag_value, str)
            }
            ctx.params.clear()
            return super().parse_args(ctx, [bare.get(arg, arg) for arg in args])


def store_flag(store: str | None) -> list[str]:
    """For a command that is printed for the user to run."""
    from bakeoff.store.locations import without_password

    return ["--store", without_password(store)] if store else []


def _in_a_folder(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.absolute().parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


def file_option(*flags: str, help: str) -> Callable[[F], F]:
    """A file to write, which is refused before any work is done if it cannot be."""
    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option(*flags, type=kind, metavar="PATH", callback=_in_a_folder, help=help)


def output_options(command: Callable[..., None], usual: str = "table") -> Callable[..., None]:
    """Give a command --format and --output. Its `format` is settled before it does any work."""

    @click.option(
        "--format",
        type=click.Choice(["table", *_SUFFIXES.values()], case_sensitive=False),
        metavar="FORMAT",
        help=f"table, markdown, json, csv or html.  [default: {usual}]",
    )
    @file_option(
        "--output",
        "-o",
        help="Write to this file, in the format of its suffix unless --format is given. "
        "A .svg or .png file gets the charts.",
    )
    @wraps(command)
    def settled(format: str | None, output: Path | None, **options: Any) -> None:
        command(format=format or _format_of(output) or usual, output=output, **options)

    return settled


def _format_of(output: Path | None) -> str | None:
    from bakeoff.records.errors import InputError, missing_extra

    suffix, formats = output.suffix.lower() if output else "", _SUFFIXES | IMAGES
    if suffix in _FOREIGN:
        raise InputError(
            f"Cannot write {output}: name it {', '.join(formats)} or .txt, or give a --format. "
            "`bakeoff export` writes outcomes as JSONL or Parquet."
        )
    if suffix == ".png" and not find_spec("vl_convert"):
        raise missing_extra("A PNG", "web")
    return formats.get(suffix)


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


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Without those that were left out, so that the library's defaults apply."""
    return {name: value for name, value in options.items() if value is not None}


def results(command: Callable[..., "Shown"]) -> Callable[..., None]:
    """Give a command --store, --format and --output, and print what it returns."""

    @store_option
    @output_options
    @wraps(command)
    def printing(format: str, output: Path | None, **options: Any) -> None:
        emit(command(**options), format, output)

    return printing


def board_argument(command: Callable[..., Any], required: bool = True) -> Callable[..., Any]:
    """Give a command a live BOARD, whose role may be named apart."""

    @click.argument("board", required=required)
    @click.option("--role", metavar="ROLE", help="The same as writing BOARD/ROLE.")
    @wraps(command)
    def named(board: str | None, role: str | None, **options: Any) -> Any:
        if role is not None and board is None:
            raise click.UsageError("--role needs a BOARD.")
        return command(board=board if role is None else f"{board}/{role}", **options)

    return named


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
