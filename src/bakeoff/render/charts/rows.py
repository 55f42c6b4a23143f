"""Drawing labelled rows: dots with whiskers, or bars."""

from bakeoff.render.charts.canvas import Canvas, fitted, width_of
from bakeoff.render.charts.rulers import Ruler
from bakeoff.render.charts.shapes import Rows

_NARROW, _HEADING = 480, 30


def draw_rows(chart: Rows, canvas: Canvas) -> float:
    """Gives the height. Where a long name would squeeze its mark, it goes above it."""
    marks, width = chart.marks, canvas.width
    names = max(width_of(mark.label[:200]) for mark in marks)
    is_stacked = width < _NARROW and names > width * 0.32
    room = min(names, width * 0.42) + 1
    left = 16 if is_stacked else room + 20
    figures = max(width_of(mark.text) for mark in marks)
    right = width - 18 - (0 if is_stacked else figures)
    ends = [end for m in marks for end in (m.value, m.low, m.high) if end is not None]
    x = Ruler(chart.axis, ends, left, right, 80)
    step = 38 if is_stacked else 32 if len(marks) <= 8 else 24
    headings = [
        mark.group if not place or mark.group != marks[place - 1].group else ""
        for place, mark in enumerate(marks)
    ]
    bottom = step * len(marks) + _HEADING * sum(map(bool, headings))
    for at, text in x.ticks():
        canvas.line([(at, 0), (at, bottom)], "rule")
        canvas.text(at, bottom + 12, text, anchor="middle")
    top = 0
    for mark, heading in zip(marks, headings, strict=True):
        if heading:
            canvas.box(0, top + 4, width, _HEADING - 6, "wash")
            canvas.text(8, top + 16, fitted(heading, width - 16), "ink", bold=True)
            top += _HEADING
        words, y = (top + 10, top + 26) if is_stacked else (top + step / 2,) * 2
        label = fitted(mark.label, width - figures - 12 if is_stacked else room)
        canvas.text(0, words, label, "ink", hint=mark.label)
        canvas.text(width, words, mark.text, "ink", "end")
        if chart.bars:
            canvas.box(x(0), y - 6, max(x(mark.value) - x(0), 1), 12, mark.ink)
        else:
            if mark.low is not None and mark.high is not None:
                canvas.line([(x(mark.low), y), (x(mark.high), y)], mark.ink, 2.5)
            canvas.symbol(x(mark.value), y, "dot", mark.ink, f"{mark.label}: {mark.text}")
        top += step
    if chart.axis.title:
        canvas.text((left + right) / 2, bottom + 32, chart.axis.title, anchor="middle")
    return bottom + (42 if chart.axis.title else 22)
