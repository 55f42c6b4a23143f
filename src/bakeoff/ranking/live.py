"""The standings of a live board, from its tallies."""

import math
from collections.abc import Iterable

import numpy as np

from bakeoff.ranking.experiments import status_now
from bakeoff.ranking.records import by_bound, records_of
from bakeoff.ranking.views import RankBy, measure
from bakeoff.records.live import LiveVariant
from bakeoff.records.settings import BoardSettings
from bakeoff.records.standings import PROVISIONAL_UNDER, Row, Standings, Verdict
from bakeoff.stats.histogram import percentiles
from bakeoff.stats.independent import wilson_bound
from bakeoff.stats.intervals import Sample
from bakeoff.stats.order import shared_ranks
from bakeoff.store.boards import StoredBoard
from bakeoff.store.database import Database
from bakeoff.store.tallies import Tally

_STAR_STEPS = (0.3, 0.5, 0.7, 0.9)
_BY = {"composite": "the composite", "wilson": "the Wilson bound"}


def live_standings(
    db: Database,
    board: StoredBoard,
    settings: BoardSettings,
    now: float,
    rank_by: RankBy | None = None,
    since: float | None = None,
) -> Standings:
    is_role = "/" in board.name
    rank_by = rank_by or ("wilson" if is_role else "composite")
    records = [
        (stored.variant, tally)
        for stored, tally in records_of(db, board.id, since)
        if tally.score.n or stored.variant.registered
    ]
    rows = live_rows(records, settings)
    if is_role and rank_by == "wilson":  # the bound already allows for few outcomes
        keys: list[tuple[object, ...]] = [by_bound(*record) for record in records]
    else:
        keys = [(r.provisional, measure(r, rank_by), -r.outcomes, r.variant) for r in rows]
    order = sorted(range(len(rows)), key=keys.__getitem__)
    rows = [rows[place] for place in order]
    for row, rank in zip(rows, shared_ranks([keys[place][:2] for place in order]), strict=True):
        row.rank = rank if row.outcomes and measure(row, rank_by) < math.inf else None
    strays = [variant.id for variant, _ in records if not variant.registered]
    return Standings(
        board=board.name,
        rank_by=rank_by,
        rows=rows,
        verdict=_verdict(rows, rank_by),
        experiment=status_now(db, board.id, now),
        notes=[f"Not registered, so never picked: {', '.join(strays)}."]
        if is_role and 0 < len(strays) < len(records)
        else [],
    )


def live_rows(records: Iterable[tuple[LiveVariant, Tally]], settings: BoardSettings) -> list[Row]:
    pairs = list(records)
    sums = np.array([(t.score.n, t.score.total, t.score.squares) for _, t in pairs]).reshape(-1, 3)
    lows, highs = Sample(sums[:, 0], sums[:, 1], sums[:, 2], floor=0).interval()
    return [
        _row(variant.id, tally, low, high, settings)
        for (variant, tally), low, high in zip(pairs, lows.tolist(), highs.tolist(), strict=True)
    ]


def _row(name: str, tally: Tally, low: float, high: float, settings: BoardSettings) -> Row:
    n, cost = tally.score.n, tally.cost_usd
    row = Row(
        variant=name,
        outcomes=n,
        successes=tally.successes,
        failures=n - tally.successes,
        failed=tally.failed,
        wilson=wilson_bound(tally.score.total, n),
        rating=tally.rating.mean,
        cost_usd=cost.total if cost.n else None,
        cost_usd_mean=cost.mean,
        cost_is_lower_bound=0 < cost.n < n,
        input_tokens=int(tally.input_tokens.total) if tally.input_tokens.n else None,
        output_tokens=int(tally.output_tokens.total) if tally.output_tokens.n else None,
        latency_ms_mean=tally.latency_ms.mean,
        provisional=n < PROVISIONAL_UNDER,
    )
    if tally.input_tokens.n or tally.output_tokens.n:
        row.tokens_mean = (tally.input_tokens.mean or 0) + (tally.output_tokens.mean or 0)
    if tally.latencies:
        row.latency_ms_p50, row.latency_ms_p90 = percentiles(tally.latencies, 0.5, 0.9)
    if (score := tally.score.mean) is not None:
        row.score, row.score_low, row.score_high = score, low, high
        row.success_rate = tally.successes / n
        row.stars = 1 + sum(score >= step - 1e-12 for step in _STAR_STEPS)
        row.composite = _composite(score, row.rating, row.tokens_mean, settings)
    return row


def _composite(
    score: float, rating: float | None, tokens: float | None, settings: BoardSettings
) -> float:
    """What was never reported counts as middling."""
    weights = settings.weights
    liked = 0.5 if rating is None else (rating + 1) / 2
    thrift = 1 - min(tokens / settings.token_scale, 1) if tokens else 0.5
    total = weights.success * score + weights.rating * liked + weights.tokens * thrift
    return total / (weights.success + weights.rating + weights.tokens)


def _verdict(rows: list[Row], rank_by: str) -> Verdict:
    if not any(row.outcomes for row in rows):
        return Verdict("incomplete", None, "No outcomes yet.")
    first = rows[0]
    if not first.outcomes:
        return Verdict(
            "leader", first.variant, f"{first.variant} is untried; the rest only failed."
        )
    if first.rank is None:
        return Verdict("incomplete", None, f"{first.variant} has reported no {rank_by}.")
    caveat = "too few outcomes to rely on" if first.provisional else "a lead, not a proof"
    by = _BY.get(rank_by, rank_by)
    return Verdict("leader", first.variant, f"{first.variant} leads on {by}: {caveat}.")
