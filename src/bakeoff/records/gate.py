"""The result of checking a candidate against a baseline."""

from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta

from bakeoff.records.result import Shown

Finding: TypeAlias = Literal["regressed", "incomplete", "inconclusive", "passed", "new"]
_Limit = Annotated[float, Meta(ge=-1e300, le=1e300)] | None


class Rules(msgspec.Struct, frozen=True, kw_only=True):
    """`margin` is the drop that does not matter. Cost is a variant's total; latency is its p90."""

    margin: Annotated[float, Meta(ge=0, le=1e300)] = 0.02
    strict: bool = False
    min_score: _Limit = None
    max_score: _Limit = None
    min_cost_usd: _Limit = None
    max_cost_usd: _Limit = None
    min_latency_ms: _Limit = None
    max_latency_ms: _Limit = None


class Change(msgspec.Struct):
    case: str
    baseline: float
    score: float


class Check(msgspec.Struct, kw_only=True):
    """One variant against itself in the baseline, and against the limits. `worse` lists the cases
    that dropped, the furthest first."""

    variant: str
    finding: Finding
    reasons: list[str] = []
    pairs: int = 0
    baseline: float | None = None
    score: float | None = None
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    worse: list[Change] = []


class GateReport(Shown, kw_only=True):
    """`verdict` is the gravest finding. `exit_code` is 0, 1 (the gate failed) or 3 (incomplete)."""

    source: str
    baseline: str | None
    verdict: Finding
    text: str
    exit_code: int
    rules: Rules
    bounded: bool
    rows: list[Check]
    notes: list[str] = []

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed
