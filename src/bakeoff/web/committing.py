"""Writes off the event loop: those that are waiting go to one thread, and share one commit."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from bakeoff.live.board import Board, one_commit
from bakeoff.records.errors import StoreError

T = TypeVar("T")


class _Write(NamedTuple):
    call: Callable[[Board], Any]
    answer: "asyncio.Future[Any]"


class Committer:
    """A write waits only for the group before it, so a lone one is not held back."""

    def __init__(self, open_board: Callable[[str], Board], wait: bool) -> None:
        self._open, self._wait = open_board, wait
        self._thread = ThreadPoolExecutor(1)
        self._waiting: dict[str, list[_Write]] = {}
        self._draining: asyncio.Task[None] | None = None

    async def run(self, board: str, call: Callable[[Board], T]) -> T:
        """What the call returns, once that is committed. If this raises, nothing of it is."""
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(board, []).append(_Write(call, answer))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            board = next(iter(self._waiting))
            group = self._waiting.pop(board)
            results = await loop.run_in_executor(self._thread, self._commit, board, group)
            for (_, answer), result in zip(group, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
        self._draining = None

    def _commit(self, name: str, group: list[_Write]) -> list[object]:
        try:
            with one_commit(board := self._open(name), wait=self._wait):
                return [write.call(board) for write in group]
        except Exception as error:
            if len(group) == 1 or isinstance(error, StoreError):
                return [error] * len(group)
        # One client's bad request must undo only itself.
        half = len(group) // 2
        return self._commit(name, group[:half]) + self._commit(name, group[half:])
