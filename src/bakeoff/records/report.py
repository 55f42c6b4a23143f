"""What an app says of one request, checked."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from bakeoff.records.errors import InputError
from bakeoff.records.outcome import Outcome
from bakeoff.records.secrets import holds_secret, protect_environment, redact
from bakeoff.records.settings import Share
from bakeoff.records.times import moment
from bakeoff.records.validation import validated

_Amount = Annotated[float, Meta(ge=0, le=1e12)]
_Tokens = Annotated[int, Meta(ge=0, le=10**12)]
_Text = Annotated[str, Meta(max_length=1000)]
_FEW = Meta(max_length=100)


class Report(msgspec.Struct, kw_only=True, gc=False):
    """The keywords of `Board.record`. An `error` makes the outcome a failure."""

    success: bool | None = None
    score: Share | None = None
    latency_ms: _Amount | None = None
    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None
    cost_usd: _Amount | None = None
    rating: Literal[-1, 0, 1] | None = None
    session: _Text | None = None
    tags: Annotated[list[_Text], _FEW] | Annotated[dict[_Text, _Text], _FEW] | None = None
    at: Any = None
    id: Annotated[str, Meta(min_length=1, max_length=1000)] | None = None
    error: str | None = None


def outcome_from(variant: str, fields: Mapping[str, Any], now: float) -> Outcome:
    report = validated(fields, Report, noun="field")
    if report.id and not report.id.isprintable():
        raise InputError(f"id must be printable text on one line, not {report.id!r:.60}.")
    if report.id and holds_secret(report.id):
        raise InputError("id holds an API key, which is never stored. Use another id.")
    if report.error:  # shells and typed clients send an empty one where there was none
        if report.success or report.score:
            raise InputError("An `error` is a failure, so it cannot go with a success or a score.")
        protect_environment()  # errors quote keys, also those that were loaded after start-up
        score = 0.0
    elif (report.success is None) == (report.score is None):
        raise InputError(
            "Give either `success` or a `score`, and not both. As flags, those are --success or "
            "--failure, and --score."
        )
    else:
        score = float(report.success or report.score or 0)
    return Outcome(
        variant,
        "",
        "failed" if report.error else "ok",
        score,
        latency_ms=report.latency_ms,
        input_tokens=report.input_tokens,
        output_tokens=report.output_tokens,
        cost_usd=report.cost_usd,
        error=redact(report.error)[:2000] if report.error else None,
        # Ids that rise with time keep the index of ids growing at its end, which is quicker.
        id=report.id or f"{int(now * 1000):012x}{os.urandom(8).hex()}",
        at=now if report.at is None else moment("at", report.at),
        rating=report.rating,
        session=report.session,
        tags=report.tags,
    )
