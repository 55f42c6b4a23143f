"""The views of an eval's run: its standings, two variants head to head, and the board's runs."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from bakeoff.ranking.case_fields import grouping_fields
from bakeoff.ranking.comparisons import compare_in
from bakeoff.ranking.head_to_head import Duel, duels
from bakeoff.ranking.inventory import list_runs
from bakeoff.ranking.standings import ranked
from bakeoff.ranking.studies import Study
from bakeoff.records.errors import unknown
from bakeoff.records.held import is_planned
from bakeoff.records.numbers import Scale
from bakeoff.records.standings import Comparison, Standings
from bakeoff.render.blocks import Line, Table
from bakeoff.render.formats import lay_out
from bakeoff.render.standings import breakdown
from bakeoff.web.page.visit import Link, Progress, View, Visit, address

_MOST_IN_MATRIX = 12


def standings_of(study: Study, by: str | None = None) -> tuple[Standings, list[list[Duel]]]:
    """With the first rows against each other, unless a race stopped some of them early."""

    def judged() -> tuple[Standings, list[list[Duel]]]:
        found, grid, method = ranked(study.sheet, by)
        return found, [] if found.race else duels(grid.rows(slice(_MOST_IN_MATRIX)), method)

    return study.once(("standings", by), judged)


def names_in(study: Study) -> list[str]:
    """Best first."""
    return [row.variant for row in standings_of(study)[0].rows]


def progress_of(study: Study) -> Progress | None:
    is_open = is_planned(study.run) and not study.is_final
    return Progress(study.measured, study.run.cells) if is_open else None


def standings(visit: Visit, study: Study, source: str) -> View:
    found, matrix = standings_of(study)
    layout, scale = list(lay_out(found)), Scale(found.bounded)
    fields = study.once("fields", lambda: grouping_fields(study.sheet))
    by = visit.query.get("by") or next(iter(fields), None)
    if by and by not in fields:
        raise unknown("field to group by", by, fields, found.board)
    if by:
        layout.append(breakdown(by, standings_of(study, by)[0].breakdown, scale))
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
