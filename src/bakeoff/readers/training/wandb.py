"""Weights & Biases exports, reshaped into ordinary tables."""

import re

from bakeoff.readers.columns import Table
from bakeoff.readers.training.cells import names_of
from bakeoff.readers.training.columns import IDENTITY, Absent, find, metric_among
from bakeoff.readers.training.reading import Reading
from bakeoff.records.errors import InputError
from bakeoff.records.training import CUT_SHORT

_ENDS = ("__MIN", "__MAX")
_STATES = CUT_SHORT | {"finished"}


def is_chart(table: Table) -> bool:
    """Beside its x axis, a chart has `RUN - METRIC` columns, each with a `__MIN` and `__MAX`."""
    return any(" - " in name and name + "__MIN" in table.columns for name in table.columns)


def from_chart(table: Table, reading: Reading) -> Table:
    names = [name for name in table.columns if not name.endswith(_ENDS)]
    lines = {name: name.rpartition(" - ") for name in names if " - " in name}
    metrics = list(dict.fromkeys(m for _, _, m in lines.values() if m != "_step"))
    metric = metric_among(metrics, reading.options.metric)
    if metric is None:
        raise Absent(table.source, reading.options.metric, metrics)
    axes = [name for name in names if name not in lines]
    if not axes:
        raise InputError(f"{table.source}: has no column of steps. Export the chart again.")
    steps, rows = table.columns[axes[0]].cells(), []
    for column, (run, _, drawn) in lines.items():
        if drawn != metric:
            continue
        values = table.columns[column].cells()
        lows, highs = (table.columns.get(column + e, table.columns[column]).cells() for e in _ENDS)
        if lows != highs:
            reading.remark("The chart averaged several runs or steps, which count as one", run)
        rows += [
            (f"{table.unit} {number}", {"name": run, "step": step, metric: value})
            for number, step, value in zip(table.numbers.tolist(), steps, values, strict=True)
            if value not in ("", None)
        ]
    return Table.of(table.source, rows)


def is_runs_table(table: Table) -> bool:
    """The site's export, with a row for each run. The API's tables have other headings."""
    return {"Name", "State"} <= table.columns.keys()


def identity_in(table: Table) -> dict[str, str]:
    """A run's state, and settings such as `config.seed` unless several disagree."""
    state = find(["State"], table.columns)
    if not (state and (is_runs_table(table) or _STATES.issuperset(names_of(table, state)))):
        return {}
    found = {}
    for part in ("algo", "env", "seed"):
        wanted = IDENTITY[part][:3] if part == "env" else IDENTITY[part][:2]
        columns = [each for each in table.columns if find(wanted, re.split(r"[./]", each)[-1:])]
        if len({tuple(names_of(table, each)) for each in columns}) == 1:
            found[part] = columns[0]
    return found | {"state": state}
