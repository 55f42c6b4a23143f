"""Entering an eval's variants in an experiment, without changing what the champion serves."""

import logging
from collections.abc import Sequence

from bakeoff.live.board import Board
from bakeoff.live.from_eval import variant_from_eval
from bakeoff.records.errors import InputError
from bakeoff.records.names import checked_name
from bakeoff.store.experiments import traffic_of
from bakeoff.store.variants import current_variants, revision_of, variant_row

_log = logging.getLogger("bakeoff")


def enter(board: Board, source: str, control: str | None, challengers: Sequence[str]) -> None:
    """Register the challengers, and a control that is new to the board. Call it in `one_commit`."""
    with board._place.changing() as (db, board_id):
        before = traffic_of(db, board_id).champion
        # The control goes first, or a challenger would become the default that it inherits from.
        if control and control not in current_variants(db, board_id):
            variant_row(db, board_id, checked_name("variant name", control))
            try:
                variant_from_eval(db, source, control)
            except InputError:
                _log.warning(
                    "%s takes no prompt from %s; your app supplies its own.", control, source
                )
            else:
                board.register_from_eval(source, control)
        for name in challengers:
            board.register_from_eval(source, name)
        after = traffic_of(db, board_id).champion
    if before and after and revision_of(before.variant) != revision_of(after.variant):
        raise InputError(
            f"{source} would reword {before.variant.id}, the champion of {board.name}, untested. "
            f"Give the new wording an id of its own (`bakeoff prompts add {board.name} NEW_ID "
            f"--from-eval {source}`), and test that with --challenger NEW_ID."
        )
