"""Recording and rating outcomes."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from bakeoff.live.place import Place
from bakeoff.records.errors import InputError
from bakeoff.records.live import LiveVariant
from bakeoff.records.names import checked_name, role_board_name
from bakeoff.records.report import Report, outcome_from
from bakeoff.records.validation import validated
from bakeoff.store.assignments import ASSIGNMENT_ID, Found, add_answer, find_assignment
from bakeoff.store.database import Database
from bakeoff.store.outcomes import (
    add_new_outcome,
    add_outcome,
    keep_early_rating,
    rate_outcome,
    take_early_rating,
)
from bakeoff.store.variants import wording_row

_UNSTORED = re.compile(r"u[0-9a-f]{24}-([^/]*)/(.+)")


def unstored_id(place: Place, variant: str) -> str:
    """The id of an assignment that is not in the store. It carries its role and variant, so that
    any process can still record its outcome."""
    return f"u{os.urandom(12).hex()}-{quote(place.role or '')}/{quote(variant, safe='')}"


def record_variant(place: Place, variant: str | LiveVariant, fields: Mapping[str, Any]) -> str:
    name = variant.id if isinstance(variant, LiveVariant) else checked_name("variant name", variant)
    if len(name) >= 20 and (ASSIGNMENT_ID.fullmatch(name) or _UNSTORED.fullmatch(name)):
        raise InputError(f"{name} is an assignment's id, not a variant. Give it as `assignment`.")
    outcome = outcome_from(name, fields, place.link.now())
    if place.settings.enabled:
        with place.link.writer as db:
            board_id = place.id(db)
            row = wording_row(db, board_id, variant) if isinstance(variant, LiveVariant) else None
            add_outcome(db, board_id, outcome, row)
    return str(outcome.id)


def record_assignment(place: Place, uid: str, fields: Mapping[str, Any]) -> str:
    """An assignment has one outcome, under its own id. An `id` that is given is another name."""
    outcome = outcome_from("", fields, place.link.now())
    alias, outcome.id = outcome.id if fields.get("id") is not None else None, uid
    if not place.settings.enabled:
        return alias or uid
    only = uid if ASSIGNMENT_ID.fullmatch(uid) else None
    with place.link.writer as db, db.transaction(only=only):
        if found := _found(db, place, uid):
            board_id, outcome.variant = found.routed.board_id, found.variant
            outcome.session = outcome.session or found.routed.key
        elif unstored := _unstored(db, place, uid):
            board_id, outcome.variant = unstored
        else:
            raise _unknown(place, "assignment", uid)
        early = None if found and found.early_rating is None else take_early_rating(db, uid)
        if outcome.rating is None:
            outcome.rating = early
        row = found.routed.variant_id if found else None
        if found and not (found.has_outcome or alias):
            add_new_outcome(db, board_id, outcome, found.routed.variant_id)
        elif not add_outcome(db, board_id, outcome, row, alias):
            if early is not None:  # still owed to an outcome that this did not turn out to be
                keep_early_rating(db, uid, early)
            return alias or uid
        if found:
            now = place.link.now()
            add_answer(db, found, "success", outcome.score or 0, now)
            if fields.get("rating") is not None:
                add_answer(db, found, "rating", outcome.rating == 1, now)
    return alias or uid


def rate(place: Place, uid: str, rating: Any) -> None:
    """A later rating replaces an earlier one."""
    checked = validated({"rating": rating}, Report).rating
    if checked is None:
        raise InputError("rating must be one of -1, 0, 1, not None.")
    if not uid.isprintable():
        raise _unknown(place, "assignment or outcome", uid)
    if not place.settings.enabled:
        return
    with place.link.writer as db:
        found, unstored = _found(db, place, uid), _unstored(db, place, uid)
        board_id = found.routed.board_id if found else unstored[0] if unstored else None
        with db.transaction():
            boards = [board_id] if board_id else place.ids_nearest_first(db)
            if rated := next(
                filter(None, (rate_outcome(db, b, uid, checked) for b in boards)), None
            ):
                found = found or _found(db, place, rated)
            elif board_id:
                keep_early_rating(db, uid, checked)
            else:
                raise _unknown(place, "assignment or outcome", uid)
            if found:
                add_answer(db, found, "rating", checked == 1, place.link.now())


def _found(db: Database, place: Place, uid: str) -> Found | None:
    found = find_assignment(db, uid)
    return found if found and place.holds(found.board) else None


def _unstored(db: Database, place: Place, uid: str) -> tuple[int, str] | None:
    if not (match := _UNSTORED.fullmatch(uid)):
        return None
    role, variant = map(unquote, match.groups())
    name = role_board_name("/".join(filter(None, [place.family, role])))
    return Place(name, place.settings, place.link).id(db), checked_name("variant name", variant)


def _unknown(place: Place, kind: str, uid: str) -> InputError:
    return InputError(f"{place.name}: unknown {kind} {uid[:80]!r} in {place.link.path}.")
