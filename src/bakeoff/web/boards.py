"""The boards that the server has open, and the one that a request names."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Annotated, Any, TypeVar

from litestar import Request
from litestar.exceptions import NotFoundException
from litestar.params import Parameter

from bakeoff.live.board import Board
from bakeoff.records.errors import ConnectionLost, InputError, StoreError
from bakeoff.records.live import Assignment
from bakeoff.records.names import role_board_name
from bakeoff.records.settings import Policy
from bakeoff.store.boards import find_board
from bakeoff.store.database import Database, Location, store_path
from bakeoff.web.committing import Committer
from bakeoff.web.limits import OPEN_BOARDS

T = TypeVar("T")


class Boards:
    """Writes that find the store locked move to a patient queue, so routing never waits on them."""

    def __init__(self, store: Location) -> None:
        self.store, self.place = store, str(store_path(store))
        self.open = lru_cache(OPEN_BOARDS)(partial(Board, store=store))
        self.prompt = Committer(self.open, wait=False)
        self.patient = Committer(self.open, wait=True)


class Target:
    """One board, by a name that is only ever looked up in the store."""

    def __init__(self, boards: Boards, name: str) -> None:
        self._boards, self.name = boards, name

    async def write(self, call: Callable[[Board], T]) -> T:
        try:
            return await self._boards.prompt.run(self.name, call)
        except ConnectionLost:  # it may have been stored, and only its client can say it again
            raise
        except StoreError:
            return await self._boards.patient.run(self.name, call)

    async def route(self, key: str | int | None, policy: Policy | None = None) -> Assignment:
        try:
            return await self._boards.prompt.run(self.name, lambda b: b.route(key, policy=policy))
        except Exception:  # on its own, routing has an answer even then
            return await asyncio.to_thread(lambda: self.opened().route(key, policy=policy))

    def opened(self) -> Board:
        """This blocks, as do the methods below, so a handler that uses them runs in a thread."""
        return self._boards.open(self.name)

    def existing(self) -> Board:
        board = self.opened()  # first, since that stores the prompts which bakeoff.toml declares
        with self.snapshot():
            return board

    @contextmanager
    def snapshot(self) -> Iterator[Database]:
        with Database(self._boards.store) as db, db.transaction(write=False):
            try:
                find_board(db, role_board_name(self.name.partition("@")[0]))
            except InputError as error:
                raise NotFoundException(str(error)) from error
            yield db


async def target_of(
    request: Request[Any, Any, Any],
    board: Annotated[str, Parameter(description="The board's name.")],
    role: Annotated[str | None, Parameter(description="One of its roles.")] = None,
) -> Target:
    name = board if role is None else role_board_name(f"{board}/{role}")
    return Target(request.app.state.boards, name)
