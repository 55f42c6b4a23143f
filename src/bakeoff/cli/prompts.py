"""`bakeoff prompts`: the variants of a board and its roles."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bakeoff.cli.common import board_argument, names_option, open_board, results

if TYPE_CHECKING:
    from bakeoff.records.live import LiveVariant
    from bakeoff.records.result import Shown


@click.group()
def prompts() -> None:
    """Register prompts by role, and pick the best."""


@prompts.command()
@board_argument
@click.argument("id", required=False)
@click.option("--name", metavar="NAME", help="A name for people.")
@click.option("--prompt", help="The system prompt.  [default: the role's default]")
@click.option("--prompt-file", type=click.Path(path_type=Path), help="A file that holds it.")
@click.option("--model", metavar="NAME", help="The model to use with it.")
@click.option("--default", is_flag=True, help="Make it the role's default.")
@click.option(
    "--from-eval", metavar="BOARD[@RUN]", help="Take an eval's winner, with prompt and model."
)
@click.option(
    "--variant", metavar="VARIANT", help="With --from-eval: this variant, in place of the winner."
)
@click.option("--starters", is_flag=True, help="Add four starter prompts, in place of ID.")
@results
def add(
    board: str,
    store: str | None,
    id: str | None,
    prompt_file: Path | None,
    from_eval: str | None,
    variant: str | None,
    starters: bool,
    **fields: Any,
) -> "Shown":
    """Add a prompt, or edit what is given of one. New wording starts a fresh record."""
    from bakeoff.readers.files import read_text

    is_own = prompt_file or any(fields.values()) or not (from_eval or starters)
    if sum(map(bool, (is_own, from_eval, starters))) > 1 or (variant and not from_eval):
        raise click.UsageError("Give a prompt of your own, --from-eval or --starters: one of them.")
    live = open_board(board, store, new=True)
    if starters:
        return _listed(live.register_starters(wait=True))
    if from_eval:
        return _listed([live.register_from_eval(from_eval, variant, id=id)])
    if id is None or (prompt_file and fields["prompt"]):
        raise click.UsageError("Give an ID, and at most one of --prompt and --prompt-file.")
    if prompt_file:
        fields["prompt"] = read_text(prompt_file)
    return _listed([live.register(id, wait=True, **fields)])


@prompts.command("list")
@board_argument
@click.argument("id", required=False)
@results
def list_(board: str, id: str | None, store: str | None) -> "Shown":
    """List a board's prompts, or look one up by ID in any role."""
    live = open_board(board, store)
    return _listed([live.variant(id)] if id else live.variants())


@prompts.command()
@board_argument
@names_option("--tried", "For a retry: the best apart from these.")
@results
def best(board: str, tried: tuple[str, ...] | None, store: str | None) -> "Shown":
    """Print the best prompt's id; --format json adds its text."""
    from bakeoff.records.errors import InputError
    from bakeoff.records.listing import Item
    from bakeoff.records.validation import listed

    live = open_board(board, store)
    names = listed(tried or (), (each.id for each in live.variants()))
    variant = live.next_best(*names)
    if variant is None:
        raise InputError(f"Every variant of {live.name} has been tried.")
    return Item(variant.id, variant)


def _listed(variants: "list[LiveVariant]") -> "Shown":
    from bakeoff.records.listing import Listing

    columns = ["id", "role", "default", "model", "prompt"]
    return Listing(
        "Prompts", variants, columns, "No prompts yet. Add one with `bakeoff prompts add`."
    )
