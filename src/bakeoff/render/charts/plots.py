"""Drawing curves, bands, points and thresholds on two axes."""

from collections.abc import Sequence
from itertools import chain

from bakeoff.render.charts.canvas import Canvas, fitted, width_of
from bakeoff.render.charts.rulers import Ruler
from bakeoff.render.charts.shapes import Plot, Point, Series


def draw_plot(chart: Plot, canvas: Canvas) -> float:
    """Gives the height."""
    top = canvas.legend(chart.keys) + 30
    bottom, right = top + 190 + canvas.width // 11, canvas.width - 14
    heights = chain(
        # A band over few seeds can be far wider than any curve, and would flatten them all.
        *(each.y for each in chart.series),
        (each.y for each in chart.points),
        (each.y for each in chart.thresholds),
    )
    y = Ruler(chart.y, heights, bottom, top, 46)
    left = max((width_of(text) for _, text in y.ticks()), default=0) + 10
    places = chain(*(each.x for each in chart.series), (point.x for point in chart.points))
    x = Ruler(chart.x, places, left, right, 90)
    canvas.text(0, top - 17, fitted(chart.y.title, canvas.width))
    for at, text in y.ticks():
        canvas.line([(left, at), (right, at)], "rule")
        canvas.text(left - 8, at, text, anchor="end")
    canvas.line([(left, bottom), (right, bottom)], "faint")
    for at, text in x.ticks():
        canvas.line([(at, bottom), (at, bottom + 4)], "faint")
        canvas.text(min(at, canvas.width - width_of(text) / 2), bottom + 15, text, anchor="middle")
    canvas.text((left + right) / 2, bottom + 35, chart.x.title, anchor="middle")
    for series in chart.series:  # all bands first, so that none dims another's line
        if series.low and series.high:
            low, high = (_along(series, edge, x, y, canvas) for edge in (series.low, series.high))
            canvas.area([*low, *reversed(high)], series.ink)
    for series in chart.series:
        canvas.line(_along(series, series.y, x, y, canvas), series.ink, 1.8, series.dashed)
    for level, label, ink in chart.thresholds:
        canvas.line([(left, y(level)), (right, y(level))], ink, 1.3, dashed=True)
        canvas.text(left + 6, y(level) - 9, label, ink, halo=True)
    for point in chart.points:
        canvas.symbol(x(point.x), y(point.y), point.shape, point.ink, point.hint)
    _label(chart.points, x, y, left, canvas)
    return bottom + 45


def _along(
    series: Series, values: Sequence[float], x: Ruler, y: Ruler, canvas: Canvas
) -> list[tuple[float, float]]:
    # More points than this cannot be told apart, and would only make the page heavier.
    count, stride = len(series.x), 1 + len(series.x) * 3 // canvas.width
    kept = [*range(0, count - 1, stride), count - 1] if count else []
    return [(x(series.x[place]), y(values[place])) for place in kept]


def _label(points: Sequence[Point], x: Ruler, y: Ruler, left: float, canvas: Canvas) -> None:
    """Each label goes to the first side of its point that is free. Earlier points choose first."""
    taken = [(x(point.x) - 5, x(point.x) + 5, y(point.y)) for point in points]
    for point in [point for point in points if point.label][:40]:
        label = fitted(point.label, min(canvas.width / 2, 240))
        size, at, level = width_of(label), x(point.x), y(point.y)
        for shift, start in ((s, a) for s in (-13, 0, 13) for a in (at + 8, at - 8 - size)):
            end, line = start + size, level + shift
            is_free = all(end < a or start > b or abs(line - c) > 12 for a, b, c in taken)
            if is_free and start >= left and end <= canvas.width:
                taken.append((start, end, line))
                side = (start, "start") if start > at else (end, "end")
                canvas.text(side[0], line, label, "ink", side[1], point.hint, halo=True)
                break
