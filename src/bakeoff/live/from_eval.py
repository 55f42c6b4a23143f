"""Taking a variant from an eval to a live board."""

from bakeoff.records.encoding import as_text
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.live import LiveVariant
from bakeoff.store.database import Database
from bakeoff.store.runs import run_named


def winner_of(db: Database, source: str) -> str:
    from bakeoff.ranking.outlines import outlined
    from bakeoff.ranking.standings import rank_sheet

    verdict = rank_sheet(outlined(run_named(db, source))).verdict
    if verdict.variant is None:
        raise InputError(f"{source} has no winner, so name a variant. {verdict.text}")
    return verdict.variant


def variant_from_eval(db: Database, source: str, name: str | None) -> LiveVariant:
    """The run's winner, or the variant named. Its prompt is its system message if it has one."""
    stored = run_named(db, source)
    name = winner_of(db, source) if name is None else name
    variants = {variant.name: variant for variant in stored.run.variants}
    if name not in variants:
        raise unknown("variant", name, variants, source)
    variant = variants[name]
    if variant.prompt is not None and variant.templates is None:
        raise InputError(f"The prompt of {name} is a function. Register it with its text instead.")
    messages = variant.templates or []
    telling = [message for message in messages if message["role"] == "system"] or messages[-1:]
    settings = dict(variant.model or {})
    settings.pop("label", None)
    return LiveVariant(
        id=name,
        prompt="\n\n".join(as_text(message["content"]) for message in telling),
        model=settings.pop("name", None),
        model_settings=settings or None,
        messages=variant.templates,
    )
