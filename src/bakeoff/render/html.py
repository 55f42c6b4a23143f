"""Writing a layout as HTML: a file that stands alone, a notebook's output, or part of the page."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from bakeoff.render.blocks import Layout, Line, Quote, Table, Whisker
from bakeoff.render.text import printable

if TYPE_CHECKING:
    from jinja2 import Environment

_DIFF_LINES = (
    (("diff --git ", "+++ ", "--- ", "@@"), "hunk"),
    (("+",), "added"),
    (("-",), "removed"),
)


def write(layout: Layout, whole_page: bool) -> Iterator[str]:
    template = templates().get_template("report.html" if whole_page else "notebook.html")
    groups = iter(layout)
    first = next(groups)
    return template.generate(first=first, rest=groups, title=getattr(first, "text", "bakeoff"))


@cache
def templates(*packages: str) -> "Environment":
    """The shared templates, and those of other packages. They escape every value."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    from bakeoff.render.charts.drawing import inline

    def finalize(value: Any) -> Any:
        is_text = isinstance(value, str) and not isinstance(value, Markup)
        return printable(value) if is_text else value

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in ("bakeoff.render", *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    for kind in (Line, Quote, Table, Whisker):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    environment.tests |= {"brief": _is_brief, "bare": _is_bare}
    environment.filters |= {
        "svg": lambda chart, width: Markup(inline(chart, width)),
        "cards": _cards,
        "diff_lines": _diff_lines,
        "is_sortable": _is_sortable,
    }
    return environment


def _cards(group: Sequence[Line | Quote]) -> list[Line | list[list[Quote]]]:
    """Lines stay as they are, and quotes become rows of cards. Each quote with a tone begins a
    card, beside the last such, and the quiet quotes after it belong to it."""
    rows: list[Line | list[list[Quote]]] = []
    for block in group:
        row = rows[-1] if rows and not isinstance(rows[-1], Line) else None
        is_judged = row is not None and row[0][0].tone != "quiet"
        if isinstance(block, Line):
            rows.append(block)
        elif row is None or (block.tone != "quiet" and not is_judged):
            rows.append([[block]])
        elif block.tone == "quiet" and is_judged:
            row[-1].append(block)
        else:
            row.append([block])
    return rows


def _is_brief(card: Sequence[Quote]) -> bool:
    """Such as a case's tag, which needs no column of its own."""
    return card[0].tone == "quiet" and len(card[0].text) <= 40 and "\n" not in card[0].text


def _is_bare(cards: Sequence[Sequence[Quote]]) -> bool:
    """Such as a table's scores, which come with no outputs to put side by side."""
    return not any(quote.text for card in cards for quote in card)


def _diff_lines(text: str) -> list[tuple[str, str]]:
    """Each line of a patch with its kind; nothing for any other text."""
    if not text.startswith(("diff --git ", "--- a/")):
        return []
    return [
        (line, next((kind for starts, kind in _DIFF_LINES if line.startswith(starts)), ""))
        for line in text.splitlines(keepends=True)
    ]


def _is_sortable(table: Table) -> bool:
    """Not if its rows are different measures, or take their meaning from the row above."""
    first = table.columns[0]
    return len(first.cells) > 1 and bool(first.head) and "" not in first.cells
