"""Any result, in any format."""

from collections.abc import Callable, Iterator
from typing import Any

from bakeoff.records.errors import unknown
from bakeoff.records.experiment import ExperimentStatus
from bakeoff.records.gate import GateReport
from bakeoff.records.listing import Agreement, CellListing, Item, Listing, Preview
from bakeoff.records.result import Shown
from bakeoff.records.standings import Comparison, Standings
from bakeoff.records.training import Leaderboard, TrainingReport
from bakeoff.render import (
    agreement,
    data,
    gates,
    html,
    listings,
    live,
    markdown,
    previews,
    standings,
    training,
)
from bakeoff.render.blocks import Layout
from bakeoff.render.text import printable

_LAYOUTS: dict[type, Callable[[Any], Layout]] = {
    Standings: standings.lay_out_standings,
    Comparison: standings.lay_out_comparison,
    ExperimentStatus: live.lay_out_experiment,
    GateReport: gates.lay_out_gate,
    Item: listings.lay_out_item,
    Listing: listings.lay_out_listing,
    CellListing: listings.lay_out_cells,
    Preview: previews.lay_out_preview,
    Agreement: agreement.lay_out_agreement,
    TrainingReport: training.lay_out_report,
    Leaderboard: training.lay_out_leaderboard,
}


def lay_out(result: Shown) -> Layout:
    return _LAYOUTS[type(result)](result)


def render(result: Shown, format: str, width: int = 80, colour: bool = False) -> Iterator[str]:
    """The text in pieces, so that a long listing is never held whole."""
    layout = lay_out(result)
    match format:
        case "table" if isinstance(result, Item):
            return iter([printable(result.text) + "\n"])
        case "table":
            from bakeoff.render.terminal import draw

            return draw(layout, width, colour)
        case "markdown":
            return markdown.write(layout)
        case "html" | "notebook":
            return html.write(layout, whole_page=format == "html")
        case "json":
            return data.write_json(result)
        case "csv":
            return data.write_csv(result)
    raise unknown("format", format, ["table", "markdown", "json", "csv", "html"])
