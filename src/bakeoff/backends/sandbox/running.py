"""Running a job to its end, or to the first limit that it passes. Nothing outlives the call."""

import asyncio
import os
import selectors
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import PurePosixPath
from time import perf_counter
from typing import IO, TypeVar, cast

import msgspec

from bakeoff.backends.excerpts import excerpt
from bakeoff.backends.sandbox.job import Finished, Job, Launch, NotStarted, Sandbox
from bakeoff.backends.sandbox.processes import children, descendants, kill, megabytes
from bakeoff.backends.sandbox.programs import is_outside

T = TypeVar("T")

MOST_PROCESSES = 256
_LARGEST_FILE_BLOCKS = 2 * 2**30 // 512
_LOOK_EVERY_S = 0.1
_GRACE_S = 20
_STARTED = "bakeoff: started\n"
# The first line of stdin sets the job up, so that any sandbox can carry it and no key is ever on a
# command line. The shell stays, to reap orphans where it is process 1.
_SHELL = ["/bin/sh", "-c", 'n="\n"; IFS= read -r line && eval "$line" && "$@"; exit', "sh"]
# Some containers share the user's home, whose settings an agent would read and its own replace.
_NEW_HOME = (
    "made=$(command -p mktemp -d)",
    "trap 'command -p rm -rf \"$made\"' EXIT",
    'export HOME="$made"',
    "unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME",
)


class Stopped(Exception):
    """The job was ended because its caller was cancelled."""


class _Printed(msgspec.Struct):
    stdout: bytearray = bytearray()
    stderr: bytearray = bytearray()
    answered_at: int = 0


async def on_thread(work: Callable[[threading.Event], T]) -> T:
    """Run blocking work. Cancelling sets its event, and then waits until it has cleaned up."""
    stop, pool = threading.Event(), ThreadPoolExecutor(1, "bakeoff-job")
    future = asyncio.wrap_future(pool.submit(work, stop))
    pool.shutdown(wait=False)
    try:
        await asyncio.wait([future])
    except asyncio.CancelledError:
        stop.set()
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        future.exception()  # or it would be logged as never retrieved
        raise
    return future.result()


def run_job(sandbox: Sandbox, job: Job, stop: threading.Event | None = None) -> Finished:
    """Blocks. Raises NotStarted if the job's own command was never reached."""
    launch = sandbox.launch(job)
    command = [(word == sys.executable and launch.python) or word for word in job.command]
    start = perf_counter()
    try:
        process = subprocess.Popen(
            [*launch.prefix, *_SHELL, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=job.workspace,
            env=launch.env,
            start_new_session=True,
        )
    except OSError as error:
        raise NotStarted(f"cannot run {error.filename or command[0]}: {error.strerror}") from None
    printed = _Printed()
    with process:
        try:
            overrun = _watch(process, job, _setup(job, launch, command[0]), printed, stop)
        finally:
            _end(process, launch)
    stdout, stderr, last = (
        data.decode(errors="replace")
        for data in (printed.stdout, printed.stderr, printed.stderr[printed.answered_at :])
    )
    before, started, stderr = stderr.partition(_STARTED)
    last = min(last, stderr, key=len)
    finished = Finished(process.returncode, stdout, stderr, perf_counter() - start, overrun, last)
    if not started:
        raise NotStarted(excerpt(before, from_end=True) or finished.ending)
    return finished


def _setup(job: Job, launch: Launch, program: str) -> bytes:
    def quoted(text: str) -> str:
        return shlex.quote(text).replace("\n", "'\"$n\"'")

    env = {"LANG": "C.UTF-8", **job.env}
    # A limit that is lower already, or that this system lacks, is no reason not to start.
    limits = ["ulimit -c 0", f"ulimit -f {_LARGEST_FILE_BLOCKS}"]
    limits += [f"ulimit -d {job.memory_mb * 1024}"] if job.strict else []
    steps = [f"{{ {'; '.join(limits)}; :; }} 2>/dev/null"]
    steps += () if job.strict or launch.has_empty_home else _NEW_HOME
    steps += [f"export {name}={quoted(value)}" for name, value in env.items()]
    for name, text in job.home_files.items():
        steps.append(f'command -p mkdir -p "$HOME"/{quoted(str(PurePosixPath(name).parent))}')
        steps.append(f'printf %s {quoted(text)} > "$HOME"/{quoted(name)}')
    if is_outside(program):  # one in the workspace is the agent's to lose
        steps.append('{ command -v "$1" >/dev/null || ! echo "$1 is not found" >&2; }')
    steps.append(f"echo {_STARTED.strip()} >&2")
    return os.fsencode(" && ".join(steps) + "\n")


def _watch(
    process: "subprocess.Popen[bytes]",
    job: Job,
    setup: bytes,
    printed: _Printed,
    stop: threading.Event | None,
) -> str | None:
    """Feed and read the job until it exits, or return the limit that it has passed."""
    stdin, *pipes = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
    unsent, stdout, stderr = memoryview(setup + job.stdin), printed.stdout, printed.stderr
    start = looked = perf_counter()
    os.set_blocking(stdin.fileno(), False)
    with selectors.PollSelector() as selector:
        selector.register(stdin, selectors.EVENT_WRITE)
        for pipe, kept in zip(pipes, (stdout, stderr), strict=True):
            selector.register(pipe, selectors.EVENT_READ, kept)
        while True:
            has_exited = process.poll() is not None
            ready = selector.select(0 if has_exited else _pause(selector, start, job))
            for key, _ in ready:
                if key.fileobj is stdin:
                    unsent = unsent[_sent(key.fd, unsent) :]
                    if not unsent:
                        selector.unregister(stdin)
                        stdin.close()
                elif chunk := os.read(key.fd, 2**16):
                    key.data.extend(chunk)
                    if key.data is stdout:
                        printed.answered_at = len(stderr)
                else:
                    selector.unregister(key.fileobj)
            if len(stdout) + len(stderr) > job.output_mb * 2**20:
                return f"printed more than {job.output_mb} MB"
            if stop and stop.is_set():
                raise Stopped
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_LOOK_EVERY_S)
                    return None
            if has_exited and not ready:
                return None
            if (now := perf_counter()) - start > job.timeout:
                return f"timed out after {job.timeout:g} s"
            if now - looked >= _LOOK_EVERY_S:
                if overrun := _excess(process.pid, job):
                    return overrun
                looked = perf_counter()


def _pause(selector: selectors.BaseSelector, start: float, job: Job) -> float:
    return min(_LOOK_EVERY_S, start + job.timeout - perf_counter()) if selector.get_map() else 0


def _sent(descriptor: int, data: memoryview) -> int:
    try:
        return os.write(descriptor, data)
    except BlockingIOError:
        return 0
    except BrokenPipeError:  # a program need not read its input
        return len(data)


def _excess(pid: int, job: Job) -> str | None:
    tree = descendants(pid, MOST_PROCESSES)
    if len(tree) > MOST_PROCESSES:
        return f"started more than {MOST_PROCESSES} processes"
    if sum(map(megabytes, tree)) > job.memory_mb:
        return f"used more than {job.memory_mb:,} MB of memory"
    return None


def _end(process: "subprocess.Popen[bytes]", launch: Launch) -> None:
    """The launcher is left to exit by itself, which is the sign that the whole tree is gone."""
    if process.poll() is None:
        if launch.stop:
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(launch.stop, env=launch.env, capture_output=True, timeout=_GRACE_S)
        for child in (started := children(process.pid) if process.poll() is None else []):
            kill(child)
        if not started:
            process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_S)
    kill(-process.pid)
