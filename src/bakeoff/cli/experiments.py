"""`bakeoff experiment`: A/B tests on a live board."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from bakeoff.cli.common import Count, board_argument, open_board, results
from bakeoff.cli.printing import say

if TYPE_CHECKING:
    from bakeoff.live.board import Board
    from bakeoff.records.experiment import Event
    from bakeoff.records.result import Shown


@click.group()
def experiment() -> None:
    """A/B test challengers on live traffic, and promote one."""


@experiment.command()
@board_argument
@click.option("--control", metavar="VARIANT", help="The variant to beat.  [default: the champion]")
@click.option(
    "--challenger",
    "challengers",
    multiple=True,
    metavar="A,B",
    help="The variants to try against it.",
)
@click.option(
    "--from-eval", metavar="BOARD[@RUN]", help="Enter an eval's winner, or its --challenger."
)
@click.option(
    "--fraction",
    type=float,
    metavar="SHARE",
    help="The challengers' share of traffic.  [default: 0.1]",
)
@click.option(
    "--min-samples",
    type=Count(),
    help="Observations in each arm before a promotion.  [default: 50]",
)
@click.option(
    "--threshold", type=float, metavar="SCORE", help="The lift worth switching for.  [default: 0.1]"
)
@click.option(
    "--window", metavar="DURATION", help="How long to wait for an outcome.  [default: 1h]"
)
@click.option(
    "--missing", type=float, metavar="SCORE", help="What no outcome counts as.  [default: 0]"
)
@click.option(
    "--metric",
    type=click.Choice(["success", "rating"]),
    help="What is compared.  [default: success]",
)
@click.option("--ramp/--no-ramp", default=None, help="Raise the share from 10% to 25% to 50%.")
@click.option("--auto-promote/--no-auto-promote", default=None, help="Promote on the verdict.")
@click.option(
    "--replace", is_flag=True, help="Discard a running experiment that has other settings."
)
@click.option("--restart", is_flag=True, help="Start afresh, even with the same settings.")
@results
def start(
    board: str,
    store: str | None,
    challengers: Sequence[str],
    from_eval: str | None,
    **options: Any,
) -> "Shown":
    """Start an experiment.

    Repeating the command changes nothing. bakeoff.toml can change the defaults.
    """
    from bakeoff.live.board import one_commit
    from bakeoff.live.entering import enter

    live = open_board(board, store, new=True)
    challengers = _challengers(challengers, live, from_eval, store)
    with one_commit(live, wait=True):  # a start that is refused must leave no variant to be served
        before = live.history()
        if from_eval:
            enter(live, from_eval, options["control"], challengers)
        live.start_experiment(challengers=challengers, wait=True, **options)
        if live.history() == before:
            say("This experiment has been started before. To start it afresh, use --restart.")
    return live.experiment()


@experiment.command()
@partial(board_argument, required=False)
@results
def status(board: str | None, store: str | None) -> "Shown":
    """Show the verdict, the evidence and each arm.

    With no BOARD, it is the board last written to.
    """
    return open_board(board, store).experiment()


@experiment.command()
@board_argument
@click.argument("share", type=float)
@results
def fraction(board: str, share: float, store: str | None) -> "Shown":
    """Change the challengers' share of new traffic."""
    live = open_board(board, store)
    live.set_fraction(share)
    return live.experiment()


@experiment.command()
@board_argument
@results
def stop(board: str, store: str | None) -> "Shown":
    """End the experiment, and keep the champion."""
    return _told(open_board(board, store).stop_experiment())


@experiment.command()
@board_argument
@click.argument("variant", required=False)
@click.option("--force", is_flag=True, help="Even against the verdict.")
@results
def promote(board: str, variant: str | None, force: bool, store: str | None) -> "Shown":
    """Give a challenger all traffic."""
    return _told(open_board(board, store).promote(variant, force=force))


@experiment.command()
@board_argument
@results
def rollback(board: str, store: str | None) -> "Shown":
    """Undo the latest promotion."""
    return _told(open_board(board, store).rollback())


@experiment.command()
@partial(board_argument, required=False)
@results
def history(board: str | None, store: str | None) -> "Shown":
    """List starts, verdicts, promotions and rollbacks. JSON has each one's evidence."""
    from bakeoff.records.listing import Listing

    events = open_board(board, store).history()
    return Listing("History", events, ["at", "kind", "text"], "Nothing has happened yet.")


def _challengers(
    given: Sequence[str], live: "Board", source: str | None, store: str | None
) -> list[str]:
    """Found before the store is locked, since ranking an eval for its winner can be slow."""
    from bakeoff.live.from_eval import winner_of
    from bakeoff.records.validation import listed
    from bakeoff.store.database import Database
    from bakeoff.store.runs import run_named

    known = [variant.id for variant in live.variants()]
    if source:
        with Database(store) as db:
            known += [variant.name for variant in run_named(db, source).run.variants]
            given = given or [winner_of(db, source)]
    return listed(given, known)


def _told(event: "Event") -> "Shown":
    from bakeoff.records.listing import Item

    return Item(event.text, event)
