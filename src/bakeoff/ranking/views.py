"""The ways to order and narrow standings."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from bakeoff.records.errors import InputError
from bakeoff.records.standings import Row, Standings
from bakeoff.stats.order import shared_ranks

RankBy: TypeAlias = Literal["composite", "score", "wilson", "cost", "latency"]


class View(msgspec.Struct, frozen=True):
    rank_by: RankBy | None = None
    since: Any = None
    top_k: Annotated[int, msgspec.Meta(ge=1)] | None = None
    by: str | None = None


def _negated(value: float | None) -> float | None:
    return None if value is None else -value


# Lowest first.
_MEASURES: dict[str, Callable[[Row], float | None]] = {
    "composite": lambda row: _negated(row.composite),
    "score": lambda row: _negated(row.score),
    "wilson": lambda row: _negated(row.wilson),
    "cost": lambda row: row.cost_usd_mean,
    "latency": lambda row: row.latency_ms_mean,
}


def measure(row: Row, rank_by: str) -> float:
    value = _MEASURES[rank_by](row)
    return math.inf if value is None else round(value, 12)


def reranked(standings: Standings, rank_by: RankBy | None) -> Standings:
    """An eval's standings by cost or latency. The verdict stays about the score."""
    if rank_by in ("composite", "wilson"):
        raise InputError(f"Only live boards rank by {rank_by}. Choose score, cost or latency.")
    if rank_by in ("cost", "latency"):
        standings.rank_by = rank_by
        standings.rows.sort(key=lambda row: measure(row, standings.rank_by))
        measures = [measure(row, rank_by) for row in standings.rows]
        for row, rank, value in zip(standings.rows, shared_ranks(measures), measures, strict=True):
            row.rank = None if value == math.inf else rank
            row.rank_low = row.rank_high = None
    return standings


def cut(standings: Standings, top_k: int | None) -> Standings:
    standings.rows = standings.rows[:top_k]
    shown = {row.variant for row in standings.rows}
    standings.breakdown = [each for each in standings.breakdown if each.variant in shown]
    for role in standings.roles.values():
        cut(role, top_k)
    return standings
