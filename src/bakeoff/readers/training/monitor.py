"""Stable-Baselines3 monitor files: a line of JSON, then each episode's return, length and time."""

import re
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.readers.delimited import COMMA_FIRST, delimited_table
from bakeoff.readers.files import read_text
from bakeoff.readers.json_file import parse_json
from bakeoff.readers.training.cells import numbers_of
from bakeoff.readers.training.columns import Absent, find
from bakeoff.readers.training.metadata import converted
from bakeoff.readers.training.reading import Reading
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


def _parts(path: Path) -> tuple[_Header, str]:
    """What follows the header begins with its line's end, so that lines keep their numbers."""
    text = read_text(path)
    if not (first := re.match(r"#(.*?)(?=[\r\n]|$)", text)):
        raise InputError(f"{path}, line 1: lacks the # and JSON that begin a monitor file.")
    header = converted(parse_json(first[1], path, 1, "Restore the file."), _Header, path)
    return header, text[first.end() :]


def _episodes(path: Path, metric: str | None) -> list[tuple[float, float, float]]:
    header, text = _parts(path)
    table = delimited_table(text, COMMA_FIRST, path)
    if not table.size:
        return []
    if metric and not find([metric], table.columns):
        raise Absent(path, metric, table.columns)
    columns: list[list[Any]] = []
    for wanted in ("t", "l", metric or "r"):
        if not (name := find([wanted], table.columns)):
            raise InputError(f"{path}: has no column {wanted}. A monitor file has r, l and t.")
        columns.append(values := numbers_of(table, name, whole=wanted == "l"))
        if None in values:
            raise InputError(f"{table.place(values.index(None))}: has no {name}.")
    return [(header.t_start + t, length, value) for t, length, value in zip(*columns, strict=True)]
