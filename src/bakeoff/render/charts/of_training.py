"""The charts of training runs: learning curves, and the aggregates over environments."""

from collections.abc import Sequence

from bakeoff.records.numbers import aligned
from bakeoff.records.training import Measure, Overall, TrainingGroup
from bakeoff.render.charts.shapes import SERIES, Axis, Chart, Key, Mark, Plot, Point, Rows, Series

AGGREGATES = {"iqm": "IQM", "mean": "Mean", "median": "Median", "optimality_gap": "Optimality gap"}


def curves(pool: Sequence[TrainingGroup], measure: Measure, metric: str) -> list[Chart]:
    """The two marks on each curve are the table's Best and Latest."""
    bands = [(group, group.curve) for group in pool if group.curve and group.curve.steps[1:]]
    if measure != "return" or not bands:
        return []
    series, points, keys = [], [], []
    # By name, so that an algorithm keeps its colour from one environment to the next.
    shown = sorted(bands[: len(SERIES)], key=lambda each: each[0].label)
    for (group, band), ink in zip(shown, SERIES, strict=False):
        series.append(Series(band.steps, band.mean, ink, band.low, band.high))
        keys.append(Key(group.label, ink))
        best, latest = group.best_return_max, group.latest_return_mean
        peaks = (run.best_step for run in group.members if run.best_return == best)
        if best is not None and (step := next(peaks, None)) is not None:
            hint = f"{group.label}: best {aligned(best)} at step {step:,}"
            points.append(Point(step, best, ink, hint, shape="diamond"))
        if latest is not None:
            end = max(run.latest_step or 0 for run in group.members)
            points.append(Point(end, latest, ink, f"{group.label}: latest {aligned(latest)}"))
    keys += [Key("Best of any run", "muted", "diamond"), Key("Latest", "muted", "dot")]
    caption = "Lines are means over seeds; bands are their 95% intervals, cut at the chart's edges."
    if len(series) < len(bands):
        caption += f" The first {len(series)} of {len(bands):,} groups."
    title = "Learning curves" + (f" in {pool[0].env}" if pool[0].env else "")
    x, y = Axis("Step", within=(0, float("inf"))), Axis(metric[:1].upper() + metric[1:])
    return [Plot(title, caption, x, y, series, points, keys=keys)]


def aggregates(rows: Sequence[Overall]) -> list[Chart]:
    marks = []
    for field, name in AGGREGATES.items():
        for row, ink in zip(rows, SERIES, strict=False):
            value, low, high = (getattr(row, field + end) for end in ("", "_low", "_high"))
            marks.append(Mark(row.algo, value, aligned(value, 1), low, high, ink, name))
    caption = "Normalised scores, with 95% intervals. A smaller optimality gap is better."
    if rows[len(SERIES) :]:
        caption += f" The first {len(SERIES)} of {len(rows):,} algorithms."
    return [Rows("Across environments", caption, marks, Axis())]
