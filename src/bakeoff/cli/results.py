"""Commands that read results: show, compare, cases, runs and boards."""

from pathlib import Path
from typing import Any

import click

from bakeoff.cli.common import emit, format_for, names_option, output_options, store_option

_CASES_FOR_READING = 20
_sources = click.argument("sources", nargs=-1, metavar="[SOURCE]...")


@click.command()
@_sources
@click.option("--by", metavar="FIELD", help="Break the scores down by a case field.")
@store_option
@output_options
def show(sources: tuple[str, ...], format: str | None, output: Path | None, **options: Any) -> None:
    """Print standings.

    A SOURCE is BOARD, BOARD@RUN or BOARD@previous. With none, it is the board last written to.
    """
    from bakeoff.ranking import sources as boards

    emit(boards.show(*sources, **options), format, output)


@click.command()
@click.argument("a")
@click.argument("b")
@_sources
@store_option
@output_options
def compare(
    a: str,
    b: str,
    sources: tuple[str, ...],
    format: str | None,
    output: Path | None,
    **options: Any,
) -> None:
    """Set variant A against variant B."""
    from bakeoff.ranking import sources as boards

    emit(boards.compare(a, b, *sources, **options), format, output)


@click.command()
@click.argument("source", required=False)
@click.option("--failures", is_flag=True, help="Only the cells that did not pass.")
@click.option("--disagree", nargs=2, metavar="A B", help="Only where A and B score differently.")
@names_option("--variants", "Only these variants.")
@names_option("--cases", "Only the cases with these ids.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"At most N cases; 0 for all.  [default: {_CASES_FOR_READING}; all in json and csv]",
)
@click.option("--full", is_flag=True, help="Show long text whole, and models' reasoning.")
@store_option
@output_options
def cases(
    source: str | None,
    limit: int | None,
    full: bool,
    store: str | None,
    format: str | None,
    output: Path | None,
    **filters: Any,
) -> None:
    """Show prompts, outputs and errors, case by case."""
    from bakeoff.ranking.cells import list_cells
    from bakeoff.store.database import Database
    from bakeoff.store.runs import run_named

    if limit is None and format_for(format, output) not in ("json", "csv"):
        limit = _CASES_FOR_READING
    with Database(store) as db, db.transaction(write=False):
        listing = list_cells(run_named(db, source), limit=limit or None, **filters)
        listing.full = full
        emit(listing, format, output)


@click.command()
@click.argument("board", required=False)
@store_option
@output_options
def runs(board: str | None, store: str | None, format: str | None, output: Path | None) -> None:
    """List runs, the latest first."""
    from bakeoff.ranking.inventory import list_runs
    from bakeoff.store.database import Database

    with Database(store) as db:
        emit(list_runs(db, board), format, output)


@click.command()
@store_option
@output_options
def boards(store: str | None, format: str | None, output: Path | None) -> None:
    """List the boards in the store."""
    from bakeoff.ranking.inventory import list_boards
    from bakeoff.store.database import Database

    with Database(store) as db:
        emit(list_boards(db), format, output)


COMMANDS = [show, compare, cases, runs, boards]
