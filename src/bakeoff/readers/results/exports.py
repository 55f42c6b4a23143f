"""bakeoff's own exports."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from bakeoff.readers.files import MAX_BYTES, MAX_RESULT_BYTES, opened, stem_of, unmarked
from bakeoff.readers.json_file import parse_json, read_jsonl
from bakeoff.readers.rows import read_columns
from bakeoff.records.encoding import to_json
from bakeoff.records.errors import InputError
from bakeoff.records.export import (
    EVAL_COLUMNS,
    LIVE_COLUMNS,
    REST,
    VERSION,
    ExportedLog,
    ExportedSheet,
    Header,
    Rest,
    WholeRun,
)
from bakeoff.records.held import is_planned, sheet_of
from bakeoff.records.names import checked_name
from bakeoff.records.numbers import LARGEST
from bakeoff.records.outcome import Outcome, Result
from bakeoff.records.run import Run, RunCase
from bakeoff.records.sheet import FIGURES

_HEAD_BYTES, _FOOTER_BYTES = 4096, 2**16
_AMOUNTS = (*FIGURES, "rep", "at")
_NOTHING: dict[str, Any] = {}
_MAX_PLANNED_CELLS = 50_000_000
_AGAIN = f"Export it again; or, to read it as a plain table, delete its column {REST}."


class _Row(msgspec.Struct, gc=False):
    """A case that has no cells, or a board with no outcomes, has a row with no `outcome`."""

    place: str
    case: Any
    role: Any
    outcome: Outcome | None
    rest: Rest


def is_export(path: Path) -> bool:
    """By the name of its last column, which is in its first line or in Parquet's footer."""
    with opened(path) as file:
        head = file.readline(_HEAD_BYTES)
        if head.startswith(b"PAR1"):
            file.seek(max(path.stat().st_size - _FOOTER_BYTES, 0))
            return REST.encode() in file.read(_FOOTER_BYTES)
        if head.startswith(b'{"variant":') and not head.endswith(b"\n"):
            head += file.readline(MAX_BYTES)
    line = unmarked(head).rstrip(b'"\r\n')
    return f'"{REST}":'.encode() in line or line.endswith(REST.encode())


def read_export(path: Path) -> ExportedSheet | ExportedLog:
    """An eval's sheet, or a live board's outcomes by role."""
    rows = list(_rows(path))
    headers = [row.rest.header for row in rows if row.rest.header]
    if len(headers) != 1 or headers[0].rows != len(rows):
        raise InputError(f"{path}: rows have been lost or added since it was exported. {_AGAIN}")
    [header] = headers
    if header.run is None:
        return _log(header, rows, path)
    whole = _whole_run(replace(header.run, number=0), rows, path)
    return ExportedSheet(**asdict(replace(sheet_of(whole), board=stem_of(path))), whole=whole)


def _rows(path: Path) -> Iterator[_Row]:
    with opened(path) as file:
        is_json = unmarked(file.read(_HEAD_BYTES)).startswith(b"{")
    found = read_jsonl(path, MAX_RESULT_BYTES) if is_json else read_columns(path).rows()
    columns: set[str] = set()
    for place, cells in found:
        columns.update(cells)
        kinds = LIVE_COLUMNS if "role" in columns else EVAL_COLUMNS
        flat = {n: cell for n, cell in cells.items() if n in kinds and cell not in (None, "")}
        where, rest = f"{path}, {place}", cells.get(REST)
        if isinstance(rest, str):
            rest = parse_json(rest, path, int(place.split()[1]), _AGAIN)
        _check_version(rest, path)
        try:
            yield _row(where, flat, _converted(rest, Rest, where))
        except InputError:
            _check_columns(columns, path)  # the likelier cause
            raise
    _check_columns(columns, path)


def _check_columns(columns: set[str], path: Path) -> None:
    for name in (*(LIVE_COLUMNS if "role" in columns else EVAL_COLUMNS), REST):
        _require(name in columns, path, f"has lost its column {name}")


def _row(place: str, flat: dict[str, Any], rest: Rest) -> _Row:
    """What goes into its outcome and its calls is taken out of the rest, to save memory."""
    flat |= rest.exact
    outcome = None
    if flat.keys() - {"case"}:
        outcome = _converted({"case": ""} | rest.outcome | flat, Outcome, place)
    if (index := rest.output_of) is not None:
        _require(0 <= index < len(rest.calls), place, "its calls have changed")
        rest.calls[index].output = flat.get("output")
    rest.exact = rest.outcome = _NOTHING
    return _Row(place, flat.get("case"), flat.get("role"), outcome, rest)


