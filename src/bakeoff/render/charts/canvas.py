"""SVG, a mark at a time. Text is escaped here, and nowhere else in a chart."""

import unicodedata
from collections.abc import Callable, Iterable
from html import escape
from typing import TypeAlias

from bakeoff.render.charts.shapes import Key, Shape
from bakeoff.render.text import for_xml, printable

# From an ink to a CSS colour.
Paint: TypeAlias = Callable[[str], str]
FONT_SIZE = 12.5


def width_of(text: str) -> float:
    """An estimate that errs wide, since the reader's font is unknown."""

    def ems(letter: str) -> float:
        if letter in "iljtfr.,:;'|!() /":
            return 0.36
        if letter in "mwMW@%" or unicodedata.east_asian_width(letter) in "WF":
            return 1
        return 0.72 if letter.isupper() else 0.61

    return sum(map(ems, text)) * FONT_SIZE


def fitted(text: str, room: float) -> str:
    """Cut in the middle, since similar names differ at either end."""
    text = " ".join(printable(text).split())
    kept, shown = min(len(text), 200), text
    while kept > 2 and width_of(shown) > room:
        kept -= 1
        shown = f"{text[: kept // 2]}…{text[-(kept - kept // 2) :]}"
    return shown


def _safe(text: str) -> str:
    return escape(for_xml(text))


def _hint(text: str) -> str:
    return f"<title>{_safe(text)}</title>" if text else ""


class Canvas:
    def __init__(self, width: int, paint: Paint) -> None:
        self.width, self._paint = width, paint
        self._parts: list[str] = []

    def text(
        self, x: float, y: float, text: str, ink: str = "muted", anchor: str = "start",
        hint: str = "", bold: bool = False, halo: bool = False,
    ) -> None:  # fmt: skip
        """`y` is the middle of the line. A `halo` keeps it legible over other marks."""
        weight = ' font-weight="600"' * bold
        edge = f";stroke:{self._paint('card')};stroke-width:4;paint-order:stroke" * halo
        self._parts.append(
            f'<text x="{x:.1f}" y="{y + 4.3:.1f}" text-anchor="{anchor}"{weight} '
            f'style="fill:{self._paint(ink)}{edge}">{_safe(text)}{_hint(hint)}</text>'
        )

    def line(
        self, points: Iterable[tuple[float, float]], ink: str, width: float = 1,
        dashed: bool = False,
    ) -> None:  # fmt: skip
        dashes = ' stroke-dasharray="4 5"' * dashed
        self._parts.append(
            f'<polyline points="{_joined(points)}" fill="none" stroke-width="{width}"{dashes} '
            f'style="stroke:{self._paint(ink)}"/>'
        )

    def area(self, points: Iterable[tuple[float, float]], ink: str) -> None:
        self._parts.append(
            f'<polygon points="{_joined(points)}" opacity=".17" style="fill:{self._paint(ink)}"/>'
        )

    def box(self, x: float, y: float, width: float, height: float, ink: str) -> None:
        self._parts.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="3" '
            f'style="fill:{self._paint(ink)}"/>'
        )

    def symbol(self, x: float, y: float, shape: Shape, ink: str, hint: str = "") -> None:
        if shape in ("line", "dashes"):
            self.line([(x - 7, y), (x + 7, y)], ink, 2, shape == "dashes")
            return
        if shape == "band":
            self.area([(x - 7, y - 5), (x + 7, y - 5), (x + 7, y + 5), (x - 7, y + 5)], ink)
            return
        fill, edge = (ink, "card") if shape == "dot" else ("card", ink)
        style = f'stroke-width="1.8" style="fill:{self._paint(fill)};stroke:{self._paint(edge)}"'
        if shape == "diamond":
            corners = _joined([(x - 5.5, y), (x, y - 5.5), (x + 5.5, y), (x, y + 5.5)])
            self._parts.append(f'<polygon points="{corners}" {style}>{_hint(hint)}</polygon>')
        else:
            place = f'cx="{x:.1f}" cy="{y:.1f}" r="{5.8 if shape == "dot" else 4}"'
            self._parts.append(f"<circle {place} {style}>{_hint(hint)}</circle>")

    def legend(self, keys: Iterable[Key]) -> float:
        """Along the top, on as many lines as it takes. Gives its height."""
        x, height = float(self.width), 0
        for key in keys:
            label = fitted(key.label, self.width - 30)
            if x + 20 + width_of(label) > self.width:
                x, height = 0, height + 20
            self.symbol(x + 8, height - 10, key.shape, key.ink)
            self.text(x + 20, height - 10, label, "ink")
            x += 36 + width_of(label)
        return height

    def place(self, svg: str, x: float, y: float) -> None:
        self._parts.append(f'<g transform="translate({x:g} {y:g})">{svg}</g>')

    def svg(self, height: float, title: str) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{height:.0f}" '
            f'viewBox="0 0 {self.width} {height:.0f}" role="img" aria-label="{_safe(title)}" '
            f'font-family="Inter, Helvetica, Arial, Liberation Sans, sans-serif" '
            f'font-size="{FONT_SIZE}" stroke-linecap="round" stroke-linejoin="round">'
            f"{''.join(self._parts)}</svg>"
        )


def _joined(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
