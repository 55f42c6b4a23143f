"""The default sandbox: Linux namespaces, with an empty root and only what is listed put in it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from bakeoff.backends.sandbox.job import Job, Launch, NotStarted
from bakeoff.backends.sandbox.programs import SYSTEM_BINS, find, installation, search_path
from bakeoff.records.errors import InputError

_WORKSPACE, _HOME = "/workspace", "/home/sandbox"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# Not the whole of /etc, which holds credentials and the machine's own settings for agents.
_SETTINGS = ("alternatives", "ld.so.cache", "passwd")
_MORE_SETTINGS = ("group", "hosts", "nsswitch.conf", "ssl/openssl.cnf")
_NETWORK_SETTINGS = ("resolv.conf", "ssl/certs", "ssl/cert.pem", "pki/tls/certs", "pki/ca-trust")
# As process 1, the job takes every other process with it before bwrap can exit.
_ISOLATION = "--unshare-all --as-pid-1 --die-with-parent --new-session --cap-drop ALL"


class Bubblewrap(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A job sees the system's programs, this Python, its own program, the files that its arguments
    and variables name by absolute path, and whatever is listed in `read`."""

    read: Sequence[str | os.PathLike[str]] = ()

    def launch(self, job: Job) -> Launch:
        path = search_path()
        bwrap = _bwrap(path)
        settings = _SETTINGS + (() if job.strict else _MORE_SETTINGS)
        settings += _NETWORK_SETTINGS if job.network else ()
        named = [w for w in (*job.command[1:], *job.env.values()) if _names_a_file(w)]
        wanted = (*(f"/etc/{name}" for name in settings), *named, *self._extra())
        hidden = (Path.home(), Path.cwd(), *job.hidden)
        size = ["--size", str(job.memory_mb * 2**20)] if _limits_size(bwrap) else []
        prefix = [bwrap, *_ISOLATION.split(), *(["--share-net"] if job.network else [])]
        prefix += ["--proc", "/proc", "--dev", "/dev"]
        for scratch in ("/dev/shm",) if job.strict else ("/dev/shm", "/tmp", _HOME):
            prefix += [*size, "--tmpfs", scratch]
        prefix += _view(find(job.command[0], path), path, wanted, hidden)
        # A strict job starts with no files and leaves none, so it needs no room on the disk.
        prefix += [*size, "--tmpfs"] if job.strict else ["--bind", str(job.workspace)]
        prefix += [_WORKSPACE, "--chdir", _WORKSPACE, "--remount-ro", "/dev", "--remount-ro", "/"]
        temporary = _WORKSPACE if job.strict else "/tmp"
        path = os.pathsep.join((path, *SYSTEM_BINS))  # most of the user's own are out of sight
        env = {"PATH": path, "HOME": _HOME, "TMPDIR": temporary}
        return Launch([*prefix, "--"], env, has_empty_home=True)

    def _extra(self) -> list[str]:
        paths = [Path(each).expanduser().absolute() for each in self.read]
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(f"The sandbox is to read {missing[0]}, which does not exist.")
        return list(map(str, paths))


def _names_a_file(word: str) -> bool:
    return word.startswith("/") and os.path.isfile(word)  # noqa: PTH113 (it never raises)


@lru_cache(256)
def _view(
    program: str | None, path: str, wanted: tuple[str, ...], hidden: tuple[Path, ...]
) -> list[str]:
    """The read-only mounts. Outer folders come first, so that the innermost rule decides."""
    private = {folder.resolve() for folder in hidden} - {Path("/"), Path("/usr")}
    shown = {Path(each) for each in (*_SYSTEM, *wanted)}
    python = [Path(sys.prefix), Path(sys.base_prefix), *installation(sys.executable, path)]
    for each in (*python, *installation(program, path)):
        is_project = each.resolve() in private  # as after `python -m venv .`
        shown |= {each / part for part in ("bin", "lib", "pyvenv.cfg")} if is_project else {each}
    shown = {each for each in shown if each.exists()}
    # A private folder is covered wherever it would appear, even by way of a link.
    covered = {
        each / folder.relative_to(real)
        for each in shown
        for folder in private
        if (real := each.resolve()) in folder.parents and folder.is_dir()
    }
    mounts: list[str] = []
    seals: list[str] = []  # last, since more may be mounted inside
    is_visible: dict[Path, bool] = {}
    for each in sorted(shown | covered):
        is_inside = next((is_visible[p] for p in each.parents if p in is_visible), False)
        is_visible[each] = each in shown
        if is_inside == is_visible[each]:
            continue
        if is_inside:
            mounts += ["--tmpfs", str(each)]
            seals += ["--remount-ro", str(each)]
        elif each.is_symlink() and not shown.isdisjoint((real := each.resolve(), *real.parents)):
            mounts += ["--symlink", str(real), str(each)]
        else:
            mounts += ["--ro-bind-try", str(each), str(each)]
    return mounts + seals


@lru_cache(16)
def _bwrap(path: str) -> str:
    if found := shutil.which("bwrap", path=path):
        return found
    raise NotStarted("bubblewrap is not installed")


@cache
def _limits_size(bwrap: str) -> bool:
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True).stdout
