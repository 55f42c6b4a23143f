"""Which files hold results, and whose."""

import gzip
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from bakeoff.readers.files import MAX_BYTES, read_bytes, too_large
from bakeoff.readers.results.documents import members
from bakeoff.readers.results.naming import some
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import counted

# Each is a module here, with a function `read_parts(paths)`.
TOOLS = {
    "inspect_ai": "Inspect",
    "promptfoo": "promptfoo",
    "lm_eval": "lm-eval",
    "harbor": "Harbor",
    "swebench": "SWE-bench",
}
MAX_FILES = 100_000

# The keys that a file's first object must have. With a brace, the value must be an object too.
_SIGNS = [
    ("inspect_ai", {"eval{", "version"}),
    ("inspect_ai", {"eval{", "plan{"}),
    ("harbor", {"trial_name", "agent_info{"}),
    ("harbor", {"n_total_trials", "stats{"}),
    ("swebench", {"resolved_ids", "submitted_ids"}),
    ("swebench", {"resolved_ids", "unresolved_ids"}),
    ("lm_eval", {"doc_id", "filtered_resps"}),
    ("lm_eval", {"results{", "versions{"}),
    ("lm_eval", {"results{", "configs{"}),
    ("promptfoo", {"results{", "evalId"}),
    ("promptfoo", {"results{", "shareableUrl"}),
    ("promptfoo", {"results", "version", "stats{"}),
    ("promptfoo", {"results", "prompts", "config{"}),
    ("promptfoo", {"promptIdx", "testIdx", "provider{"}),
]
_JSON = (".json", ".jsonl", ".ndjson")
_TABLES = (*_JSON, ".csv", ".tsv", ".parquet", ".xlsx")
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
            files = {path: _kind_of(path)}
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
        if _HARBOR in names and _kind_of(folder / _HARBOR) == "harbor":
            # The rest of a job's folder is whatever its agents wrote.
            folders.clear()
            yield folder / _HARBOR, "harbor"
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (folder / name for name in sorted(names) if not name.startswith((".", "~$"))):
            if _suffix(file) in _TABLES or file.suffix.lower() == ".eval":
                yield file, _kind_of(file)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _kind_of(path: Path) -> str | None:
    head = _first_line(path, 4096)
    if head.startswith(b"SQLite format 3\0"):
        return "live"
    if path.suffix.lower() == ".eval" or (head[:2] == b"PK" and _is_inspect_archive(path)):
        return "inspect_ai"
    if not head.strip() and _suffix(path) in _JSON and not read_bytes(path).strip():
        raise InputError(f"{path}: is empty.")
    # Past a byte order mark, and the zeros of UTF-16 and UTF-32.
    if not head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
        return None
    first = _first_object(path)
    keys = {*first, *(f"{key}{{" for key, raw in first.items() if memoryview(raw)[:1] == b"{")}
    if {"variant_id", "success"} <= keys and not keys & {"case", "case_id"}:
        return "live"
    return next((tool for tool, signs in _SIGNS if signs <= keys), None)


def _first_object(path: Path) -> dict[str, msgspec.Raw]:
    try:
        return members(_first_line(path, MAX_BYTES + 1), path)
    except InputError:
        if _suffix(path) in _JSON[1:]:
            from bakeoff.readers.json_file import read_jsonl

            return members(msgspec.json.encode(dict(next(read_jsonl(path))[1])), path)
    try:
        return members(None, path)
    except InputError:
        if _suffix(path) == ".json":
            raise
        return {}


def _first_line(path: Path, most: int) -> bytes:
    """The first that is not blank."""
    try:
        if not path.is_file():
            return read_bytes(path)
        if most > MAX_BYTES and path.suffix.lower() == ".json" and path.stat().st_size > MAX_BYTES:
            raise too_large(path)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            lines = (file.readline(most) for _ in range(100))
            line: bytes = next((line for line in lines if not line.isspace()), b"")
    except (OSError, EOFError, zlib.error):
        return read_bytes(path)  # which says what is wrong
    if len(line) > MAX_BYTES:
        raise too_large(path)
    return line


def _is_inspect_archive(path: Path) -> bool:
    if path.suffix.lower() == ".xlsx":
        return False
    from bakeoff.readers.results.archive import Archive

    return not {"header.json", "_journal/start.json"}.isdisjoint(Archive(path).names)
