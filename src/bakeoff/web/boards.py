"""The live boards that the server has open, and the board that a request names."""

import asyncio
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from litestar import Request

from bakeoff.live.board import Board
from bakeoff.store.database import Location, store_path
from bakeoff.web.limits import OPEN_BOARDS

T = TypeVar("T")


class Boards:
    def __init__(self, store: Location) -> None:
        self.store, self.place = store, str(store_path(store))
        self.open = lru_cache(OPEN_BOARDS)(partial(Board, store=store))


class Target(NamedTuple):
    boards: Boards
    name: str

    async def write(self, call: Callable[[Board], T]) -> T:
        return await asyncio.to_thread(lambda: call(self.boards.open(self.name)))


async def target_of(request: Request[Any, Any, Any], board: str, role: str | None = None) -> Target:
    return Target(request.app.state.boards, board if role is None else f"{board}/{role}")
