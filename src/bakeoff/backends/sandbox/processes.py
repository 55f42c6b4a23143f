"""Finding and ending the processes that a job started.

Run as a script, it keeps a command that has no sandbox: it adopts the orphans, and exits only when
none is left. It therefore imports nothing from bakeoff.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

_PROC = Path("/proc")
_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36


def children(pid: int) -> list[int]:
    """Empty on a system that has no /proc."""
    if (_PROC / "thread-self/children").exists():
        threads = _listed(_PROC / f"{pid}/task")
        return [int(child) for each in threads for child in _text(each / "children").split()]
    return [
        int(each.name)
        for each in _listed(_PROC)
        if each.name.isdigit()
        and _text(each / "stat").rpartition(")")[2].split()[1:2] == [str(pid)]
    ]


def descendants(pid: int, most: int) -> list[int]:
    """Stops looking once there are more than `most`."""
    found = children(pid)
    for each in found:
        if len(found) > most:
            break
        found += children(each)
    return found


def megabytes(pid: int) -> float:
    """The memory that a process holds, apart from the files that it has mapped."""
    lines = _text(_PROC / f"{pid}/status").splitlines()
    held = (line for line in lines if line.startswith(("RssAnon:", "RssShmem:", "VmSwap:")))
    return sum(int(line.split()[1]) for line in held) / 1024


def kill(pid: int) -> None:
    """A negative number stands for a process group."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


def _listed(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _text(file: Path) -> str:
    try:
        return file.read_text("latin-1")
    except OSError:  # the process has ended
        return ""


def _keep(command: list[str]) -> int:
    if sys.platform == "linux":
        import ctypes

        prctl = ctypes.CDLL(None).prctl
        prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM, 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    usual = (signal.SIGPIPE, signal.SIGXFSZ)  # which Python ignores
    job = os.posix_spawn(
        command[0], command, os.environ, setpgroup=0, setsigmask=(), setsigdef=usual
    )
    signal.signal(signal.SIGTERM, lambda *_: kill(-job))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    while (ended := os.wait())[0] != job:
        pass
    kill(-job)
    with suppress(ChildProcessError):
        while True:
            for orphan in children(os.getpid()):
                kill(orphan)
            os.wait()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1:]))
