"""Threads for blocking callbacks.

The standard executor does not fit: it joins its threads at exit, so a function that ran past its
timeout would hold the process, and keep a worker for good. It also wakes the loop for every result.
"""

import asyncio
import contextvars
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from time import perf_counter
from typing import Any, TypeAlias

# A result, an exception (a future cannot raise StopIteration), and the seconds that the call took.
Ending: TypeAlias = tuple[Any, BaseException | None, float]
_Job: TypeAlias = tuple[
    "asyncio.Future[Ending]", contextvars.Context, Callable[..., Any], tuple[Any, ...]
]


class Threads:
    """Daemon threads for one event loop, as many as there are calls in progress."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._ended: deque[tuple[asyncio.Future[Ending], Ending]] = deque()
        self._threads = self._busy = 0
        self._is_waking = False

    def submit(self, function: Callable[..., Any], args: tuple[Any, ...]) -> asyncio.Future[Ending]:
        self._busy += 1
        if self._busy > self._threads:
            self._threads += 1
            threading.Thread(target=self._work, name="bakeoff", daemon=True).start()
        future: asyncio.Future[Ending] = self._loop.create_future()
        self._jobs.put((future, contextvars.copy_context(), function, args))
        return future

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            future, context, function, args = job
            start = perf_counter()
            try:
                ending: Ending = (context.run(function, *args), None, perf_counter() - start)
            except BaseException as error:
                ending = (None, error, perf_counter() - start)
            self._ended.append((future, ending))
            if not self._is_waking:
                self._is_waking = True
                try:
                    self._loop.call_soon_threadsafe(self._deliver)
                except RuntimeError:  # the run ended while this call overran
                    return

    def _deliver(self) -> None:
        self._is_waking = False
        while self._ended:
            future, ending = self._ended.popleft()
            self._busy -= 1
            if not future.done():
                future.set_result(ending)
