"""Registering a board's variants, and picking among them."""

from collections.abc import Iterable

from msgspec.structs import replace

from bakeoff.live.experiments import Lab
from bakeoff.live.place import Place
from bakeoff.ranking.records import by_bound, records_of
from bakeoff.records.encoding import to_json
from bakeoff.records.errors import InputError
from bakeoff.records.live import LiveVariant
from bakeoff.records.names import checked_name
from bakeoff.store.database import Database
from bakeoff.store.tallies import Tally
from bakeoff.store.variants import StoredVariant, current_variants, define


def register(
    place: Place, variants: Iterable[LiveVariant], keep: bool = False
) -> list[LiveVariant]:
    """Add or edit variants; with `keep`, only add. Nothing is written if nothing changes."""
    new = [
        replace(v, id=checked_name("variant id", v.id), name=v.name or v.id, role=place.role)
        for v in variants
    ]
    with place.reading() as (db, board_id):
        wanted, changed = _changes(place, db, board_id, new, keep)
    if changed:
        with place.changing() as (db, board_id):
            wanted, changed = _changes(place, db, board_id, new, keep)
            for variant in changed:
                define(db, board_id, variant)
            Lab(db, place.name, board_id, place.link.now()).restart_if_edited()
    return [wanted[variant.id] for variant in new]


def _changes(
    place: Place, db: Database, board_id: int, new: list[LiveVariant], keep: bool
) -> tuple[dict[str, LiveVariant], list[LiveVariant]]:
    """Every registered variant as it should be, and those that are not so yet."""
    old = {n: s.variant for n, s in current_variants(db, board_id).items() if s.variant.registered}
    # As they were declared, before anything was inherited.
    own = {name: replace(v, prompt="" if v.inherits else v.prompt) for name, v in old.items()}
    own |= {variant.id: variant for variant in new if not (keep and variant.id in old)}
    candidates = [
        *(v.id for v in new if v.default),
        *(n for n in (f"{place.role}-default", "default") if n in own and n not in old),
        *(v.id for v in old.values() if v.default),
        *own,
    ]
    default = own[candidates[0]]
    wanted = {
        name: replace(
            variant,
            default=variant is default,
            inherits=not variant.prompt and variant is not default,
            prompt=variant.prompt or default.prompt,
        )
        for name, variant in own.items()
    }
    return wanted, [v for name, v in wanted.items() if to_json(v) != to_json(old.get(name))]


def candidates(db: Database, board_id: int) -> list[tuple[StoredVariant, Tally]]:
    """Those that can be served, best first: the registered ones, or all if none is registered."""
    records = records_of(db, board_id)
    records = [record for record in records if record[0].variant.registered] or records
    return sorted(records, key=lambda record: by_bound(record[0].variant, record[1]))


def ranked(place: Place) -> list[LiveVariant]:
    with place.reading() as (db, board_id):
        variants = [stored.variant for stored, _ in candidates(db, board_id)]
    if not variants:
        raise nothing_to_serve(place)
    return variants


def nothing_to_serve(place: Place) -> InputError:
    return InputError(
        f"{place.name} has no variant to choose from. Register one, or start an experiment."
    )
