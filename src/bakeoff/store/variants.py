"""The variants of live boards. Each wording of one has a row, and a record, of its own."""

from typing import NamedTuple

from bakeoff.records.decoding import reader
from bakeoff.records.encoding import digest, to_json
from bakeoff.records.live import LiveVariant
from bakeoff.store.database import Database

_definition = reader(LiveVariant)
_UNREGISTERED = ""


class StoredVariant(NamedTuple):
    row: int
    variant: LiveVariant


def stored_variant(row: int, name: str, definition: str | None) -> StoredVariant:
    variant = _definition(definition) if definition else LiveVariant(id=name, registered=False)
    return StoredVariant(row, variant)


def current_variants(db: Database, board_id: int) -> dict[str, StoredVariant]:
    """By id, in the order in which they were first seen."""
    rows = db.query(
        "SELECT id, name, definition FROM variants AS v WHERE board_id = ? AND is_current = 1"
        " ORDER BY (SELECT min(id) FROM variants WHERE board_id = v.board_id AND name = v.name)",
        (board_id,),
    )
    return {row[1]: stored_variant(*row) for row in rows}


def variant_at(db: Database, row: int) -> StoredVariant:
    return stored_variant(
        *db.query("SELECT id, name, definition FROM variants WHERE id = ?", (row,))[0]
    )


def variant_row(db: Database, board_id: int, name: str) -> int:
    """The current row of a variant, made if it is new. Call it in a transaction."""
    rows = db.query(
        "SELECT id FROM variants WHERE board_id = ? AND name = ? AND is_current = 1",
        (board_id, name),
    ) or db.query(
        "INSERT INTO variants (board_id, name, revision, is_current) VALUES (?, ?, ?, 1)"
        " RETURNING id",
        (board_id, name, _UNREGISTERED),
    )
    return int(rows[0][0])


def wording_row(db: Database, board_id: int, variant: LiveVariant) -> int | None:
    """The row of this very wording, which an edit may since have replaced."""
    rows = db.query(
        "SELECT id FROM variants WHERE board_id = ? AND name = ? AND revision = ?",
        (board_id, variant.id, revision_of(variant)),
    )
    return int(rows[0][0]) if rows else None


def revision_of(variant: LiveVariant) -> str:
    return digest([variant.prompt, variant.model, variant.model_settings, variant.messages])


def define(db: Database, board_id: int, variant: LiveVariant) -> None:
    """Make this the variant's current wording. Its first definition adopts the outcomes that it
    already has; after that, each wording has only its own."""
    revision, which = revision_of(variant), (board_id, variant.id)
    db.query(
        "UPDATE variants SET is_current = 0,"
        " revision = CASE revision WHEN ? THEN ? ELSE revision END WHERE board_id = ? AND name = ?",
        (_UNREGISTERED, revision, *which),
    )
    db.query(
        "INSERT INTO variants (board_id, name, revision, is_current, definition)"
        " VALUES (?, ?, ?, 1, ?) ON CONFLICT (board_id, name, revision)"
        " DO UPDATE SET is_current = 1, definition = excluded.definition",
        (*which, revision, to_json(variant)),
    )
