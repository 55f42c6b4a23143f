"""Commands that read results: show, compare, cases, race, runs and boards."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bakeoff.cli.common import (
    Count,
    choices_among,
    epsilon_option,
    given,
    names_option,
    output_options,
    reading_options,
    results,
    store_option,
)
from bakeoff.cli.printing import emit

if TYPE_CHECKING:
    from bakeoff.records.result import Shown

_CASES_FOR_READING = 20
_SOURCES = (
    "A SOURCE is BOARD, BOARD@RUN, BOARD@previous, a file or a folder. With none, it is the board "
    "last written to."
)
_sources = click.argument("sources", nargs=-1, metavar="[SOURCE]...")
_since = click.option(
    "--since", metavar="WHEN", help="Live outcomes since a date, or the last 24h or 7d."
)


@click.command(epilog=_SOURCES)
@_sources
@click.option("--by", metavar="FIELD", help="Break the scores down by a case field.")
@click.option(
    "--rank-by",
    type=click.Choice(["composite", "score", "wilson", "cost", "latency"]),
    metavar="WHAT",
    help="score, cost or latency; on a live board, also composite or wilson.",
)
@_since
@click.option("--top-k", type=Count(), metavar="K", help="Only the first K rows.")
@reading_options
@results
def show(sources: tuple[str, ...], **options: Any) -> "Shown":
    """Print standings."""
    from bakeoff.ranking import questions

    return questions.show(*sources, **options)


@click.command(epilog=_SOURCES)
@click.argument("a")
@click.argument("b")
@_sources
@_since
@reading_options
@results
def compare(a: str, b: str, sources: tuple[str, ...], **options: Any) -> "Shown":
    """Set variant A against variant B."""
    from bakeoff.ranking import questions

    return questions.compare(a, b, *sources, **options)


@click.command(epilog=_SOURCES)
@_sources
@click.option("--failures", is_flag=True, help="Only the cells that did not pass.")
@click.option("--disagree", nargs=2, metavar="A B", help="Only where A and B score differently.")
@names_option("--variants", "Only these variants.")
@names_option("--cases", "Only the cases with these ids.")
@click.option(
    "--limit",
    type=Count(0),
    help=f"At most N cases; 0 for all.  [default: {_CASES_FOR_READING}; all in json and csv]",
)
@click.option("--full", is_flag=True, help="Show long text whole, and models' reasoning.")
@reading_options
@store_option
@output_options
def cases(
    sources: tuple[str, ...],
    limit: int | None,
    full: bool,
    store: str | None,
    format: str,
    output: Path | None,
    **filters: Any,
) -> None:
    """Show prompts, outputs and errors, case by case.

    On a live board, list the latest outcomes.
    """
    from bakeoff.ranking.cells import list_cells, list_outcomes
    from bakeoff.ranking.sources import Live, opened

    if limit is None and format not in ("json", "csv"):
        limit = _CASES_FOR_READING
    with opened(sources, store, choices_among(filters)) as found:
        if isinstance(found, Live):
            emit(list_outcomes(*found, limit=limit or None, **filters), format, output)
            return
        listing = list_cells(found, limit=limit or None, **filters)
        listing.full = full
        emit(listing, format, output, found.notes)


@click.command()
@click.argument("board", required=False)
@results
def runs(board: str | None, store: str | None) -> "Shown":
    """List runs, the latest first."""
    from bakeoff.ranking.inventory import list_runs
    from bakeoff.store.database import Database

    with Database(store) as db, db.transaction(write=False):
        return list_runs(db, board)


@click.command()
@results
def boards(store: str | None) -> "Shown":
    """List the boards in the store."""
    from bakeoff.ranking.inventory import list_boards
    from bakeoff.store.database import Database

    with Database(store) as db, db.transaction(write=False):
        return list_boards(db)


@click.command(epilog=_SOURCES)
@_sources
@epsilon_option
@click.option("--seed", type=int, metavar="N", help="Decides the cases' order.  [default: 0]")
@reading_options
@results
def race(sources: tuple[str, ...], **options: Any) -> "Shown":
    """Replay a race on full results, to see what it would save."""
    from bakeoff.ranking import questions

    return questions.race(*sources, **given(options))


COMMANDS = [show, compare, cases, race, runs, boards]
