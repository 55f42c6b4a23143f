"""The views of an eval's run: its standings, two variants head to head, and the board's runs."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from bakeoff.ranking.case_fields import groupings
from bakeoff.ranking.comparisons import compare_in
from bakeoff.ranking.head_to_head import duels
from bakeoff.ranking.inventory import list_runs
from bakeoff.ranking.standings import Ranked, ranked
from bakeoff.ranking.studies import Study
from bakeoff.records.errors import unknown
from bakeoff.records.held import is_planned
from bakeoff.records.numbers import Scale
from bakeoff.records.standings import Comparison
from bakeoff.render.blocks import Line, Table
from bakeoff.render.formats import lay_out
from bakeoff.render.standings import breakdown
from bakeoff.web.page.visit import Link, Progress, View, Visit, address

_MOST_IN_MATRIX = 12


def ranked_in(study: Study) -> Ranked:
    return study.once("ranked", lambda: ranked(study.sheet))


def names_in(study: Study) -> list[str]:
    """Best first."""
    return [row.variant for row in ranked_in(study).standings.rows]


def progress_of(study: Study) -> Progress | None:
    is_open = is_planned(study.run) and study.measured < study.run.cells
    return Progress(study.measured, study.run.cells) if is_open else None


def standings(visit: Visit, study: Study, source: str) -> View:
    found, _, grid, method = whole = ranked_in(study)
    first_rows = grid.rows(slice(_MOST_IN_MATRIX))
    # A race has stopped some of them early.
    matrix = [] if found.race else study.once("duels", lambda: duels(first_rows, method))
    layout, scale = list(lay_out(found)), Scale(found.bounded)
    fields = study.once("fields", lambda: list(groupings(study.sheet)))
    by = visit.query.get("by") or next(iter(fields), None)
    if by and by not in fields:
        raise unknown("field to group by", by, fields, found.board)
    if by:
        layout.append(breakdown(by, study.once(("by", by), lambda: whole.by(by)).breakdown, scale))
    choices = [Link(each, address(source, by=each) + "#breakdown", each == by) for each in fields]
    values = {"source": source, "rows": found.rows, "matrix": matrix, "scale": scale}
    return View("standings", layout, values | {"fields": choices})


def compare(visit: Visit, study: Study, source: str) -> View:
    def compared(a: str, b: str) -> Comparison:
        return study.once(("compare", a, b), lambda: compare_in(study.sheet, a, b))

    view = pair_view(visit, names_in(study), compared)
    return view._replace(values={**view.values, "source": source})


def pair_view(
    visit: Visit, names: Sequence[str], compared: Callable[[str, str], Comparison]
) -> View:
    """Of the two variants in the address, or else of the best two."""
    a = visit.query.get("a") or next(iter(names), "")
    b = visit.query.get("b") or next((name for name in names if name != a), a)
    layout = [Line("Compare", "title")] if a == b else list(lay_out(compared(a, b)))
    values = {"names": names, "a": a, "b": b, "role": visit.query.get("role"), "source": None}
    return View("compare", layout, values)


def runs(visit: Visit, study: Study, source: str) -> View:
    name = study.run.board
    listing = study.once("runs", lambda: list_runs(visit.db, name))
    [table] = lay_out(replace(listing, columns=[c for c in listing.columns if c != "board"]))
    assert isinstance(table, Table)
    numbers = [row["run"] for row in listing.to_dict()["runs"]]
    table.columns[0] = table.columns[0]._replace(
        cells=[f"Run {number}" for number in numbers],
        links=[address(f"{name}@{number}") for number in numbers],
        kind="name",
    )
    return View("page", [Line(f"Runs · {name}", "title"), table])
