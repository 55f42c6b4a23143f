"""Storing the outcomes of users' files: all of them or none, and none twice."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from bakeoff.records.export import ExportedLog, Wording
from bakeoff.records.outcome import Outcome
from bakeoff.store.boards import touch_board
from bakeoff.store.database import Database
from bakeoff.store.outcomes import add_outcome, add_outcomes
from bakeoff.store.variants import current_variants, define, variant_row, wording_row


def import_logs(
    db: Database, board: str, logs: Iterable[Mapping[str | None, Sequence[Outcome]]]
) -> int:
    """Each log holds outcomes by role, or under None. Gives the number that were new."""
    added = 0
    with db.transaction():
        for log in logs:
            for role, outcomes in log.items():
                board_id = touch_board(db, board_for(board, role), "live")
                if not isinstance(log, ExportedLog):
                    added += add_outcomes(db, board_id, outcomes)
                    continue
                own = {place: each for place, each in enumerate(log.wordings) if each.role == role}
                rows = _restore(db, board_id, own)
                for outcome in outcomes:
                    place, assignment = log.origins[role, outcome.id]
                    added += add_outcome(db, board_id, outcome, rows[place], assignment)
        touch_board(db, board, "live")
    return added


def board_for(board: str, role: str | None) -> str:
    return board if role is None else f"{board.partition('/')[0]}/{role}"


def _restore(db: Database, board_id: int, wordings: Mapping[int, Wording]) -> dict[int, int]:
    """The row of each wording. A variant that is registered here goes on serving what it did."""
    serving = [s.variant for s in current_variants(db, board_id).values() if s.variant.registered]
    has_default = any(variant.default for variant in serving)
    rows, current = {}, {}
    for place, wording in wordings.items():
        variant = wording.variant
        if not variant.registered:
            rows[place] = variant_row(db, board_id, variant.id)
            continue
        if has_default:
            variant = replace(variant, default=False, pinned=False)
        if (row := wording_row(db, board_id, variant)) is None:
            define(db, board_id, variant)
        rows[place] = row or variant_row(db, board_id, variant.id)
        if wording.is_current:
            current[variant.id] = variant
    for variant in (current | {variant.id: variant for variant in serving}).values():
        define(db, board_id, variant)
    return rows
