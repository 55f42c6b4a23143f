"""What git is used for. It is never run on a folder that an agent has touched."""

import os
import subprocess
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path, PurePosixPath

from bakeoff.backends.agents.trees import LINK, File, Tree, empty_workspace, write_tree
from bakeoff.backends.excerpts import excerpt
from bakeoff.records.errors import InputError

_IMPERSONAL = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = ("-c", "user.name=bakeoff", "-c", "user.email=bakeoff@localhost")


def clone(url: str, folder: Path) -> None:
    _git(folder.parent, "clone", "--quiet", "--bare", "--", url, str(folder), as_user=True)


def commit_id(repository: Path, commit: str) -> str:
    words = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}^{{commit}}")
    if found := _git(repository, *words, as_user=True):
        return found.decode().strip()
    raise InputError(f"there is no commit {commit!r}")


def tree_at(repository: Path, commit: str) -> Tree:
    """The files as they were committed. Submodules are left out."""
    listing = _git(repository, "ls-tree", "-rz", commit, as_user=True).split(b"\0")[:-1]
    blobs = [row.split(b"\t", 1) for row in listing if row.split()[1] == b"blob"]
    ids = b"".join(facts.split()[2] + b"\n" for facts, _ in blobs)
    contents = BytesIO(_git(repository, "cat-file", "--batch", stdin=ids, as_user=True))
    tree = {}
    for facts, name in blobs:
        size = int(contents.readline().split()[2])
        tree[os.fsdecode(name)] = File(facts.split()[0].decode(), contents.read(size + 1)[:-1])
    return tree


def start_history(folder: Path) -> None:
    """One commit and nothing else: the real history could hold the solution."""
    _git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    _git(folder, "add", "--all", "--force")
    # Maintenance would go on in the background, after the agent has been let in.
    at_once = ("-c", "maintenance.auto=false", "-c", "gc.auto=0")
    _git(folder, *_AUTHOR, *at_once, "commit", "--quiet", "--allow-empty", "--message=Start")


def ignored(names: Iterable[str], tree: Tree) -> set[str]:
    """Those of the names that the tree's own .gitignore files leave out."""
    rules = {
        name: file
        for name, file in tree.items()
        if PurePosixPath(name).name == ".gitignore" and file.mode != LINK
    }
    # With ./ in front, no name can be taken for a pathspec's magic.
    asked = b"".join(b"./" + os.fsencode(name) + b"\0" for name in names)
    if not (rules and asked):
        return set()
    with empty_workspace() as folder:
        write_tree(rules, folder)
        _git(folder, "init", "--quiet", "--template=")
        found = _git(folder, "check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    return {os.fsdecode(name[2:]) for name in found.split(b"\0")[:-1]}


def _git(folder: Path, *words: str, stdin: bytes = b"", as_user: bool = False) -> bytes:
    """Only reading the user's own repository takes their settings, which hold their logins."""
    env = {"PATH": os.environ.get("PATH", os.defpath), **_IMPERSONAL}
    if as_user:
        elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # as set within a hook
        env = {name: value for name, value in os.environ.items() if name not in elsewhere}
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, env=env, input=stdin, capture_output=True
        )
    except OSError as error:
        raise InputError(f"cannot run git: {error.filename}: {error.strerror}") from None
    if done.returncode > 1 or (done.returncode and done.stderr):  # 1 alone means "none found"
        raise InputError(excerpt(done.stderr.decode(errors="replace")))
    return done.stdout
