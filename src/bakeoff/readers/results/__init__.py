"""Results that users already have. The format is told from the content."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

from bakeoff.readers.results.finding import files_in
from bakeoff.readers.results.naming import numbered, telling
from bakeoff.readers.results.sniffing import TOOLS
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.outcome import Outcome
from bakeoff.records.sheet import Sheet

Log: TypeAlias = dict[str | None, list[Outcome]]


def read_sources(sources: Sequence[Any], choices: Choices) -> tuple[list[Sheet], list[Log]]:
    """Files, folders and data frames as a sheet for each tool and table; or else as logs of live
    outcomes. One of the two lists is empty."""
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    files, notes = files_in(paths)
    by_tool: dict[str, list[Path]] = defaultdict(list)
    read: dict[Path, Sheet | Log] = {}
    for path, kind in files.items():
        if kind in TOOLS:
            by_tool[kind].append(path)
        else:
            read[path] = _read_file(path, kind, choices)
    filed = {path: each for path, each in read.items() if isinstance(each, Sheet)}
    frames = [_read_table(s, choices) for s in sources if not isinstance(s, str | os.PathLike)]
    for frame, label in zip(frames, numbered([each.board for each in frames]), strict=True):
        frame.board = label
    sheets = [
        *(
            _read_tool(tool, own, _title(paths) if len(by_tool) == 1 else TOOLS[tool], choices)
            for tool, own in by_tool.items()
        ),
        *_told_apart(filed),
        *frames,
    ]
    logs = {path: each for path, each in read.items() if not isinstance(each, Sheet)}
    if not sheets:
        return [], list(logs.values())
    if logs:
        raise InputError(
            f"{next(iter(logs))}: is a log of live outcomes, with no cases. Give it on its own."
        )
    sheets[0].notes = [*sheets[0].notes, *notes]
    return sheets, []


def _read_tool(tool: str, paths: list[Path], title: str, choices: Choices) -> Sheet:
    from bakeoff.readers.results.assembly import assembled

    return assembled(title, import_module(f"{__name__}.{tool}").read_parts(paths), choices)


def _read_file(path: Path, kind: str | None, choices: Choices) -> Sheet | Log:
    if kind == "live" and not choices.case_column:
        from bakeoff.readers.logs import read_log

        return read_log(path)
    from bakeoff.readers.results.exports import is_export, read_export

    return read_export(path) if is_export(path) else _read_table(path, choices)


def _read_table(source: Any, choices: Choices) -> Sheet:
    from bakeoff.readers.results.tables import read_table

    return read_table(source, choices)


def _title(paths: Sequence[Path]) -> str:
    return Path(os.path.commonpath([path.resolve() for path in paths])).name or "results"


def _told_apart(sheets: dict[Path, Sheet]) -> list[Sheet]:
    """Such as before/results.csv and after/results.csv, which are both called results."""
    for board, count in Counter(sheet.board for sheet in sheets.values()).items():
        if count > 1:
            paths = [path for path, sheet in sheets.items() if sheet.board == board]
            for path, label in zip(paths, numbered(telling(paths)), strict=True):
                sheets[path].board = label
    return list(sheets.values())
