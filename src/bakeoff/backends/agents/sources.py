"""Where a case's files come from: a folder, the case itself, or a git repository at a commit."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from bakeoff.backends.agents import git
from bakeoff.backends.agents.trees import (
    EXECUTABLE,
    PLAIN,
    File,
    Tree,
    checked_path,
    folders_of,
    read_tree,
)
from bakeoff.records.encoding import digest
from bakeoff.records.errors import InputError
from bakeoff.records.secrets import protect_url

_REMOTE = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")


class Source(NamedTuple):
    """`digest` stands for the content. `folder` is given if the source is one."""

    read: Callable[[], Tree]
    digest: str
    is_repository: bool = False
    folder: Path | None = None


class Sources:
    """Looks each source up once. A path is taken from `folder`, else from the current folder.

    Those that are `known`, by the digest of what a case says of them, are not looked for.
    """

    def __init__(self, folder: Path | None, known: Mapping[str, Source] = {}) -> None:
        self._folder, self._lock, self._known = folder, Lock(), dict(known)
        self._clones: dict[str, tempfile.TemporaryDirectory[str]] = {}

    def close(self) -> None:
        for clone in self._clones.values():
            clone.cleanup()

    def of(self, given: Any, field: str) -> Source:
        with self._lock:
            if (key := digest(given)) not in self._known:
                try:
                    self._known[key] = self._found(given)
                except (InputError, OSError) as error:
                    raise InputError(f"field {field!r}: {str(error).rstrip('.')}.") from None
            return self._known[key]

    def path(self, given: str | os.PathLike[str]) -> Path:
        path = Path(given).expanduser()
        beside = self._folder and self._folder / path
        return (beside if beside and os.path.lexists(beside) else path).absolute()

    def _found(self, given: Any) -> Source:
        if given is None or given == "":
            given = {}
        if isinstance(given, str | os.PathLike):
            return _folder(self._existing(given))
        if not isinstance(given, Mapping):
            raise InputError(f"give a folder, files by name, or git and commit, not {given!r:.60}")
        if "git" not in given:
            tree = _inline(given)
            return Source(lambda: tree, _digest(tree))
        if set(given) != {"git", "commit"}:
            raise InputError('a repository is {"git": PATH or URL, "commit": COMMIT}')
        where = str(given["git"])
        repository = self._clone(where) if _REMOTE.match(where) else self._existing(where)
        commit = git.commit_id(repository, str(given["commit"]))
        return Source(partial(git.tree_at, repository, commit), commit, True)

    def _existing(self, given: str | os.PathLike[str]) -> Path:
        if not (folder := self.path(given)).is_dir():
            raise InputError(f"there is no folder {given}")
        return folder.resolve()

    def _clone(self, url: str) -> Path:
        if url not in self._clones:
            protect_url(url)
            self._clones[url] = tempfile.TemporaryDirectory(prefix="bakeoff-")
            git.clone(url, Path(self._clones[url].name, "clone"))
        return Path(self._clones[url].name, "clone")


def _folder(folder: Path) -> Source:
    at_first = _digest(read_tree(folder))

    def read() -> Tree:
        # A diff means nothing against other files than those that it was made from.
        if _digest(tree := read_tree(folder)) != at_first:
            raise InputError(f"{folder} was changed during the run")
        return tree

    return Source(read, at_first, (folder / ".git").exists(), folder)


def _inline(files: Mapping[Any, Any]) -> Tree:
    tree = {}
    for name, content in files.items():
        if not isinstance(content, str | bytes):
            raise InputError(f"the file {name!r} must be text, not {content!r:.60}")
        data = content.encode() if isinstance(content, str) else content
        tree[checked_path(str(name))] = File(EXECUTABLE if data[:2] == b"#!" else PLAIN, data)
    if both := [folder for name in tree for folder in folders_of(name) if folder in tree]:
        raise InputError(f"{both[0]!r} is both a file and a folder")
    return tree


def _digest(tree: Tree) -> str:
    return digest(
        [(n, mode, hashlib.sha256(d).hexdigest()) for n, (mode, d) in sorted(tree.items())]
    )
