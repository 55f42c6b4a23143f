"""Stable-Baselines3 monitor files: a line of JSON, then each episode's return, length and time."""

import csv
from itertools import accumulate
from pathlib import Path

import msgspec

from bakeoff.readers.files import read_text
from bakeoff.readers.grid import Record, table_rows
from bakeoff.readers.json_file import parse_json
from bakeoff.readers.training.columns import Absent
from bakeoff.readers.training.metadata import converted
from bakeoff.readers.training.reading import Reading
from bakeoff.readers.values import numbers
from bakeoff.records.errors import InputError
from bakeoff.records.training import TrainingRun


class _Header(msgspec.Struct):
    t_start: float = 0
    env_id: str | None = None


def monitored_env(path: Path) -> str | None:
    env = _parts(path)[0].env_id
    return None if env == "None" else env


def read_monitors(run: TrainingRun, paths: list[Path], reading: Reading) -> None:
    """The files are parallel workers, whose episodes are merged in the order that they ended."""
    episodes = [each for path in paths for each in _episodes(path, reading.options.metric)]
    episodes.sort(key=lambda episode: episode[0])
    run.source, run.metric = "monitor", reading.options.metric or "r"
    steps = list(accumulate(int(length) for _, length, _ in episodes))
    where = paths[0].parent if len(paths) > 1 else paths[0]
    reading.set_episodes(run, steps, [value for _, _, value in episodes], where)


def _parts(path: Path) -> tuple[_Header, list[str]]:
    first, *lines = read_text(path).split("\n")
    if not first.startswith("#"):
        raise InputError(f"{path}, line 1: lacks the # and JSON that begin a monitor file.")
    return converted(parse_json(first[1:], path, 1, "Restore the file."), _Header, path), lines


def _episodes(path: Path, metric: str | None) -> list[tuple[float, float, float]]:
    header, lines = _parts(path)
    try:
        records = [Record(*each) for each in enumerate(csv.reader(map(str.strip, lines)), 2)]
    except csv.Error:
        raise InputError(f"{path}: is damaged. Copy it again.") from None
    rows = dict(table_rows(records, str(path), "line"))
    if not rows:
        return []
    names = next(iter(rows.values()))
    if metric and metric not in names:
        raise Absent(path, metric, names)
    columns = []
    for name in ("t", "l", metric or "r"):
        cells = [row.get(name) for row in rows.values()]
        values = numbers(cells, list(rows), str(path), name, whole=name == "l")
        if None in values:
            raise InputError(f"{path}, {list(rows)[values.index(None)]}: has no {name}.")
        columns.append([value or 0.0 for value in values])
    return [(header.t_start + t, length, value) for t, length, value in zip(*columns, strict=True)]
