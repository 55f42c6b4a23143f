"""The charts of standings. Each function gives one chart, or none if there is nothing to show."""

from collections.abc import Sequence

from bakeoff.records.numbers import Scale, counted, dollars, percent
from bakeoff.records.splitting import split
from bakeoff.records.standings import Row, Slice, Standings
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
    score_axis,
)

MOST_ROWS = 20
_MOST_GROUPS, _MOST_IN_A_GROUP = 12, 6


def scores(rows: Sequence[Row], scale: Scale, named: str | None) -> list[Chart]:
    """The variant that the verdict has `named` stands out."""
    scored = [row for row in rows if row.score is not None]
    marks = [
        _mark(row, scale, "good" if row.variant == named else "accent")
        for row in scored[:MOST_ROWS]
    ]
    caption = _legend(marks) + _part(len(marks), len(scored), "variant")
    return [Rows("Scores", caption, marks, score_axis(scale))] if marks else []


def race(standings: Standings) -> list[Chart]:
    rows, marks = standings.rows, []
    for row in rows[: 2 * MOST_ROWS]:
        if row.dropped_at:
            marks.append(
                Mark(row.variant, row.dropped_at, f"out at {row.dropped_at:,}", ink="faint")
            )
        elif row.variant == standings.verdict.variant:
            marks.append(Mark(row.variant, row.cases or 0, "best", ink="good"))
        else:
            marks.append(Mark(row.variant, row.cases or 0, "still in"))
    caption = "Each bar ends where its variant stopped." + _part(len(marks), len(rows), "variant")
    cases = standings.cases or 1
    axis = Axis("Cases run", includes=(0, cases), within=(0, cases))
    return [Rows("Who dropped out when", caption, marks, axis, bars=True)]


def cost(rows: Sequence[Row], scale: Scale) -> list[Chart]:
    priced = [
        (row.cost_usd_mean, row.score, row)
        for row in rows
        if row.frontier is not None and row.cost_usd_mean is not None and row.score is not None
    ]
    if len(priced) < 2:
        return []
    points = [
        Point(
            usd, score, "good" if row.frontier else "muted",
            f"{row.variant}: {scale.score(score)} at {dollars(usd, row.cost_is_lower_bound)}",
            row.variant, "dot" if row.frontier else "ring",
        )
        for usd, score, row in sorted(priced, key=lambda each: not each[2].frontier)
    ]  # fmt: skip
    edge = sorted((usd, score) for usd, score, row in priced if row.frontier)
    # Steps, since nothing between two variants can be bought.
    steps = Series(
        [usd for usd, _ in edge for _ in "ab"][1:],
        [score for _, score in edge for _ in "ab"][:-1],
        "good",
        dashed=True,
    )
    # Without them the axis would stretch a difference that is only noise to the full height.
    intervals = [
        Series([usd, usd], [row.score_low, row.score_high], "faint")
        for usd, _, row in priced
        if (row.frontier or len(priced) <= MOST_ROWS)
        and row.score_low is not None
        and row.score_high is not None
    ]
    costs = [point.x for point in points]
    is_wide = 0 < min(costs) < max(costs) / 30
    x = Axis(
        "Cost per cell" + " (log scale)" * is_wide,
        lambda usd: f"${usd:,.10f}".rstrip("0").rstrip("."),
        within=(0, float("inf")),
        log=is_wide,
    )
    keys = [Key("On the frontier", "good", "dot")]
    keys += [Key("Beaten", "muted", "ring")] * (len(edge) < len(priced))
    keys += [Key("95% interval", "faint")] * bool(intervals)
    caption = "Up and to the left is better. On the frontier, nothing is both cheaper and better."
    y = score_axis(scale, "Score")
    return [Plot("Cost against score", caption, x, y, [*intervals, steps], points, keys=keys)]


def dimensions(rows: Sequence[Row]) -> list[Chart]:
    names = list(dict.fromkeys(name for row in rows for name in row.dimensions))
    marks = [
        Mark(row.variant, value, percent(value), ink=ink, group=name)
        for name in names[:_MOST_GROUPS]
        for row, ink in zip(rows[:_MOST_IN_A_GROUP], SERIES, strict=False)
        if (value := row.dimensions.get(name)) is not None
    ]
    caption = "Means over cases." + _parts(len(rows), len(names), "dimension")
    axis = score_axis(Scale())._replace(includes=(0, 1))
    return [Rows("By dimension", caption, marks, axis, bars=True)] if marks else []


def breakdown(field: str, slices: Sequence[Slice], scale: Scale) -> list[Chart]:
    groups = list(split(slices, lambda each: each.value).values())
    marks = [
        _mark(each, scale, ink)._replace(
            group=f"{field}: {each.value} · {counted(max(s.cases for s in group), 'case')}"
        )
        for group in groups[:_MOST_GROUPS]
        for each, ink in zip(group[:_MOST_IN_A_GROUP], SERIES, strict=False)
        if each.score is not None
    ]
    if not marks:
        return []
    caption = _legend(marks) + _parts(len(groups[0]), len(groups), "value")
    return [Rows(f"By {field}", caption, marks, score_axis(scale))]


def _mark(row: Row | Slice, scale: Scale, ink: str) -> Mark:
    text = scale.score(row.score)
    return Mark(row.variant, row.score or 0, text, row.score_low, row.score_high, ink)


def _legend(marks: Sequence[Mark]) -> str:
    has_lines = any(mark.low is not None for mark in marks)
    return f"Dots are mean scores{'; lines are 95% intervals' * has_lines}."


def _part(shown: int, count: int, noun: str) -> str:
    return f" The first {shown} of {counted(count, noun)}." if shown < count else ""


def _parts(variants: int, groups: int, noun: str) -> str:
    return _part(_MOST_IN_A_GROUP, variants, "variant") + _part(_MOST_GROUPS, groups, noun)
