"""The charts of an experiment: its traffic now, and its lift and evidence over time."""

from __future__ import annotations

from collections.abc import Callable
from itertools import cycle
from typing import TYPE_CHECKING

from bakeoff.records.experiment import ExperimentStatus
from bakeoff.records.numbers import Scale, percent, points
from bakeoff.render.charts.shapes import (
    SERIES,
    Axis,
    Chart,
    Key,
    Mark,
    Plot,
    Point,
    Rows,
    Series,
    Threshold,
    score_axis,
)

if TYPE_CHECKING:
    from bakeoff.ranking.trails import Moment, Trails

# Evidence has no limits; beyond these it would only squeeze the part of the chart that decides.
_LEAST_EVIDENCE, _MOST_EVIDENCE = 0.01, 1e6


def traffic(status: ExperimentStatus) -> list[Chart]:
    inks = _inks(status)
    marks = [
        Mark(arm.variant, arm.share, percent(arm.share), ink=inks.get(arm.variant, "faint"))
        for arm in status.arms
    ]
    axis = score_axis(Scale())._replace(includes=(0, 1))
    return [Rows("Traffic", "Each arm's share of new requests.", marks, axis, bars=True)]


def over_time(status: ExperimentStatus, trails: Trails) -> list[Chart]:
    inks = {name: ink for name, ink in _inks(status).items() if trails[name]}
    if not inks:
        return []

    def curves(
        value: Callable[[Moment], float], dashed: bool = False, skip: float = 0
    ) -> list[Series]:
        series = []
        for name, ink in inks.items():
            start = skip * trails[name][-1].observations
            kept = [moment for moment in trails[name] if moment.observations >= start]
            x = [moment.observations for moment in kept]
            series.append(Series(x, [*map(value, kept)], ink, dashed=dashed))
        return series

    def ends(value: Callable[[Moment], float], text: Callable[[Moment], str]) -> list[Point]:
        lasts = ((name, trails[name][-1]) for name in inks)
        return [Point(m.observations, value(m), inks[n], f"{n}: {text(m)}") for n, m in lasts]

    def shown(evidence: float) -> float:
        return min(max(evidence, _LEAST_EVIDENCE), _MOST_EVIDENCE)

    x = Axis("Observations", includes=(0,), within=(0, float("inf")))
    keys, bar = [Key(name, ink) for name, ink in inks.items()], status.terms.threshold
    lift = Plot(
        "Lift",
        f"The estimated lead over {status.control}, once past its first wide swings.",
        x,
        Axis("Points", lambda lift: f"{lift * 100:+.6g}" if lift else "0", includes=(0,)),
        curves(lambda m: m.lift, skip=0.05),
        ends(lambda m: m.lift, lambda m: f"{points(m.lift)} points"),
        [Threshold(bar, f"Worth switching: {bar * 100:+g}", "good")],
        keys,
    )
    promote, keep = status.evidence_needed, status.evidence_against_needed
    evidence = Plot(
        "Evidence",
        "The test advises promoting once the solid line reaches Promote, with enough lift, and "
        "keeping once the dashed one reaches Keep.",
        x,
        Axis("Evidence (log scale)", includes=(0.5, promote * 2), log=True),
        [*curves(lambda m: shown(m.evidence)), *curves(lambda m: shown(m.against), dashed=True)],
        ends(lambda m: shown(m.evidence), lambda m: f"{m.evidence:.3g}"),
        [
            Threshold(promote, f"Promote: {promote:.0f}", "good"),
            Threshold(keep, f"Keep: {keep:.0f}", "unsure"),
        ],
        [*keys, Key("For", "muted"), Key("Against", "muted", "dashes")],
    )
    return [lift, evidence]


def _inks(status: ExperimentStatus) -> dict[str, str]:
    return dict(zip(status.terms.challengers, cycle(SERIES)))
