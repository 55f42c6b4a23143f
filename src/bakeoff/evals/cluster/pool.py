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
from distributed.comm.addressing import parse_address, parse_host_port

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


def is_local(name: str) -> bool:
    return name.partition(":")[0] == "local"


def _new_key() -> str:
    return f"bakeoff-{uuid.uuid4().hex}"


class Worker:
    def __init__(self, client: Client, address: str, threads: int) -> None:
        self._client, self.address, self.threads = client, address, threads
        self.key = _new_key()
        self.tasks = self.computing = 0
        self.is_ready = self.is_reserved = False
        self.lost: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.kept: Future[Any] | None = None

    async def run(self, function: Callable[..., Any], *args: Any, keep: bool = False) -> Any:
        """With `keep`, the task has this worker's `key`, and stays there until the run ends."""
        try:
            # A case's files travel inside its task, on purpose.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                key = self.key if keep else _new_key()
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
        while not (workers := [w for w in self.workers.values() if not w.lost.done()]):
            await self._change(complain=not is_local(self._name))
        return workers

    @asynccontextmanager
    async def place(self, computes: bool, alone: bool) -> AsyncIterator[Worker]:
        """The least busy worker. Work that `computes` waits for a thread, with one task queued
        behind it so that no thread idles. If it is to run `alone`, no other computes there."""
        while True:
            ready = [worker for worker in self.workers.values() if worker.is_ready]
            roomy = [w for w in ready if w.computing <= w.threads and not w.is_reserved]
            if free := roomy if computes else ready:
                break
            await self._change(complain=not (ready or is_local(self._name)))
        worker = min(free, key=lambda w: (w.computing / w.threads, w.tasks / w.threads))
        worker.tasks, worker.computing = worker.tasks + 1, worker.computing + computes
        worker.is_reserved |= alone
        try:
            while alone and worker.computing > 1:
                await self._change(complain=False)
            yield worker
        finally:
            worker.is_reserved &= not alone
            worker.tasks, worker.computing = worker.tasks - 1, worker.computing - computes
            self._tell()

    async def look(self) -> None:
        asking = asyncio.ensure_future(self._client.nthreads())
        try:
            # Second by second, so that a stall of this process is not taken for the scheduler's.
            for _ in range(_SILENCE_S):
                if (await asyncio.wait([asking], timeout=1))[0]:
                    return self._found(asking.result())
            raise TimeoutError
        finally:
            asking.cancel()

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
    """The pool of `local`, `local:WORKERS` or a scheduler's address."""
    async with AsyncExitStack() as stack:
        address, security = name, None
        if is_local(name):
            if not (local := _LOCAL.fullmatch(name)):
                raise InputError(f"Write {name} as local:WORKERS, with 1 to 999 of them.")
            starting = local_cluster(int(local[1] or cores()))
            address, security = await stack.enter_async_context(starting)
        try:
            parse_host_port(parse_address(address)[1])  # a Client that fails here leaks warnings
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
        yield pool
