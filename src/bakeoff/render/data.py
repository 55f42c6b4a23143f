"""Results for programs and spreadsheets: JSON and CSV, with every field and no rounding."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import asdict

from bakeoff.records.encoding import as_text, to_json
from bakeoff.records.listing import CellListing
from bakeoff.records.outcome import Call, best_shot
from bakeoff.records.result import Shown
from bakeoff.records.standings import Comparison, Standings
from bakeoff.render.text import printable, spreadsheet


def write_json(result: Shown) -> Iterator[str]:
    if not isinstance(result, CellListing):
        yield msgspec.json.format(to_json(result.to_dict())) + "\n"
        return
    yield '{"cells": ['
    for place, record in enumerate(_cell_records(result)):
        yield f"{',' if place else ''}\n  {to_json(record)}"
    yield "\n]}\n"


def write_csv(result: Shown) -> Iterator[str]:
    for place, record in enumerate(_records(result)):
        if not place:
            yield _csv_line(record)
        yield _csv_line(record.values())


def _records(result: Shown) -> Iterable[dict[str, Any]]:
    if isinstance(result, CellListing):
        return ({k: v for k, v in cell.items() if k != "calls"} for cell in _cell_records(result))
    data = msgspec.to_builtins(result)
    if isinstance(result, Comparison):
        del data["rows"], data["notes"]
        return [data | {"verdict": result.verdict.kind, "winner": result.verdict.variant}]
    rows: list[dict[str, Any]] = data.get("breakdown") or data["rows"]
    if isinstance(result, Standings) and not result.breakdown:
        names = dict.fromkeys(name for row in result.rows for name in row.dimensions)
        for row in rows:
            dimensions = row.pop("dimensions")
            row |= {f"dimension_{name}": dimensions.get(name) for name in names}
            row["served_models"] = " ".join(row["served_models"])
    return rows


def _cell_records(listing: CellListing) -> Iterator[dict[str, Any]]:
    for cells in listing.cases:
        for cell in cells:
            best = best_shot(cell.calls) or Call()
            yield asdict(cell.outcome) | {
                "prompt": cell.messages,
                "output": best.output,
                "notes": best.notes,
                "fields": cell.fields,
                "calls": cell.calls,
            }


def _csv_line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(
        spreadsheet(printable(value)) if isinstance(value, str) else as_text(value)
        for value in values
    )
    return line.getvalue()
