"""The views of a run's cases: a page of the grid, and one case's outputs side by side."""

import json
from typing import cast, get_args

import numpy as np
from numpy.typing import NDArray

from bakeoff.ranking.case_grid import CaseGrid, Only
from bakeoff.ranking.studies import Study
from bakeoff.records.encoding import as_text
from bakeoff.records.errors import unknown
from bakeoff.records.numbers import Scale
from bakeoff.records.run import RunCase
from bakeoff.render.formats import lay_out
from bakeoff.web.page.evals import names_in
from bakeoff.web.page.visit import Link, View, Visit, address

_MOST_SQUARES, _ROWS = 4000, (10, 50)
_GIST = 160


class _Selection:
    """The variants and cases that an address asks for."""

    def __init__(self, visit: Visit, study: Study) -> None:
        self.grid = CaseGrid(study.sheet)
        self.query = {key: visit.query.get(key, "") for key in ("only", "a", "b")}
        self.only = cast(Only, self.query["only"] or "all")
        if self.only not in get_args(Only):
            raise unknown("filter", self.only, get_args(Only))
        chosen = dict.fromkeys(filter(None, (self.query["a"], self.query["b"])))
        self.variants, self._study = list(chosen) or names_in(study), study

    def places(self, only: Only) -> NDArray[np.intp]:
        question = ("cases", only, *self.variants)
        return self._study.once(
            question, lambda: np.flatnonzero(self.grid.matching(only, self.variants))
        )


def grid(visit: Visit, study: Study, source: str) -> View:
    chosen = _Selection(visit, study)
    places, query = chosen.places(chosen.only), chosen.query
    size = _page_size(chosen)
    pages, asked = max(-(-len(places) // size), 1), visit.query.get("page", "")
    page = min(max(int(asked) if asked.isdecimal() and len(asked) < 12 else 1, 1), pages)
    shown = places[(page - 1) * size : page * size].tolist()
    ids = [study.sheet.cases[place] for place in shown]
    links = [Link(case, address(source, "case", id=case, **query)) for case in ids]
    gists = [_gist(study.stored.case(case)) for case in ids]
    filters = {only: len(chosen.places(only)) for only in get_args(Only)}
    values = {
        "source": source,
        "names": names_in(study),
        "variants": chosen.variants,
        "query": query,
        "filters": filters,
        "only": chosen.only,
        "rows": list(zip(links, gists, chosen.grid.squares(shown, chosen.variants), strict=True)),
        "matched": len(places),
        "page": page,
        "pages": pages,
        "scale": Scale(study.sheet.bounded),
    }
    return View("cases", values=values)


def one_case(visit: Visit, study: Study, source: str) -> View:
    chosen, case = _Selection(visit, study), visit.query.get("id", "")
    try:
        own = study.sheet.cases.index(case)
    except ValueError:
        raise unknown("case", case, study.sheet.cases) from None
    listing = chosen.grid.cells([own], chosen.variants)
    listing.full = True
    # Rep by rep, so that it is variants that stand side by side.
    listing.cases = [
        sorted(cells, key=lambda cell: cell.outcome.rep) for cells in listing.cases if cells
    ]
    places = chosen.places(chosen.only)
    before, after = (int(np.searchsorted(places, place)) for place in (own, own + 1))

    def neighbour(at: int) -> str | None:
        if not 0 <= at < len(places):
            return None
        return address(source, "case", id=study.sheet.cases[places[at]], **chosen.query)

    values = {
        "case": case,
        "names": names_in(study),
        "query": chosen.query,
        "back": address(source, "cases", **chosen.query, page=before // _page_size(chosen) + 1),
        "previous": neighbour(before - 1),
        "next": neighbour(after),
    }
    # The listing and its one case each begin with a title, and this view has its own.
    groups = [group[1:] for group in lay_out(listing) if isinstance(group, list)]
    return View("case", groups, values)


def _page_size(chosen: _Selection) -> int:
    return min(max(_MOST_SQUARES // len(chosen.variants), _ROWS[0]), _ROWS[1])


def _gist(case: RunCase) -> str:
    """What was asked: the long field that a prompt quotes, else the prompt, else every field."""
    fields = [as_text(v) for name, v in json.loads(case.fields).items() if name.lower() != "id"]
    prompts = (as_text(m[-1]["content"]) for m in json.loads(case.prompts).values() if m)
    prompt = next(prompts, "")
    quoted = (text for text in fields if len(text) > 20 and text in prompt)
    return (next(quoted, prompt) or " · ".join(text[:_GIST] for text in fields if text))[:_GIST]
