"""The rows of an export: flat columns for people, and one of JSON for the rest."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from bakeoff.records.decoding import read_mapping
from bakeoff.records.encoding import as_text
from bakeoff.records.export import (
    EVAL_COLUMNS,
    LIVE_COLUMNS,
    REST,
    VERSION,
    ExportedCase,
    Header,
    Rest,
)
from bakeoff.records.outcome import Outcome, best_shot
from bakeoff.store.boards import StoredBoard, roles_of
from bakeoff.store.database import Database
from bakeoff.store.exporting import outcomes_with_origins, wordings_of
from bakeoff.store.resets import contents
from bakeoff.store.runs import StoredRun


class Export(NamedTuple):
    """`rows` are each one's flat values and the rest. They can be gone through once."""

    columns: Mapping[str, type]
    header: Header
    outcomes: int
    rows: Iterator[tuple[dict[str, Any], Rest]]

    def records(self, shown: Callable[[str], str] = str) -> Iterator[dict[str, Any]]:
        """`shown` makes text safe for the format. What it changes is kept exactly in the rest."""
        for place, (flat, rest) in enumerate(self.rows):
            record: dict[str, Any] = dict.fromkeys(self.columns)
            for name, value in flat.items():
                record[name] = value
                if value is not None and self.columns[name] is str:
                    record[name] = shown(as_text(value))
                    if record[name] != value or value == "":
                        rest.exact[name] = value
            rest.header = None if place else self.header
            yield record | {REST: rest}


def export_of_run(stored: StoredRun) -> Export:
    def rows() -> Iterator[tuple[dict[str, Any], Rest]]:
        for position, case in enumerate(stored.cases()):
            fields, prompts = map(read_mapping, (case.fields, case.prompts))
            first: ExportedCase | None = ExportedCase(position, case.digest, fields, prompts)
            for outcome, calls in stored.results_on(case.id):
                flat, rest = _split(outcome, EVAL_COLUMNS)
                rest.case, rest.calls, first = first, calls, None
                if (best := best_shot(calls)) and best.output is not None:
                    flat["output"], rest.output_of = best.output, calls.index(best)
                    calls[rest.output_of] = replace(best, output=None)
                yield flat, rest
            if first:
                yield {"case": case.id}, Rest(case=first)

    cells = stored.cells_by_case()
    count = sum(cells.get(case, 1) for case in stored.case_ids())
    return Export(EVAL_COLUMNS, Header(VERSION, count, stored.run), sum(cells.values()), rows())


def export_of_board(db: Database, board: StoredBoard) -> Export:
    roles = roles_of(db, board.name)
    boards = [(None, board), *roles.items()]
    wordings = {
        row: wording
        for role, each in boards
        for row, wording in wordings_of(db, each.id, role).items()
    }
    places = {row: place for place, row in enumerate(wordings)}
    count = sum(contents(db, each) for _, each in boards)

    def rows() -> Iterator[tuple[dict[str, Any], Rest]]:
        for role, each in boards:
            for outcome, row, assignment in outcomes_with_origins(db, each.id):
                flat, rest = _split(outcome, LIVE_COLUMNS)
                del rest.outcome["case"]
                rest.wording, rest.assignment = places[row], assignment
                time = datetime.fromtimestamp(outcome.at or 0, UTC).isoformat(timespec="seconds")
                yield flat | {"role": role, "time": time}, rest
        if not count:
            yield {}, Rest()

    header = Header(VERSION, count or 1, None, list(roles), list(wordings.values()))
    return Export(LIVE_COLUMNS, header, count, rows())


def _split(outcome: Outcome, columns: Mapping[str, type]) -> tuple[dict[str, Any], Rest]:
    others = {k: v for k, v in msgspec.to_builtins(outcome).items() if k not in columns}
    return {name: getattr(outcome, name, None) for name in columns}, Rest(outcome=others)
