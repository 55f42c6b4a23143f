"""What a chart shows, before it is drawn. An `ink` is the name of a colour in theme.css."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from bakeoff.records.numbers import Scale

SERIES = [f"series-{number}" for number in range(8)]
Shape: TypeAlias = Literal["dot", "ring", "diamond", "line", "dashes", "band"]


def short(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:.6g}{suffix}"
    return f"{value:.6g}"


class Axis(NamedTuple):
    """It spans the data and `includes`; the margin around those stays `within` its limits."""

    title: str = ""
    tick: Callable[[float], str] = short
    includes: Sequence[float] = ()
    within: tuple[float, float] = (-float("inf"), float("inf"))
    log: bool = False


def score_axis(scale: Scale, title: str = "") -> Axis:
    if scale.bounded:
        return Axis(title, lambda share: f"{share * 100:.6g}%", within=(0, 1))
    return Axis(title)


class Key(NamedTuple):
    label: str
    ink: str
    shape: Shape = "line"


class Mark(NamedTuple):
    """One row of a chart. A new `group` starts under a heading."""

    label: str
    value: float
    text: str
    low: float | None = None
    high: float | None = None
    ink: str = "accent"
    group: str = ""


class Rows(NamedTuple):
    """Labelled rows on one axis: dots with whiskers, or bars."""

    title: str
    caption: str
    marks: Sequence[Mark]
    axis: Axis
    bars: bool = False


class Series(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    ink: str
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None
    dashed: bool = False


class Point(NamedTuple):
    """`label` is written beside it where there is room; `hint` shows on hover."""

    x: float
    y: float
    ink: str
    hint: str
    label: str = ""
    shape: Shape = "dot"


class Threshold(NamedTuple):
    y: float
    label: str
    ink: str


class Plot(NamedTuple):
    title: str
    caption: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    points: Sequence[Point] = ()
    thresholds: Sequence[Threshold] = ()
    keys: Sequence[Key] = ()


Chart: TypeAlias = Rows | Plot
