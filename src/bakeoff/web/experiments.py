"""Endpoints that manage a board's experiment."""

import msgspec
from litestar import post

from bakeoff.live.board import Board
from bakeoff.records.experiment import Event
from bakeoff.web.boards import Target


class Promotion(msgspec.Struct, forbid_unknown_fields=True):
    variant: str | None = None
    force: bool = False


@post("/experiment/promote", status_code=200)
async def promote(target: Target, data: Promotion | None = None) -> Event:
    """Give a challenger all traffic. Against the test's advice, that takes `force`."""
    asked = data or Promotion()
    return await target.write(lambda board: board.promote(asked.variant, force=asked.force))


@post("/experiment/rollback", status_code=200)
async def rollback(target: Target) -> Event:
    """Undo the latest promotion."""
    return await target.write(Board.rollback)


HANDLERS = [promote, rollback]
