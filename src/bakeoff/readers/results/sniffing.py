"""Which tool wrote a file, told from its first object alone."""

from codecs import BOM_UTF8
from pathlib import Path

import msgspec

from bakeoff.readers.files import MAX_BYTES, opened, read_bytes, suffix_of, too_large, unmarked
from bakeoff.readers.json_file import read_jsonl
from bakeoff.readers.results.documents import members
from bakeoff.records.errors import InputError

# Each is a module here, with a function `read_parts(paths)`.
TOOLS = {
    "inspect_ai": "Inspect",
    "promptfoo": "promptfoo",
    "lm_eval": "lm-eval",
    "harbor": "Harbor",
    "swebench": "SWE-bench",
}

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
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def kind_of(path: Path) -> str | None:
    """One of the TOOLS; "live" for a log of live outcomes; or None."""
    head = _first_line(path, 4096)
    if head.startswith(b"SQLite format 3\0"):
        return "live"
    if path.suffix.lower() == ".eval" or (head[:2] == b"PK" and _is_inspect_archive(path)):
        return "inspect_ai"
    if not head.strip() and suffix_of(path) in JSON_SUFFIXES and not read_bytes(path).strip():
        raise InputError(f"{path}: is empty.")
    if not unmarked(head).startswith(b"{"):
        return None
    first = first_object(path)
    keys = {*first, *(f"{key}{{" for key, raw in first.items() if memoryview(raw)[0] == ord("{"))}
    if {"variant_id", "success"} <= keys and not keys & {"case", "case_id"}:
        return "live"
    return next((tool for tool, signs in _SIGNS if signs <= keys), None)


def first_object(path: Path) -> dict[str, msgspec.Raw]:
    if suffix_of(path) == ".json" and path.stat().st_size > MAX_BYTES:
        raise too_large(path)
    line = _first_line(path, MAX_BYTES + 1)
    try:
        return members(line, path)
    except InputError:
        if suffix_of(path) in JSON_SUFFIXES[1:]:
            return members(msgspec.json.encode(dict(next(read_jsonl(path))[1])), path)
    try:
        return members(None, path)
    except InputError:
        if suffix_of(path) == ".json":
            raise
        return {}


def _first_line(path: Path, most: int) -> bytes:
    """The first that is not blank."""
    with opened(path) as file:
        lines = (file.readline(most).removeprefix(BOM_UTF8) for _ in range(100))
        line = next((line for line in lines if not line.isspace()), b"")
    if len(line) > MAX_BYTES:
        raise too_large(path)
    return line


def _is_inspect_archive(path: Path) -> bool:
    if path.suffix.lower() == ".xlsx":
        return False
    from bakeoff.readers.results.archive import Archive

    return not {"header.json", "_journal/start.json"}.isdisjoint(Archive(path).names)
