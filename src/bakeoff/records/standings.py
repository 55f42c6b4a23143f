"""Ranked rows with their verdict, and two variants head to head."""

from typing import Any, Literal

import msgspec

from bakeoff.records.experiment import ExperimentStatus
from bakeoff.records.result import Shown

PROVISIONAL_UNDER = 10


class Row(msgspec.Struct, kw_only=True):
    """One variant's line in the standings. What does not apply, or is unknown, is None."""

    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    variant: str
    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    cases: int | None = None
    outcomes: int = 0
    successes: int = 0
    failures: int = 0
    failed: int = 0
    unmeasured: int = 0
    cut_off: int = 0
    success_rate: float | None = None
    pass_at_k: float | None = None
    pass_hat_k: float | None = None
    wilson: float | None = None
    composite: float | None = None
    rating: float | None = None
    cost_usd: float | None = None
    cost_usd_mean: float | None = None
    cost_is_lower_bound: bool = False
    judge_cost_usd: float | None = None
    judge_cost_is_lower_bound: bool = False
    frontier: bool | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    tokens_mean: float | None = None
    fresh_input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    latency_ms_mean: float | None = None
    latency_ms_p50: float | None = None
    latency_ms_p90: float | None = None
    dimensions: dict[str, float] = {}
    served_models: list[str] = []
    substituted: bool = False
    stars: int | None = None
    provisional: bool = False
    dropped_at: int | None = None


class Verdict(msgspec.Struct):
    """The answer in one sentence. `variant` is None unless one is named."""

    kind: Literal["winner", "tie", "incomplete", "best_on_cases", "leader"]
    variant: str | None
    text: str
    cases_needed: int | None = None


class RaceReport(msgspec.Struct, kw_only=True):
    """What a race ran and saved. Dollars saved are an estimate, from each variant's mean cost."""

    epsilon: float
    cells_run: int
    cells_in_matrix: int
    calls_saved: int
    usd_saved: float | None
    still_in: list[str]
    holds_on_new_cases: bool | None


class Slice(msgspec.Struct):
    """One variant's score on the cases that share a value of some field."""

    value: str
    variant: str
    cases: int
    score: float | None
    score_low: float | None
    score_high: float | None


class Standings(Shown, kw_only=True):
    """A board's ranked rows, and its verdict. The k of pass@k and pass^k is `reps`."""

    board: str
    run: int | None = None
    rank_by: str = "score"
    metric: str | None = None
    bounded: bool = True
    cases: int | None = None
    reps: int = 1
    shots: int = 1
    rows: list[Row]
    verdict: Verdict
    by: str | None = None
    breakdown: list[Slice] = []
    notes: list[str] = []
    race: RaceReport | None = None
    experiment: ExperimentStatus | None = None
    roles: dict[str, "Standings"] = {}

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        del data["roles"]
        if not self.roles:
            return data
        roles = {role: standings.to_dict() for role, standings in self.roles.items()}
        return (data if self.rows else {"board": self.board}) | {"roles": roles}

    @property
    def complete(self) -> bool:
        """Whether every cell that was called for was measured."""
        is_undecided = self.race is not None and self.verdict.kind == "incomplete"
        return not (is_undecided or any(row.unmeasured for row in self.rows))


class Comparison(Shown, kw_only=True):
    """A against B. The difference is A minus B, on the `pairs` cases measured for both.

    A live board has no pairs. Its `winners` name, for success, speed and cost, the variant that the
    data shows to be ahead, or None.
    """

    board: str
    a: str
    b: str
    pairs: int | None
    difference: float | None
    difference_low: float | None
    difference_high: float | None
    verdict: Verdict
    a_better: int | None = None
    b_better: int | None = None
    bounded: bool = True
    live: bool = False
    winners: dict[str, str | None] = {}
    rows: list[Row]
    notes: list[str] = []
