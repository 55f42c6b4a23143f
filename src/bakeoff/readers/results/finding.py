"""The files that hold results, among those named and in folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from bakeoff.readers.files import suffix_of
from bakeoff.readers.results.sniffing import JSON_SUFFIXES, TOOLS, kind_of
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import counted, some

MAX_FILES = 100_000

_TABLES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet", ".xlsx")
_HARBOR = "result.json"


def files_in(paths: Sequence[Path]) -> tuple[dict[Path, str | None], list[str]]:
    """Each file once, with its tool, "live" or None; and notes on what was passed over."""
    found: dict[str, tuple[Path, str | None]] = {}
    passed_over: list[Path] = []
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            files = dict(_walk(path))
            # Beside a tool's logs, a table is more likely its cases or its settings than results.
            if any(kind in TOOLS for kind in files.values()):
                passed_over += [file for file, kind in files.items() if kind not in TOOLS]
                files = {file: kind for file, kind in files.items() if kind in TOOLS}
            if not files:
                raise InputError(
                    f"{path}: holds no tables, and no results of {', '.join(TOOLS.values())}."
                )
        else:
            files = {path: kind_of(path)}
        for file, kind in files.items():
            found.setdefault(os.path.realpath(file), (file, kind))
    names = [file.name for file in passed_over if os.path.realpath(file) not in found]
    note = f"Passed over {counted(len(names), 'other file')}, read only if named: {some(names)}."
    return dict(found.values()), [note] if names else []


def _walk(root: Path) -> Iterator[tuple[Path, str | None]]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror}).")

    seen, visited = 0, set()
    for place, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(place)
        if (real := folder.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        if (seen := seen + len(names) + len(folders)) > MAX_FILES:
            raise InputError(f"{root}: holds more than {MAX_FILES:,} files. Name a folder in it.")
        if _HARBOR in names and kind_of(folder / _HARBOR) == "harbor":
            # The rest of a job's folder is whatever its agents wrote.
            folders.clear()
            yield folder / _HARBOR, "harbor"
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (folder / name for name in sorted(names) if not name.startswith((".", "~$"))):
            if suffix_of(file) in _TABLES or file.suffix.lower() == ".eval":
                yield file, kind_of(file)
