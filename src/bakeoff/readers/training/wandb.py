"""Weights & Biases exports, reshaped into ordinary tables."""

import re

from bakeoff.readers.training.columns import IDENTITY, Absent, find, metric_among
from bakeoff.readers.training.reading import Reading
from bakeoff.records.fields import Fields

Rows = list[tuple[str, Fields]]


def is_chart(names: list[str]) -> bool:
    return any(" - " in name and f"{name}__MIN" in names for name in names[1:3])


def is_runs_table(names: list[str]) -> bool:
    return {"Name", "State"} <= set(names)


def from_chart(rows: Rows, names: list[str], where: str, reading: Reading) -> Rows:
    """A chart has the x axis first, then `RUN - METRIC` with its `__MIN` and `__MAX`."""
    lines = {name: name.rpartition(" - ") for name in names[1:] if f"{name}__MIN" in names}
    metrics = list(dict.fromkeys(m for _, _, m in lines.values() if m != "_step"))
    metric = metric_among(metrics, reading.options.metric)
    if metric is None:
        raise Absent(where, reading.options.metric, metrics)
    reshaped = []
    for column, (run, _, drawn) in lines.items():
        if drawn != metric:
            continue
        if any(row.get(f"{column}__MIN") != row.get(f"{column}__MAX") for _, row in rows):
            reading.remark("The chart averaged several runs or steps, which count as one", run)
        reshaped += [
            (place, Fields({"name": run, "step": row.get(names[0]), metric: row[column]}))
            for place, row in rows
            if row.get(column) not in ("", None)
        ]
    return reshaped


def settings_in(rows: Rows, names: list[str]) -> dict[str, str]:
    """The columns such as `config.seed` that identify a run, unless several disagree."""
    found = {}
    for part in ("algo", "env", "seed"):
        wanted = IDENTITY[part][:3] if part == "env" else IDENTITY[part][:2]
        columns = [name for name in names if find(wanted, re.split(r"[./]", name)[-1:])]
        if columns and all(len({str(row.get(c)) for c in columns}) == 1 for _, row in rows):
            found[part] = columns[0]
    return found
