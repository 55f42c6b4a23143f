"""Any table of runs: a row for each evaluation, episode or whole run."""

import unicodedata
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from bakeoff.readers.training import wandb
from bakeoff.readers.training.columns import (
    IDENTITY,
    NORMALIZED,
    STEPS,
    Absent,
    find,
    kind_of,
    metric_among,
    seed_from,
)
from bakeoff.readers.training.pattern import Pattern
from bakeoff.readers.training.reading import Reading
from bakeoff.readers.values import is_empty, numbers
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields
from bakeoff.records.training import TrainingRun

# A row's place in its file, its step or episode, and its value.
Point = tuple[str, int, float]


def read_table(
    file: TrainingRun,
    table: Iterable[tuple[str, Fields]],
    where: str,
    reading: Reading,
    pattern: Pattern | None,
) -> None:
    """`file` holds what the path says of its runs. What the columns say comes first."""
    rows, source = list(table), "table"
    names = _names(rows)
    if wandb.is_chart(names):
        rows, source = wandb.from_chart(rows, names, where, reading), "wandb"
        names = _names(rows)
    returns = metric_among(names, reading.options.metric)
    metric = returns or (None if reading.options.metric else find(NORMALIZED, names))
    if metric is None:
        raise Absent(where, reading.options.metric, _numeric(rows, names))
    is_normalized = find(NORMALIZED, [metric]) is not None
    identity = {part: name for part, known in IDENTITY.items() if (name := find(known, names))}
    step, episode = find(STEPS, names), find(["episode"], names)
    if is_summary := wandb.is_runs_table(names):
        identity = wandb.settings_in(rows, names) | identity | {"name": "Name", "state": "State"}
        source, episode = "wandb", None
    axis = step or episode
    values = _column(rows, metric, where)
    steps = _column(rows, axis, where, whole=True) if axis else [0] * len(rows)
    is_row_a_run = is_summary or not (
        axis or file.seed is not None or {"seed", "name"} & {*identity}
    )
    runs: dict[tuple[Any, ...], tuple[TrainingRun, list[Point]]] = {}
    taken: set[str] = set()
    file = replace(file, source=source, metric=metric, return_kind=kind_of(metric))
    if "env" in identity and not identity.keys() & {"algo", "name", "preset"}:
        file.algo = file.algo or file.name
    for (place, row), at, value in zip(rows, steps, values, strict=True):
        if value is None and at is None:
            continue
        parts = _parts(row, identity)
        if value is not None and not is_summary:
            _check_filled(parts, identity, axis if at is None else None, f"{where}, {place}")
        key = (*parts.values(), place if is_row_a_run else None)
        if key not in runs:
            runs[key] = _named(file, parts, pattern), []
            # Rows that nothing else tells apart go by their place.
            if runs[key][0].run_id in taken or not (parts or key[-1] is None):
                runs[key][0].run_id += f"{'/' if parts else '#'}{place}"
            taken.add(runs[key][0].run_id)
        if value is not None:
            runs[key][1].append((place, int(at or 0), value))
    if None in values and axis:
        reading.remark(f"Rows with no {metric} were skipped", file.run_id)
    for run, points in runs.values():
        try:
            _measure(
                run, points, step, episode, f"{where} ({run.run_id.rpartition('#')[2]})", reading
            )
        except InputError as error:
            reading.refuse(run, error)
            continue
        reading.runs.append(_as_normalized(run) if is_normalized else run)


def _measure(
    run: TrainingRun,
    points: list[Point],
    step: str | None,
    episode: str | None,
    where: str,
    reading: Reading,
) -> None:
    by_step: dict[int, list[Point]] = {}
    for point in sorted(points, key=lambda point: point[1]):
        by_step.setdefault(point[1], []).append(point)
    for first, *repeats in by_step.values():
        other = next((each for each in repeats if repr(each[2]) != repr(first[2])), None)
        if other and not (step and episode):
            raise InputError(
                f"{where}: {first[0]} and {other[0]} give two values for one run and step. "
                "Tell them apart with a column headed algo, env, seed, run, step or episode."
            )
    steps = list(by_step)
    values = [sum(p[2] for p in same) / len(same) for same in by_step.values()]
    if episode and not step:
        reading.set_episodes(run, steps, values, where)
    elif step:
        reading.set_curve(run, steps, values, where)
    elif values:
        reading.set_final(run, values[0], where)


def _named(file: TrainingRun, parts: dict[str, Any], pattern: Pattern | None) -> TrainingRun:
    given = {part: value for part, value in parts.items() if value is not None}
    label = (
        given["name"]
        if "state" in given and "name" in given
        else "/".join(map(str, given.values()))
    )
    named = pattern.match(given["name"].split("/"))[0] if pattern and "name" in given else {}
    return replace(file, run_id=f"{file.run_id}#{label}".removesuffix("#"), **named | given)


def _parts(row: Fields, identity: dict[str, str]) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for part, column in identity.items():
        cell = row.get(column)
        text = "" if cell is None else unicodedata.normalize("NFC", str(cell).strip())
        parts[part] = (
            (None if is_empty(cell) else seed_from(cell)) if part == "seed" else text or None
        )
    return parts


def _check_filled(
    parts: dict[str, Any], identity: dict[str, str], missing: str | None, where: str
) -> None:
    # A spreadsheet's merged cells leave blanks that mean "as above".
    blank = (identity[part] for part in ("algo", "env", "seed") if parts.get(part, "") is None)
    if name := missing or next(blank, None):
        raise InputError(f"{where}: has no {name}. Fill it in, or delete the row or the column.")


def _as_normalized(run: TrainingRun) -> TrainingRun:
    run.latest_normalized, run.best_normalized = run.latest_return, run.best_return
    return replace(
        run, latest_return=None, best_return=None, curve=None, normalized_curve=run.curve
    )


def _names(rows: wandb.Rows) -> list[str]:
    return list(dict.fromkeys(name for _, row in rows for name in row))


def _column(rows: wandb.Rows, name: str, where: str, whole: bool = False) -> list[float | None]:
    cells = [dict.get(row, name) for _, row in rows]
    return numbers(cells, [place for place, _ in rows], where, name, whole)


def _numeric(rows: wandb.Rows, names: list[str]) -> list[str]:
    """The columns that could be ranked."""
    found = []
    for name in names:
        try:
            if any(_column(rows[:100], name, "")):
                found.append(name)
        except InputError:
            continue
    return found