def _check_version(rest: Any, path: Path) -> None:
    match rest:
        case {"header": {"version": int(version)}} if version > VERSION:
            raise InputError(f"{path}: was exported by a newer bakeoff. Upgrade this one.")


def _converted(value: Any, kind: Any, where: str) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: is not as it was exported ({error}). {_AGAIN}") from None


def _changed(where: object, problem: str) -> InputError:
    return InputError(f"{where}: {problem}. {_AGAIN}")


def _require(holds: object, where: object, problem: str) -> None:
    if not holds:
        raise _changed(where, problem)


def _check(outcome: Outcome, place: str, bounded: bool) -> None:
    low, high = (0, 1) if bounded else (-LARGEST, LARGEST)
    score = outcome.score
    if (score is None) != (outcome.status == "unmeasured") or not low <= (score or 0) <= high:
        raise _changed(place, f"its score, {score}, does not fit its status or scale")
    for name in _AMOUNTS:
        if (amount := getattr(outcome, name)) and not 0 < amount < 1e18:
            raise _changed(place, f"its {name} is impossible")


def _whole_run(run: Run, rows: list[_Row], path: Path) -> WholeRun:
    listed = [(row.case, row.rest.case) for row in rows if row.rest.case]
    cases = [
        RunCase(str(name), case.digest, to_json(case.fields), to_json(case.prompts))
        for name, case in sorted(listed, key=lambda each: each[1].position)
    ]
    ids, variants = {case.id for case in cases}, {variant.name for variant in run.variants}
    _require(0 < len(ids) == len(cases) == run.cases, path, "its cases have changed")
    for name, case in listed:
        messages = [each for own in case.prompts.values() for each in own or ()]
        is_whole = all({"role", "content"} <= each.keys() for each in messages)
        _require(is_whole, path, f"the prompts of case {name} have changed")
    _require(_is_sound(run), path, "its run is not as it was exported")
    results: dict[tuple[str, str, int], Result] = {}
    for row in rows:
        if (outcome := row.outcome) is None:
            continue
        _check(outcome, row.place, run.bounded)
        key = outcome.case, outcome.variant, outcome.rep
        is_known = outcome.case in ids and outcome.variant in variants and outcome.rep < run.reps
        _require(is_known and key not in results, row.place, "is not one of the run's cells")
        results[key] = outcome, row.rest.calls
    return WholeRun(run, cases, results.values())


def _is_sound(run: Run) -> bool:
    try:
        datetime.fromisoformat(run.started_at)
    except ValueError:
        return False
    return (
        0 < len({variant.name for variant in run.variants}) == len(run.variants)
        and run.reps > 0
        and (not is_planned(run) or run.cells <= _MAX_PLANNED_CELLS)
        and math.isfinite(run.pass_score)
        and 0 <= (run.epsilon or 0) < 1
        and all(isinstance(run.settings.get(key), dict) for key in ("asked", "runner", "flags"))
    )


def _log(header: Header, rows: list[_Row], path: Path) -> ExportedLog:
    log = ExportedLog([checked_name("role", role, "@/") for role in header.roles], header.wordings)
    for wording in header.wordings:
        _require(wording.role in log, path, "its roles have changed")
        checked_name("variant name", wording.variant.id)
    owners = {place: (each.role, each.variant.id) for place, each in enumerate(header.wordings)}
    for row in rows:
        if (outcome := row.outcome) is None:
            continue
        _check(outcome, row.place, bounded=True)
        role, place = row.role, row.rest.wording or 0
        _require(owners.get(place) == (role, outcome.variant), row.place, "its variant has changed")
        is_whole = outcome.id and None not in (outcome.at, outcome.score)
        _require(is_whole, row.place, "an outcome needs an id, a time and a score")
        _require((role, outcome.id) not in log.origins, row.place, "its id is used twice")
        _require(outcome.rating in (None, -1, 0, 1), row.place, "its rating is not -1, 0 or 1")
        log[role].append(outcome)
        log.origins[role, outcome.id] = place, row.rest.assignment
    return log
