"""The units of work: a variant, a cell, and how a cell's calls add up to its outcome."""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self

import msgspec

from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.cases import Case
from bakeoff.evals.outputs import keep_output
from bakeoff.records.harness import Harness
from bakeoff.records.model import Message, Model, Reply, Request
from bakeoff.records.outcome import USAGE, Call, Outcome, Status, best_shot, sum_of_known


class Variant(msgspec.Struct, frozen=True):
    """A thing under test. With a `prompt`, its function is given a Request; without, the case.

    Variants with the same `account` run out of quota together. If they also ask for the same model,
    they share its rate limit. Under a budget, `ceiling` gives the most that a call can cost.
    One that `is_agent` has its harness run by bakeoff, which ends it at the timeout. On a cluster,
    its calls are made by `elsewhere`, which is given the cell, the context and the timeout.
    """

    name: str
    function: Callback | None
    prompt: str | None = None
    model: Model | None = None
    asked_model: str | None = None
    account: str | None = None
    ceiling: Callable[[list[Message]], float] | None = None
    harness: Harness | None = None
    is_agent: bool = False
    elsewhere: "Callable[[Cell, Context | None, float | None], Awaitable[Any]] | None" = None

    @property
    def is_ready(self) -> bool:
        """Whether it can be called. In a rescore, none can."""
        return bool(self.function or self.elsewhere)

    @property
    def may_charge(self) -> bool:
        return bool(self.model or self.ceiling or self.is_agent)

    @classmethod
    def of(cls, name: str, function: Callable[..., Any]) -> Self:
        """A variant that is a function of the case, sync or async."""
        return cls(name, Callback(function, f"Variant {name!r}", ("case",)))

    def messages(self, case: Case) -> list[Message]:
        return [] if self.prompt is None else case.prompts[self.prompt]

    def argument(self, case: Case) -> Any:
        if self.prompt is None:
            return case.copy()
        messages = [dict(message) for message in case.prompts[self.prompt]]
        harness = self.harness.name if self.harness else None
        return Request(self.name, self.model, messages, case.copy(), case.id, harness)


class Cell(msgspec.Struct):
    """One variant on one case, once. `calls` are those made for it so far."""

    variant: Variant
    case: Case
    rep: int = 0
    calls: list[Call] = []


class Attempt(msgspec.Struct, frozen=True):
    """What `on_attempt` sees of a call. `raw` is the reply as it came, with keys redacted."""

    variant: str
    case_id: str
    rep: int
    shot: int
    status: Status
    output: Any
    raw: Any
    score: float | None
    error: str | None
    latency_ms: float | None
    cost_usd: float | None


def call_from(reply: Reply, latency_ms: float | None) -> Call:
    """What is kept of a reply. Usage that is not a count is unknown."""
    call = Call(latency_ms=latency_ms, cut_off=bool(reply.cut_off))
    for name in USAGE:
        value = getattr(reply, name)
        if hasattr(value, "__float__") and 0 <= value < math.inf:
            setattr(call, name, float(value) if name == "cost_usd" else int(value))
    call.served_model = str(reply.model) if reply.model else None
    call.reasoning = str(reply.reasoning) if reply.reasoning else None
    call.diff, call.transcript, call.workspace = reply.diff, reply.transcript, reply.workspace
    if reply.latency_ms is not None and latency_ms is not None:
        call.latency_ms = float(reply.latency_ms)
    keep_output(reply.output, call)
    is_blank = reply.output is None or (isinstance(reply.output, str) and not reply.output.strip())
    if reply.failure or (reply.cut_off and is_blank):
        call.kind, call.score = "failure", 0.0
        call.error = str(reply.failure or "cut off before an answer")
    return call


def status_of(call: Call) -> Status:
    if call.score is None:
        return "unmeasured"
    return "failed" if call.kind == "failure" else "ok"


def outcome_of(cell: Cell, unmeasured_because: str | None) -> Outcome:
    """The best shot's result, with the usage of every call."""
    variant, calls = cell.variant, cell.calls
    best = best_shot(calls) or Call(kind="outage")
    total = best if len(calls) < 2 else _total(calls)
    shots = int(best.kind != "outage") if total is best else sum(c.kind != "outage" for c in calls)
    outcome = Outcome(
        variant.name,
        cell.case.id,
        "unmeasured",
        None,
        cell.rep,
        total.latency_ms,
        total.input_tokens,
        total.output_tokens,
        total.cache_read_tokens,
        total.cache_write_tokens,
        total.cost_usd,
        total.maybe_charged,
        shots,
        best.cut_off,
        variant.asked_model,
        best.served_model,
        None,
        unmeasured_because or best.error,
    )
    if total is not best or best.judge_calls or best.unconfirmed_usd:
        _add_other_costs(outcome, calls)
    if unmeasured_because is None:
        outcome.status, outcome.score = status_of(best), best.score
        outcome.dimensions = best.dimensions
    return outcome


def _add_other_costs(outcome: Outcome, calls: Sequence[Call]) -> None:
    judging = [each for call in calls for each in call.judge_calls or ()]
    outcome.judge_cost_usd = _total(judging).cost_usd
    outcome.judge_cost_is_lower_bound = any(
        call.maybe_charged or (call.kind != "outage" and call.cost_usd is None) for call in judging
    )
    outcome.unconfirmed_usd = sum(call.unconfirmed_usd for call in (*calls, *judging))


def _total(calls: Sequence[Call]) -> Call:
    total = Call()
    for name in (*USAGE, "latency_ms"):
        setattr(total, name, sum_of_known(getattr(call, name) for call in calls))
    total.maybe_charged = any(
        call.maybe_charged
        or (call.kind != "outage" and call.cost_usd is None and total.cost_usd is not None)
        for call in calls
    )
    return total
