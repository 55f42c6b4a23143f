"""Registering a board's variants, and picking among them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from msgspec.structs import replace

from bakeoff.live.experiments import Lab
from bakeoff.live.place import Place
from bakeoff.ranking.records import by_bound, records_of
from bakeoff.records.encoding import to_json
from bakeoff.records.errors import InputError, suggestion, unknown
from bakeoff.records.live import LiveVariant
from bakeoff.records.names import checked_name
from bakeoff.records.numbers import some
from bakeoff.records.settings import BoardSettings
from bakeoff.records.validation import validated
from bakeoff.store.boards import all_boards, refuse_eval, roles_of
from bakeoff.store.database import Database
from bakeoff.store.tallies import Tally
from bakeoff.store.variants import StoredVariant, current_variants, define

# Fields of a variant. Those that are left out stay as they were.
Entry: TypeAlias = Mapping[str, Any]


def entry_from(
    id: str, name: str | None, prompt: str | None, model: str | None, default: bool
) -> Entry:
    """What came from an eval with a prompt or a model goes when that is replaced."""
    return (
        {"id": id, "default": default}
        | ({} if name is None else {"name": name})
        | ({} if prompt is None else {"prompt": prompt, "messages": None})
        | ({} if model is None else {"model": model or None, "model_settings": None})
    )


def declared(settings: BoardSettings, board: str) -> list[Entry]:
    """The board's prompts in bakeoff.toml, which says all that there is to say of each."""
    return [
        entry_from(p["id"], p["name"], p["prompt"], p["model"] or "", p["default"])
        for p in settings.prompts
        if p["board"] == board
    ]


def checked(entry: Entry) -> Entry:
    checked_name("variant id", entry["id"])
    variant = validated(entry, LiveVariant)
    return {name: getattr(variant, name) for name in entry}


def register(place: Place, entries: Sequence[Entry], keep: bool) -> None:
    """Add or edit variants; with `keep`, only add. Nothing is written if nothing changes."""

    def changes(db: Database, board_id: int) -> list[LiveVariant]:
        known = {name: each.variant for name, each in current_variants(db, board_id).items()}
        old = {name: variant for name, variant in known.items() if variant.registered}
        wanted = resolved(place.role, known, entries, keep)
        return [v for name, v in wanted.items() if to_json(v) != to_json(old.get(name))]

    with place.reading() as (db, board_id):
        if not changes(db, board_id):
            return
    with place.changing() as (db, board_id):
        for variant in changes(db, board_id):
            define(db, board_id, variant)
        Lab(db, place.name, board_id, place.link.now()).reconcile()


def resolved(
    role: str | None, known: Mapping[str, LiveVariant], entries: Sequence[Entry], keep: bool
) -> dict[str, LiveVariant]:
    """Every registered variant as it should be, with the default's prompt where it has none."""
    old = {name: variant for name, variant in known.items() if variant.registered}
    # As they were declared, before anything was inherited.
    own = {name: replace(v, prompt="" if v.inherits else v.prompt) for name, v in old.items()}
    for entry in entries:
        if not (keep and entry["id"] in old):
            own[entry["id"]] = replace(own.get(entry["id"]) or LiveVariant(id=""), **entry)
    pinned = [e["id"] for e in entries if e.get("default")] + [n for n in old if old[n].pinned]
    usual = [name for name in (f"{role}-default", "default") if name in own]
    # A plain board serves unregistered variants too, and a newcomer must not take their traffic.
    first = own if role else [*known, *own]
    default = [*pinned, *usual, *(name for name in old if old[name].default), *first][0]
    inherited = own[default].prompt if default in own else ""
    return {
        name: replace(
            variant,
            name=variant.name or name,
            role=role,
            default=name == default,
            pinned=name == default and bool(pinned),
            inherits=not variant.prompt and name != default,
            prompt=variant.prompt or inherited,
        )
        for name, variant in own.items()
    }


def listed(place: Place) -> list[LiveVariant]:
    with place.reading() as (db, board_id):
        ids = [board_id, *(role.id for role in roles_of(db, place.name).values())]
        return [stored.variant for each in ids for stored in current_variants(db, each).values()]


def looked_up(place: Place, id: str) -> LiveVariant:
    with place.reading() as (db, _):
        boards = [current_variants(db, each) for each in place.ids_nearest_first(db)]
    found = [variants[id].variant for variants in boards if id in variants]
    if not found:
        raise unknown("variant", id, dict.fromkeys(n for each in boards for n in each), place.name)
    return max(found, key=lambda variant: variant.registered)


def candidates(db: Database, board_id: int) -> list[tuple[StoredVariant, Tally]]:
    """Those that can be served, best first. A role serves prompts, so once any of its variants is
    registered, the rest are left out."""
    records = records_of(db, board_id)
    records = [record for record in records if record[0].variant.role] or records
    return sorted(records, key=lambda record: by_bound(record[0].variant, record[1]))


def ranked(place: Place) -> list[LiveVariant]:
    with place.reading() as (db, board_id):
        variants = [stored.variant for stored, _ in candidates(db, board_id)]
        if not variants:
            raise nothing_to_serve(db, place)
    return variants


def nothing_to_serve(db: Database, place: Place) -> InputError:
    refuse_eval(db, place.name)
    advice = "Register one, or start an experiment."
    if roles := roles_of(db, place.name):
        advice = f"Name one of its roles: {some(role.name for role in roles.values())}."
    others = [board.name for board in all_boards(db) if board.name != place.name]
    hint = "" if roles or place.existing_id(db) else suggestion(place.name, others)
    return InputError(f"{place.name} has no variant to choose from.{hint} {advice}")
