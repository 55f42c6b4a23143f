"""Walking a folder to find which files make up each run."""

import os
import re
from itertools import compress
from operator import attrgetter
from pathlib import Path

import msgspec

from bakeoff.readers.files import MAX_DEPTH, too_deep
from bakeoff.records.errors import InputError

METADATA, EVALUATIONS, EVENTS, MONITOR = (
    "metadata.json",
    "evaluations.npz",
    "tensorboard",
    "monitor",
)

# Numbered monitor files are one run's workers. Any other name may be another run's.
_WORKER = re.compile(r"([\d.]+\.)?monitor\.csv(\.gz)?")
RUN_FILE = re.compile(r"\.(npy|npz|parquet|xlsx|(csv|tsv|json|jsonl|ndjson)(\.gz)?)$", re.I)
# Their lists, such as the widths of layers, would pass for scores.
_SETTINGS = re.compile(r"(args|config|settings|(h|hyper)?param(eter)?s)\.json", re.I)
_NAME = attrgetter("name")


class Place(msgspec.Struct, gc=False):
    """A run's folder, with its `files` by source; or, with none, a file that stands alone.

    Paths are text, since making 10,000 `Path`s takes longer than parsing what they hold.
    """

    path: str
    files: dict[str, list[str]]
    others: list[str]

    def absorb(self, other: "Place") -> None:
        for source, files in other.files.items():
            self.files[source] = list(dict.fromkeys(self.files.get(source, []) + files))
        self.others += other.others


def source_of(name: str) -> str | None:
    if name in (METADATA, EVALUATIONS):
        return name
    if ".tfevents." in name and not name.endswith(".profile-empty"):
        return EVENTS
    return MONITOR if _WORKER.fullmatch(name) else None


def places_in(root: str, reading_errors: list[tuple[str, InputError]]) -> list[Place]:
    """Every run under a folder, in order. Folders that cannot be listed join `reading_errors`."""
    if not os.path.isdir(root):  # noqa: PTH112
        folder, name = os.path.split(root)
        source = source_of(name)
        return [Place(folder or ".", {source: [root]}, []) if source else _alone(root)]
    return _walk(root, 0, [os.path.realpath(root)], reading_errors)


def _walk(
    folder: str, depth: int, trees: list[str], errors: list[tuple[str, InputError]]
) -> list[Place]:
    if depth > MAX_DEPTH:
        raise too_deep(folder)
    own, below = Place(folder, {}, []), []
    try:
        entries = sorted(os.scandir(folder), key=_NAME)
    except OSError as error:
        errors.append((folder, InputError(f"{folder}: cannot be listed ({error.strerror}).")))
        return []
    for entry in entries:
        if entry.name.startswith((".", "~$")):
            continue
        if entry.is_dir(follow_symlinks=False) or (
            entry.is_symlink() and _is_new(entry.path, trees)
        ):
            below += _walk(entry.path, depth + 1, trees, errors)
        elif source := source_of(entry.name):
            own.files.setdefault(source, []).append(entry.path)
        elif RUN_FILE.search(entry.name) and not _SETTINGS.fullmatch(entry.name):
            below.append(_alone(entry.path))
    if not (own.files and below):
        return [own] if own.files else below
    runs = [place for place in below if place.files]
    parts = [not place.files or _is_part(place, own, runs) for place in below]
    for place in compress(below, parts):
        own.absorb(place)
    return [own, *(place for place, is_part in zip(below, parts, strict=True) if not is_part)]


def _is_part(inner: Place, outer: Place, siblings: list[Place]) -> bool:
    """Whether a folder holds more logs of the run around it, rather than a run of its own."""
    if METADATA in inner.files:
        return False
    if EVALUATIONS in outer.files:
        return EVALUATIONS not in inner.files
    rivals = (place for place in (outer, *siblings) if place is not inner)
    return all(inner.files.keys().isdisjoint(place.files) for place in rivals)


def _is_new(link: str, trees: list[str]) -> bool:
    """Whether a link leads to a folder not yet seen. `latest` would count a run twice."""
    target = Path(os.path.realpath(link))
    is_seen = any(
        target.is_relative_to(tree) or Path(tree).is_relative_to(target) for tree in trees
    )
    if is_seen or not os.path.isdir(target):  # noqa: PTH112
        return False
    trees.append(str(target))
    return True


def _alone(file: str) -> Place:
    return Place(file, {}, [file])
