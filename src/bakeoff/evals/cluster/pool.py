"""A cluster's workers, as they come and go.

Each task is pinned to one worker. Left to itself, Dask would quietly run a lost worker's task again
elsewhere, and that call would be paid for behind the budget's back.
"""

import asyncio
import logging
import re
import uuid
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import dask
from distributed import Client, Future, KilledWorker

from bakeoff.evals.cluster.local import local_cluster
from bakeoff.records.errors import InputError
from bakeoff.records.machine import cores

_LOOK_EVERY_S, _CONNECT_WITHIN_S, _SILENCE_S = 0.2, 10, 60
_LOCAL = re.compile(r"local(?::([1-9]\d{0,2}))?")
_log = logging.getLogger("bakeoff")


class Lost(Exception):
    """A worker went away, and its task may or may not have run."""


class Gone(Exception):
    """The scheduler went away."""


class Worker:
    def __init__(self, client: Client, address: str, threads: int) -> None:
        self._client, self.address, self.threads = client, address, threads
        self.id = uuid.uuid4().hex
        self.tasks = self.computing = 0
        self.is_ready = False
        self.lost: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.kept: Future[Any] | None = None

    async def run(self, function: Callable[..., Any], *args: Any, keep: str | None = None) -> Any:
        """With `keep`, the task has that key, and the worker has it until another is kept."""
        try:
            # A case's files travel inside its task, on purpose.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                key = keep or f"bakeoff-{uuid.uuid4().hex}"
                task = self._client.submit(function, *args, key=key, workers=[self.address])
        except Exception as error:
            raise Lost from error
        self.kept = task if keep else self.kept
        result = asyncio.ensure_future(task.result())
        try:
            await asyncio.wait([result, self.lost], return_when=asyncio.FIRST_COMPLETED)
            if result.done():
                with suppress(KilledWorker, CancelledError, asyncio.CancelledError, OSError):
                    return result.result()
            raise Lost
        finally:
            result.cancel()

    async def at_once(self, function: Callable[..., Any], *args: Any) -> None:
        """Outside the queue of tasks, whose threads may all be busy."""
        await self._client.run(function, *args, workers=[self.address])

    def lose(self) -> None:
        self.is_ready, self.kept = False, None
        if not self.lost.done():
            self.lost.set_result(None)


class Pool:
    """`welcome` gets each worker that joins ready for work, or raises InputError."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        self.workers: dict[str, Worker] = {}
        self.welcome: Callable[[Worker], Any] | None = None
        self._changed = asyncio.Event()
        self._welcomes: set[asyncio.Task[None]] = set()
        self._is_gone = self._has_complained = False

    async def present(self) -> list[Worker]:
        while not self.workers:
            await self._change(complain=not _LOCAL.fullmatch(self._name))
        return list(self.workers.values())

    @asynccontextmanager
    async def place(self, computes: bool) -> AsyncIterator[Worker]:
        """The least busy worker. Work that `computes` waits for a thread, with one task queued
        behind it so that no thread idles."""
        while True:
            ready = [worker for worker in self.workers.values() if worker.is_ready]
            if free := [w for w in ready if not computes or w.computing <= w.threads]:
                break
            await self._change(complain=not (ready or _LOCAL.fullmatch(self._name)))
        worker = min(free, key=lambda w: (w.computing / w.threads, w.tasks / w.threads))
        worker.tasks, worker.computing = worker.tasks + 1, worker.computing + computes
        try:
            yield worker
        finally:
            worker.tasks, worker.computing = worker.tasks - 1, worker.computing - computes
            self._tell()

    async def look(self) -> None:
        async with asyncio.timeout(_SILENCE_S):
            self._found(await self._client.nthreads())

    async def watch(self) -> None:
        try:
            while True:
                await asyncio.sleep(_LOOK_EVERY_S)
                await self.look()
        except Exception:  # Dask's errors for a closed connection have no common class
            self._is_gone = True
            self._found({})
        finally:
            for task in self._welcomes:
                task.cancel()

    def _found(self, threads: dict[str, int]) -> None:
        for address, worker in list(self.workers.items()):
            if address not in threads or worker.lost.done():
                if self.welcome and not self._is_gone:
                    _log.warning("Lost the worker at %s. Its cells will run again.", address)
                self.workers.pop(address).lose()
        for address in threads.keys() - self.workers.keys():
            worker = self.workers[address] = Worker(self._client, address, threads[address])
            if self.welcome:
                self._welcomes.add(task := asyncio.create_task(self._greet(worker)))
                task.add_done_callback(self._welcomes.discard)
        self._tell()

    async def _greet(self, worker: Worker) -> None:
        assert self.welcome
        try:
            await self.welcome(worker)
        except InputError as error:
            _log.warning("Left out a new worker. %s", error)
        except Lost:
            worker.lose()
        self._has_complained = False
        self._tell()

    async def _change(self, complain: bool) -> None:
        if self._is_gone:
            raise Gone(f"the cluster at {self._name} no longer answers")
        if complain and not (self._has_complained or self._welcomes):
            self._has_complained = True
            _log.warning("Waiting for a worker at %s. Ctrl-C stops, and saves.", self._name)
        await self._changed.wait()

    def _tell(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


@asynccontextmanager
async def joined(name: str) -> AsyncIterator[Pool]:
    """The pool of `local`, `local:WORKERS` or a scheduler's address, once it has a worker."""
    async with AsyncExitStack() as stack:
        address, security = name, None
        if name.partition(":")[0] == "local":
            if not (local := _LOCAL.fullmatch(name)):
                raise InputError(f"Write {name} as local:WORKERS, with 1 to 999 of them.")
            starting = local_cluster(int(local[1] or cores()))
            address, security = await stack.enter_async_context(starting)
        try:
            client = await Client(
                address,
                security=security,
                timeout=_CONNECT_WITHIN_S,
                asynchronous=True,
                set_as_default=False,
            )
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {name}: {str(error).rstrip('.')}. "
                "Give its address, such as tcp://HOST:8786, or `local`, or `local:WORKERS`."
            ) from None
        stack.push_async_callback(client.close)
        pool = Pool(client, name)
        await pool.look()
        stack.callback(asyncio.create_task(pool.watch()).cancel)
        await pool.present()
        yield pool
