"""Pieces that the layouts of evals and of live boards share."""

from collections.abc import Sequence

from bakeoff.records.standings import Verdict
from bakeoff.render.blocks import Line, Tone, Whisker

_TONES: dict[str, Tone] = {"tie": "unsure", "incomplete": "bad", "leader": "title"}


def verdict_line(verdict: Verdict) -> Line:
    return Line(verdict.text, _TONES.get(verdict.kind, "good"), is_verdict=True)


def whiskers(
    estimates: Sequence[tuple[float | None, float | None, float | None]],
) -> list[str | Whisker]:
    """All on one scale, from the lowest bound to the highest."""
    known = [value for estimate in estimates for value in estimate if value is not None]
    least = min(known, default=0)
    width = (max(known, default=0) - least) or 1
    return [
        "" if None in each else Whisker(*(((value or 0) - least) / width for value in each))
        for each in estimates
    ]
