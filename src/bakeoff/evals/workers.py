"""Several copies of one coroutine, that end together."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Workers:
    """Unlike a TaskGroup, it raises the first error as it is. A worker that runs users' code checks
    `stopping`, because a bare `except:` there swallows the cancellation."""

    stopping = False

    async def run(self, work: Callable[[], Coroutine[Any, Any, None]], count: int) -> None:
        tasks = [asyncio.create_task(work()) for _ in range(count)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
            for task in done:
                task.result()
        finally:
            self.stopping = True
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
