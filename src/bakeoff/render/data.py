"""Results for programs and spreadsheets: JSON and CSV, with every field and no rounding."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import asdict

from bakeoff.records.encoding import as_text, plain, to_json
from bakeoff.records.listing import CellListing, Listing
from bakeoff.records.outcome import Call, best_shot
from bakeoff.records.result import Shown
from bakeoff.records.standings import Comparison, Standings
from bakeoff.records.training import TrainingResult
from bakeoff.render.text import csv_line, spreadsheet
from bakeoff.render.training import csv_records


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
    if isinstance(result, Listing):
        return (plain(asdict(row)) for row in result.rows)
    if isinstance(result, Standings):
        return _standings_records(result)
    if isinstance(result, TrainingResult):
        return csv_records(result)
    data = result.to_dict()
    if isinstance(result, Comparison):
        del data["rows"], data["notes"]
        return [data | {"verdict": result.verdict.kind, "winner": result.verdict.variant}]
    rows: list[dict[str, Any]] = data.get("rows") or data.get("arms") or [data]
    return rows


def _standings_records(standings: Standings) -> Iterator[dict[str, Any]]:
    if standings.breakdown:
        yield from map(asdict, standings.breakdown)
        return
    names = dict.fromkeys(name for row in standings.rows for name in row.dimensions)
    for role, part in {"": standings, **standings.roles}.items():
        for row in part.rows:
            record = ({"role": role} if standings.roles else {}) | asdict(row)
            del record["dimensions"]
            record["served_models"] = " ".join(row.served_models)
            yield record | {f"dimension_{name}": row.dimensions.get(name) for name in names}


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
    return csv_line(spreadsheet(v) if isinstance(v, str) else as_text(v) for v in values)
