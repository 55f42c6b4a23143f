"""A chart as SVG for a page, and charts as an SVG or PNG file."""

import re
from collections.abc import Sequence
from importlib.resources import files

from bakeoff.records.errors import InputError, missing_extra
from bakeoff.render.charts.canvas import Canvas, Paint, fitted
from bakeoff.render.charts.plots import draw_plot
from bakeoff.render.charts.rows import draw_rows
from bakeoff.render.charts.shapes import Chart, Rows

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_FILE_WIDTH, _MARGIN = 900, 24
# Past this height, twice the resolution would take many seconds.
_TALL = 4000


def inline(chart: Chart, width: int) -> str:
    """In the colours of the page around it."""
    return _drawn(chart, width, lambda ink: f"var(--{ink})")[0]


def image(charts: Sequence[Chart], format: str) -> bytes:
    """The charts, one under another, in the light theme's colours."""
    if not charts:
        raise InputError("This result has no chart. Standings, experiments and training do.")
    theme = files("bakeoff.render").joinpath("templates/theme.css").read_text("utf-8")
    paint = dict(re.findall(r"--([\w-]+): light-dark\((#\w+)", theme)).__getitem__
    canvas = Canvas(_FILE_WIDTH + 2 * _MARGIN, paint)
    drawn = [_drawn(chart, _FILE_WIDTH, paint) for chart in charts]
    height = _MARGIN + sum(own + 50 + _MARGIN for _, own in drawn)
    canvas.box(-4, -4, canvas.width + 8, height + 8, "card")
    top: float = _MARGIN
    for chart, (svg, own) in zip(charts, drawn, strict=True):
        canvas.text(_MARGIN, top + 8, fitted(chart.title, _FILE_WIDTH), "ink", bold=True)
        canvas.text(_MARGIN, top + 27, fitted(chart.caption, _FILE_WIDTH))
        canvas.place(svg, _MARGIN, top + 50)
        top += own + 50 + _MARGIN
    whole = canvas.svg(height, charts[0].title)
    return whole.encode() if format == "svg" else _as_png(whole, 2 if height < _TALL else 1)


def _drawn(chart: Chart, width: int, paint: Paint) -> tuple[str, float]:
    canvas = Canvas(width, paint)
    height = draw_rows(chart, canvas) if isinstance(chart, Rows) else draw_plot(chart, canvas)
    return canvas.svg(height, f"{chart.title}. {chart.caption}"), height


def _as_png(svg: str, scale: int) -> bytes:
    try:
        import vl_convert
    except ImportError:
        raise missing_extra("A PNG", "web") from None
    return vl_convert.svg_to_png(svg, scale=scale)
