"""Any table of runs: a row for each evaluation, episode or whole run."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from bakeoff.readers.columns import Table
from bakeoff.readers.training import wandb
from bakeoff.readers.training.arrays import MAX_POINTS
from bakeoff.readers.training.cells import names_of, numbers_of, numeric_columns
from bakeoff.readers.training.columns import (
    IDENTITY,
    NORMALIZED,
    STEPS,
    Absent,
    find,
    kind_of,
    metric_among,
)
from bakeoff.readers.training.pattern import Pattern
from bakeoff.readers.training.reading import Reading
from bakeoff.records.errors import InputError
from bakeoff.records.splitting import split
from bakeoff.records.training import TrainingRun

_NEEDED = ("algo", "env", "seed")


class _Points(NamedTuple):
    """Each row's value, and where it lies: at a `step`, or else at an `episode`."""

    table: Table
    step: str | None
    episode: str | None
    positions: list[Any]
    values: list[Any]

    def place(self, row: int) -> str:
        return f"{self.table.unit} {self.table.numbers[row]}"


def read_table(file: TrainingRun, table: Table, reading: Reading, pattern: Pattern | None) -> None:
    """`file` holds what the path says of its runs. What the columns say comes first."""
    if table.size > MAX_POINTS:
        raise InputError(f"{table.source}: has more than {MAX_POINTS:,} rows. Thin them out.")
    is_chart = wandb.is_chart(table)
    table = wandb.from_chart(table, reading) if is_chart else _one_metric(table, reading)
    names, wanted = table.columns, reading.options.metric
    metric = metric_among(names, wanted) or (None if wanted else find(NORMALIZED, names))
    if metric is None:
        raise Absent(table.source, wanted, numeric_columns(table))
    identity = {part: name for part, known in IDENTITY.items() if (name := find(known, names))}
    identity = wandb.identity_in(table) | identity
    if is_summary := wandb.is_runs_table(table):
        identity["name"] = "Name"
    step, episode = find(STEPS, names), None if is_summary else find(["episode"], names)
    axis = step or episode
    positions = numbers_of(table, axis, whole=True) if axis else [0] * table.size
    points = _Points(table, step, episode, positions, numbers_of(table, metric))
    source = "wandb" if is_chart or "state" in identity else "table"
    file = replace(file, source=source, metric=metric, return_kind=kind_of(metric))
    if "env" in identity and not identity.keys() & {"algo", "name", "preset"}:
        file.algo = file.algo or file.name
    if None in points.values and axis:
        reading.remark(f"Rows with no {metric} were skipped", file.run_id)
    for run, rows in _runs(file, points, identity, pattern):
        try:
            _measure(run, points, rows, reading)
        except InputError as error:
            reading.refuse(run, error)
        else:
            reading.runs.append(_as_normalized(run) if find(NORMALIZED, [metric]) else run)


def _one_metric(table: Table, reading: Reading) -> Table:
    """A table that names a metric on each row, as one with a column for the metric to rank."""
    names, value = find(["tag", "metric", "key"], table.columns), find(["value"], table.columns)
    if not (names and value):
        return table
    column, wanted = table.columns[names], reading.options.metric
    offered = list(dict.fromkeys(map(str, column.values)))
    if not (metric := metric_among(offered, wanted)):
        raise Absent(table.source, wanted, offered)
    own = table.take(column.where(each == metric for each in column.values).nonzero()[0])
    own.columns[metric] = own.columns.pop(value)
    return own


def _runs(
    file: TrainingRun, points: _Points, identity: dict[str, str], pattern: Pattern | None
) -> list[tuple[TrainingRun, list[int]]]:
    """Each run, with its rows that hold a value."""
    table, step, episode, positions, values = points
    is_summary = wandb.is_runs_table(table)
    is_row_a_run = is_summary or not (
        step or episode or file.seed is not None or {"seed", "name"} & {*identity}
    )
    cells = [names_of(table, name, part == "seed") for part, name in identity.items()]
    keys = list(zip(*cells, range(table.size) if is_row_a_run else [0] * table.size, strict=True))
    used = (row for row in range(table.size) if (values[row], positions[row]) != (None, None))
    runs, taken = [], set()
    for key, rows in split(used, keys.__getitem__).items():
        parts = dict(zip(identity, key, strict=False))
        run, filled = _named(file, parts, pattern), [r for r in rows if values[r] is not None]
        # A spreadsheet's merged cells leave blanks that mean "as above".
        blanks = [(r, step or episode) for r in filled if positions[r] is None and not is_summary]
        if filled and not is_summary:
            blanks += [(filled[0], identity[p]) for p in _NEEDED if parts.get(p, "") is None]
        if blanks:
            row, name = blanks[0]
            raise InputError(
                f"{table.place(row)}: has no {name}. Fill it in, or delete the row or the column."
            )
        # Rows that nothing else tells apart go by their place.
        if run.run_id in taken or (is_row_a_run and not parts):
            run.run_id += f"{'/' if parts else '#'}{points.place(rows[0])}"
        taken.add(run.run_id)
        runs.append((run, filled))
    return runs


def _measure(run: TrainingRun, points: _Points, rows: list[int], reading: Reading) -> None:
    where = f"{points.table.source} ({run.run_id.rpartition('#')[2]})"
    if len(rows) == 1 and points.positions[rows[0]] is None:
        reading.set_final(run, points.values[rows[0]], where)
        return
    by_step = sorted(split(rows, lambda row: int(points.positions[row])).items())
    steps, values = [step for step, _ in by_step], [_value(points, r, where) for _, r in by_step]
    if points.step:
        reading.set_curve(run, steps, values, where)
    elif points.episode:
        reading.set_episodes(run, steps, values, where)
    elif values:
        reading.set_final(run, values[0], where)


def _value(points: _Points, rows: list[int], where: str) -> float:
    """Of one run at one step: the mean of its episodes, or the value that all its rows give."""
    first: float = points.values[rows[0]]
    if points.step and points.episode:
        return float(sum(points.values[row] for row in rows) / len(rows))
    for row in rows[1:]:
        if repr(points.values[row]) != repr(first):
            raise InputError(
                f"{where}: {points.place(rows[0])} and {points.place(row)} give two values for "
                "one run and step. Tell them apart with a column headed algo, env, seed, run, step "
                "or episode."
            )
    return first


def _named(file: TrainingRun, parts: dict[str, Any], pattern: Pattern | None) -> TrainingRun:
    given = {part: value for part, value in parts.items() if value is not None}
    label = (
        given["name"]
        if "state" in given and "name" in given
        else "/".join(map(str, given.values()))
    )
    named = pattern.match(given["name"].split("/"))[0] if pattern and "name" in given else {}
    return replace(file, run_id=f"{file.run_id}#{label}".removesuffix("#"), **named | given)


def _as_normalized(run: TrainingRun) -> TrainingRun:
    run.latest_normalized, run.best_normalized = run.latest_return, run.best_return
    return replace(
        run, latest_return=None, best_return=None, curve=None, normalized_curve=run.curve
    )
