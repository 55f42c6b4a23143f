"""The files of a workspace, held in memory. No link is ever followed, in reading or in writing."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from bakeoff.records.errors import InputError

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".bakeoff"})


class File(NamedTuple):
    """`mode` is as git writes it. A link's `data` is where it points."""

    mode: str
    data: bytes


Tree: TypeAlias = dict[str, File]


def entries(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Each file and link, apart from git's own and tools' caches."""
    pending = [""]
    while pending:
        inside = pending.pop()
        with os.scandir(folder / inside) as found:
            for entry in found:
                status = entry.stat(follow_symlinks=False)
                if _is_gits(entry.name) or entry.name in _CACHES:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    pending.append(f"{inside}{entry.name}/")
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    yield inside + entry.name, status


def is_cached(name: str) -> bool:
    return not _CACHES.isdisjoint(name.split("/"))


def read_file(path: Path, status: os.stat_result) -> File:
    if stat.S_ISLNK(status.st_mode):
        return File(LINK, os.readlink(os.fsencode(path)))  # noqa: PTH115 (a Path would tidy it)
    return File(EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN, path.read_bytes())


def read_tree(folder: Path) -> Tree:
    return {name: read_file(folder / name, status) for name, status in entries(folder)}


def checked_path(name: str) -> str:
    if "\0" in name or any(part in ("", ".", "..") or _is_gits(part) for part in name.split("/")):
        raise InputError(f"{name!r} is not a path inside a workspace. Write it like 'src/app.py'.")
    return name


def overlaid(under: Tree, over: Tree) -> Tree:
    """`over` wins, also against a file or link that stands where it needs a folder."""
    needed = {folder for name in over for folder in folders_of(name)}
    return {
        name: file
        for name, file in under.items()
        if name not in needed and over.keys().isdisjoint(folders_of(name))
    } | over


def folders_of(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]


def write_tree(tree: Tree, folder: Path) -> None:
    """Into an empty folder. Folders are made first, so that no link can stand in for one."""
    for inside in sorted({each for name in tree for each in folders_of(checked_path(name))}):
        (folder / inside).mkdir(exist_ok=True)
    for name, (mode, data) in tree.items():
        if mode == LINK:
            (folder / name).symlink_to(os.fsdecode(data))
        else:
            with (folder / name).open("xb") as file:
                file.write(data)
            (folder / name).chmod(0o755 if mode == EXECUTABLE else 0o644)


def disarm(folder: Path) -> None:
    """Make what a job left readable, and rid it of git's hooks and settings, pipes and set-id bits.

    Every process of the job has ended, so nothing can be swapped for a link meanwhile.
    """
    pending, repositories = [folder], []
    while pending:
        mode = (path := pending.pop()).lstat().st_mode
        if stat.S_ISDIR(mode):
            path.chmod(0o755)
            pending += path.iterdir()
            repositories += [path] if _is_gits(path.name) else []
        elif _is_gits(path.name) or not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            path.unlink()
        elif stat.S_ISREG(mode) and (mode & 0o7600) != 0o600:
            path.chmod(mode & 0o777 | 0o600)
    for repository in reversed(repositories):
        shutil.rmtree(repository)


@contextmanager
def empty_workspace() -> Iterator[Path]:
    """Inside a private folder, whatever permissions a job gives to the workspace itself."""
    private = Path(tempfile.mkdtemp(prefix="bakeoff-"))
    try:
        (private / "workspace").mkdir()
        yield private / "workspace"
    finally:
        with suppress(OSError, RecursionError):
            try:
                shutil.rmtree(private)
            except PermissionError:
                disarm(private)
                shutil.rmtree(private)


def _is_gits(name: str) -> bool:
    return name.lower() == ".git"
