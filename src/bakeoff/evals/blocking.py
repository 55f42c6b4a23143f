"""Waiting for a run from ordinary code, in a script or in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from bakeoff.evals.session import Interrupted

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end. Ctrl-C cancels it, lets it save, and raises Interrupted."""
    stopped: list[Interrupted] = []
    started: Future[asyncio.Task[Any] | None] = Future()

    async def watched() -> T:
        started.set_result(asyncio.current_task())
        try:
            return await work
        except asyncio.CancelledError as cancelled:
            stopped.extend(arg for arg in cancelled.args if isinstance(arg, Interrupted))
            raise

    try:
        if not _loop_is_running():
            return asyncio.run(watched())
        # A notebook's own loop is busy with this very call, so the run gets a thread of its own.
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(asyncio.run, watched())
            try:
                return result.result()
            except KeyboardInterrupt:
                if (task := started.result()) and not task.done():
                    task.get_loop().call_soon_threadsafe(task.cancel)
                raise
    except KeyboardInterrupt:
        if stopped:
            raise stopped[0] from None
        raise


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
