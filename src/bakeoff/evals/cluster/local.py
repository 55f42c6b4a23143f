"""A cluster on this machine, and (as a program) one of its workers.

Dask's LocalCluster does not fit: each of its workers imports `__main__` again, which would run a
script's evals once more, and pay for them.
"""

import asyncio
import logging
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from subprocess import PIPE
from typing import Any

import dask
from distributed import Scheduler, Security, Worker

from bakeoff.records.errors import InputError

# Dask runs whatever it is sent, so other users of this machine are kept out by a certificate.
_LISTENING: dict[str, Any] = {
    "host": "127.0.0.1",
    "port": 0,
    "protocol": "tls",
    "dashboard_address": "127.0.0.1:0",
    "dashboard": False,
}
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # A worker that computes for minutes without a pause is not lost; one that ends is seen at once.
    "distributed.scheduler.worker-ttl": None,
}


@asynccontextmanager
async def local_cluster(workers: int) -> AsyncIterator[tuple[str, Security]]:
    security = Security.temporary()
    with _quiet(), tempfile.TemporaryDirectory(prefix="bakeoff-") as folder:
        with dask.config.set(_SETTINGS):
            scheduler = await Scheduler(security=security, **_LISTENING)
        orders = pickle.dumps((scheduler.address, security, folder, sys.path))
        endings: list[int] = []
        keepers = [asyncio.create_task(_keep_running(orders, endings)) for _ in range(workers)]
        try:
            while len(scheduler.workers) < workers:
                if endings or any(keeper.done() for keeper in keepers):
                    raise InputError("A local worker did not start. Its own error is above.")
                await asyncio.sleep(0.02)
            yield scheduler.address, security
        finally:
            for keeper in keepers:
                keeper.cancel()
            await asyncio.gather(*keepers, return_exceptions=True)
            await scheduler.close()


async def _keep_running(orders: bytes, endings: list[int]) -> None:
    while True:
        # Its own session spares it Ctrl-C, and what it prints must not end up inside the results.
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-Pu", "-m", __name__, stdin=PIPE, stdout=2, start_new_session=True
        )
        try:
            assert process.stdin
            process.stdin.write(orders)
            endings.append(await process.wait())
        finally:
            with suppress(OSError):
                _end(process.pid)
            await process.wait()


def _end(worker: int) -> None:
    """With the processes that users' code has started there, on systems that have groups."""
    if sys.platform == "win32":
        os.kill(worker, signal.SIGTERM)
    else:
        os.killpg(worker, signal.SIGKILL)


@contextmanager
def _quiet() -> Iterator[None]:
    log = logging.getLogger("distributed")
    level = log.level
    log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        log.setLevel(level)


async def _work() -> None:
    """Until stdin closes, as it does however the coordinator ends."""
    address, security, folder, sys.path = pickle.load(sys.stdin.buffer)
    # A program that a variant starts would otherwise wait on this pipe, and hold it open.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    settings = {"nthreads": 1, "memory_limit": 0, "local_directory": folder, **_LISTENING}
    with _quiet(), dask.config.set(_SETTINGS):
        worker = await Worker(address, security=security, **settings)
        ending = [asyncio.to_thread(os.read, lifeline, 1), worker.finished()]
        await asyncio.wait(map(asyncio.ensure_future, ending), return_when="FIRST_COMPLETED")
    _end(os.getpid())  # a thread may still be in a call that overran


if __name__ == "__main__":
    asyncio.run(_work())
