"""The layout of live boards and their experiments."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bakeoff.records.experiment import ExperimentStatus
from bakeoff.records.numbers import (
    NONE,
    Scale,
    amount,
    counted,
    dollars,
    duration,
    percent,
    points,
    span,
)
from bakeoff.records.standings import PROVISIONAL_UNDER, Row, Standings
from bakeoff.render.blocks import Column, Layout, Line, Table, Tone, column, informative
from bakeoff.render.charts import of_experiments, of_standings
from bakeoff.render.parts import verdict_line, whiskers

if TYPE_CHECKING:
    from bakeoff.ranking.trails import Trails

USAGE = "Latency and usage"


def lay_out_live(standings: Standings) -> Layout:
    rows = standings.rows
    if rows or not standings.roles:
        outcomes = counted(sum(row.outcomes for row in rows), "outcome")
        yield Line(f"{standings.board} · {outcomes} · by {standings.rank_by}", "title")
        yield verdict_line(standings.verdict)
    if rows:
        names = Column("Variant", [row.variant + " *" * row.provisional for row in rows], "name")
        ranks = column("Rank", rows, lambda row: str(row.rank or NONE))._replace(kind="name")
        charts = of_standings.scores(rows, Scale(), None)
        if standings.rank_by == "wilson":
            yield Table([ranks, names, *_record(rows)], keys=2, charts=charts)
        else:
            yield Table([ranks, names, *quality(rows)], keys=2, charts=charts)
            if columns := usage(rows):
                yield Table([names, *columns], title=USAGE)
    notes = [Line(note, "quiet") for note in standings.notes]
    if any(row.provisional for row in rows):
        notes.append(Line(f"* Provisional: fewer than {PROVISIONAL_UNDER} outcomes.", "quiet"))
    yield list(notes)
    if standings.experiment:
        yield _advice(standings.experiment)
    for role in standings.roles.values():
        yield from lay_out_live(role)


def quality(rows: Sequence[Row]) -> list[Column]:
    is_graded = any(row.score != row.success_rate for row in rows)
    success = [
        column("Success", rows, lambda row: percent(row.success_rate)),
        column("Count", rows, lambda row: f"{row.successes:,}/{row.outcomes:,}"),
    ]
    return [
        column(
            "Stars", rows, lambda r: ("★" * r.stars).ljust(5, "☆") if r.stars else NONE, "unsure"
        ),
        column("Composite", rows, lambda row: _fixed(row.composite)),
        *success,
        *([column("Score", rows, lambda row: percent(row.score))] if is_graded else []),
        column("95% interval", rows, lambda row: span(row.score_low, row.score_high), "quiet"),
        Column("", whiskers([(r.score_low, r.score, r.score_high) for r in rows]), "picture"),
    ]


def usage(rows: Sequence[Row]) -> list[Column]:
    return informative(
        [
            column("Latency", rows, lambda row: duration(row.latency_ms_mean)),
            column("p50", rows, lambda row: duration(row.latency_ms_p50)),
            column("p90", rows, lambda row: duration(row.latency_ms_p90)),
            column("Tokens each", rows, lambda row: amount(row.tokens_mean)),
            column("Cost each", rows, lambda row: dollars(row.cost_usd_mean)),
            column("Rating", rows, lambda r: NONE if r.rating is None else f"{r.rating:+.2f}"),
        ]
    )


def _record(rows: Sequence[Row]) -> list[Column]:
    return [
        column("Wilson", rows, lambda row: _fixed(row.wilson)),
        column("Win rate", rows, lambda row: percent(row.success_rate)),
        column("Trials", rows, lambda row: f"{row.outcomes:,}"),
        column("Successes", rows, lambda row: f"{row.successes:,}"),
        column("Failures", rows, lambda row: f"{row.failures:,}"),
        *informative([column("Latency", rows, lambda row: duration(row.latency_ms_mean))]),
    ]


def lay_out_experiment(status: ExperimentStatus, trails: "Trails | None" = None) -> Layout:
    arms, terms = status.arms, status.terms
    rule = f"{terms.metric}, threshold {terms.threshold * 100:g} points"
    yield Line(f"{status.board} · experiment on {rule}", "title")
    yield _advice(status)
    yield Table(
        [
            Column("Arm", [f"{arms[0].variant} (control)", *(a.variant for a in arms[1:])], "name"),
            column("Traffic", arms, lambda arm: percent(arm.share)),
            column("Observed", arms, lambda arm: f"{arm.observations:,}"),
            column("Mean", arms, lambda arm: percent(arm.mean)),
            column("Pending", arms, lambda arm: f"{arm.pending:,}"),
            column("Missing", arms, lambda arm: f"{arm.missing:,}"),
            *informative([column("Queued", arms, lambda arm: f"{arm.queued:,}")]),
        ],
        charts=of_experiments.traffic(status),
    )
    rivals = arms[1:]
    yield Table(
        [
            Column("Challenger", [arm.variant for arm in rivals], "name"),
            column("Lift", rivals, lambda arm: points(arm.lift)),
            column("Evidence for", rivals, lambda a: _of(a.evidence, status.evidence_needed)),
            column(
                "Against", rivals, lambda a: _of(a.evidence_against, status.evidence_against_needed)
            ),
            column("p", rivals, lambda arm: f"{arm.p_value:.2g}"),
            column("Verdict", rivals, lambda arm: "blocked" if arm.blocked else str(arm.verdict)),
        ],
        charts=of_experiments.over_time(status, trails) if trails else (),
    )
    yield [Line(note, "quiet") for note in status.notes]


def _advice(status: ExperimentStatus) -> Line:
    tones: dict[str, Tone] = {"promote": "good", "keep": "title", "collecting": "unsure"}
    tone = "plain" if status.ended else "bad" if status.blocked else tones[status.verdict]
    return Line(status.text, tone, is_verdict=True)


def _of(evidence: float | None, needed: float) -> str:
    shown = evidence or 0
    text = f"{shown:.3g}" if shown < 999 else f"{shown:,.0f}" if shown < 1e6 else "over 1,000,000"
    return f"{text} of {needed:.0f}"


def _fixed(value: float | None) -> str:
    return NONE if value is None else f"{value:.3f}"
