"""Commands for an app in any language: route, record and rate."""

from typing import TYPE_CHECKING, Any

import click

from bakeoff.cli.common import Count, board_argument, open_board, results, store_option

if TYPE_CHECKING:
    from bakeoff.records.result import Shown

_RATINGS = {"-1": -1, "0": 0, "1": 1, "+1": 1, "down": -1, "up": 1}
_rating = click.Choice(list(_RATINGS))


@click.command()
@board_argument
@click.option("--key", metavar="KEY", help="A user's or a session's id, which keeps its variant.")
@click.option(
    "--policy",
    type=click.Choice(["thompson", "wilson", "champion"]),
    metavar="POLICY",
    help="How to pick if there has been no experiment: thompson, wilson or champion.  "
    "[default: thompson on a role, else champion]",
)
@results
def route(board: str, store: str | None, **options: Any) -> "Shown":
    """Choose the variant for a request.

    Prints the assignment's id and the variant; --format json adds the prompt and the model.
    """
    from bakeoff.records.listing import Item

    assignment = open_board(board, store, new=True).route(**options)
    return Item(f"{assignment.id} {assignment.variant}", assignment)


@click.command()
@board_argument
@click.argument("variant", required=False)
@click.option("--assignment", metavar="ID", help="From `bakeoff route`, in place of VARIANT.")
@click.option("--success/--failure", default=None, help="Whether the variant did the job.")
@click.option("--score", type=float, metavar="SCORE", help="From 0 to 1, in place of --success.")
@click.option("--error", metavar="TEXT", help="It crashed: a failure, with this cause.")
@click.option("--latency-ms", type=float, metavar="MS", help="How long it took.")
@click.option("--input-tokens", type=Count(0), help="The tokens that it was sent.")
@click.option("--output-tokens", type=Count(0), help="The tokens that it wrote.")
@click.option("--cost-usd", type=float, metavar="USD", help="What it cost.")
@click.option("--rating", type=_rating, metavar="RATING", help="1 or up, 0, -1 or down.")
@click.option("--session", metavar="NAME", help="The session that it was part of.")
@click.option("--tag", "tags", multiple=True, help="A label to store with it. May be repeated.")
@click.option("--at", metavar="WHEN", help="An ISO date and time.  [default: now]")
@click.option("--id", metavar="ID", help="Makes sending this again harmless.")
@results
def record(
    board: str, store: str | None, rating: str | None, tags: tuple[str, ...], **fields: Any
) -> "Shown":
    """Store how a variant did, and print the outcome's id."""
    from bakeoff.records.listing import Item

    fields |= {"rating": _RATINGS.get(rating or ""), "tags": list(tags) or None}
    uid = open_board(board, store, new=True).record(**fields)
    return Item(uid, {"id": uid})


@click.command(context_settings={"ignore_unknown_options": True})  # so that -1 is not a flag
@board_argument
@click.argument("id")
@click.argument("rating", type=_rating, metavar="RATING")
@store_option
def rate(board: str, id: str, rating: str, store: str | None) -> None:
    """Rate an outcome or an assignment.

    ID is what `record` or `route` printed. RATING is 1 or up, 0, -1 or down.
    """
    open_board(board, store, new=True).rate(id, _RATINGS[rating])


COMMANDS = [route, record, rate]
