"""The one record that everything produces and reads, and the calls behind it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import msgspec

from bakeoff.records.model import Message

Status: TypeAlias = Literal["ok", "failed", "unmeasured"]
TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
USAGE = (*TOKENS, "cost_usd")


class Outcome(msgspec.Struct, omit_defaults=True, gc=False):
    """How one variant did on one case. Usage covers every call made for it; unknown is None."""

    variant: str
    case: str
    status: Status
    score: float | None = None
    rep: int = 0
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    cost_is_lower_bound: bool = False
    shots: int = 1
    cut_off: bool = False
    asked_model: str | None = None
    served_model: str | None = None
    dimensions: dict[str, float] | None = None
    error: str | None = None
    judge_cost_usd: float | None = None
    judge_cost_is_lower_bound: bool = False
    # What a budget counts for calls whose cost never came back: the most that they could have cost.
    unconfirmed_usd: float = 0
    # Given only where passing is not a matter of the score alone, as in some other tools' results.
    passed: bool | None = None
    # Only live outcomes have these. Their `case` is empty, and `at` is in seconds since 1970.
    id: str | None = None
    at: float | None = None
    rating: int | None = None
    session: str | None = None
    tags: list[str] | dict[str, str] | None = None


def has_passed(outcome: Outcome, pass_score: float | None) -> bool | None:
    """None if it has no score, or there is no mark to hold that against."""
    if outcome.passed is not None or pass_score is None or outcome.score is None:
        return outcome.passed
    return outcome.score >= pass_score


class Call(msgspec.Struct, omit_defaults=True):
    """One call made for a cell: a shot, or a try that an outage cut short.

    `output` is JSON-like. `output_type` names the class to rebuild it as before it is scored again,
    and is "?" where that cannot be done. `score` is None until the output has been scored.
    """

    kind: Literal["answer", "failure", "outage"] = "answer"
    output: Any = None
    output_type: str | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    maybe_charged: bool = False
    served_model: str | None = None
    reasoning: str | None = None
    cut_off: bool = False
    score: float | None = None
    dimensions: dict[str, float] | None = None
    notes: str | None = None
    error: str | None = None
    unconfirmed_usd: float = 0
    judge_calls: list["Call"] | None = None
    # An agent's work. Scorers get the case's workspace with the `diff` applied.
    diff: str | None = None
    transcript: str | None = None
    workspace: str | None = None


Result: TypeAlias = tuple[Outcome, Sequence[Call]]


def best_shot(calls: Sequence[Call]) -> Call | None:
    """The call that counts: the highest score, an answer before a failure, then the earliest."""
    if len(calls) == 1:
        return calls[0]
    return max(
        calls,
        key=lambda call: (call.kind != "outage", call.score or 0, call.kind == "answer"),
        default=None,
    )


class CellDetail(msgspec.Struct):
    """An outcome with what went in and what came out."""

    outcome: Outcome
    fields: dict[str, Any]
    messages: list[Message] | None
    calls: list[Call]


def sum_of_known(amounts: Iterable[Any]) -> Any:
    """None if none of them is known, since unknown is not 0."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
