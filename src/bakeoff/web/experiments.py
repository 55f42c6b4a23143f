"""Endpoints that manage a board's prompts and its experiment."""

from typing import TYPE_CHECKING, Any

import msgspec
from litestar import get, post
from msgspec.structs import asdict, fields

from bakeoff.live.board import Board
from bakeoff.records.experiment import Event, ExperimentStatus
from bakeoff.records.live import LiveVariant
from bakeoff.records.settings import Share, TestSettings
from bakeoff.web.boards import Target

if TYPE_CHECKING:
    _Settings = msgspec.Struct
else:  # every setting, but optional, so that bakeoff.toml decides those that are left out
    _Settings = msgspec.defstruct(
        "_Settings", [(each.name, each.type | None, None) for each in fields(TestSettings)]
    )


class Start(_Settings, kw_only=True, forbid_unknown_fields=True):
    challengers: list[str]
    control: str | None = None
    window: float | str | None = None
    replace: bool = False
    restart: bool = False


class Fraction(msgspec.Struct, forbid_unknown_fields=True):
    fraction: Share


class Promotion(msgspec.Struct, forbid_unknown_fields=True):
    variant: str | None = None
    force: bool = False


class Registration(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    name: str | None = None
    prompt: str | None = None
    model: str | None = None
    default: bool = False


class History(msgspec.Struct):
    history: list[Event]


class Prompts(msgspec.Struct):
    prompts: list[LiveVariant]


@get("/prompts", sync_to_thread=True)
def list_prompts(target: Target) -> Prompts:
    """The board's variants, then its roles'."""
    return Prompts(target.existing().variants())


@post("/prompts", status_code=200)
async def register_prompt(target: Target, data: Registration) -> LiveVariant:
    """Add a variant, or edit the fields that are given."""
    return await target.write(lambda board: board.register(**asdict(data), wait=True))


@get("/experiment", sync_to_thread=True)
def experiment_status(target: Target) -> ExperimentStatus:
    """Where the latest experiment stands. It is valid to look after every request."""
    return target.existing().experiment()


@get("/experiment/history", sync_to_thread=True)
def experiment_history(target: Target) -> History:
    """Starts, verdicts, promotions and rollbacks, each with its evidence."""
    return History(target.existing().history())


@post("/experiment/start", status_code=200)
async def start_experiment(target: Target, data: Start) -> ExperimentStatus:
    """Test challengers against the control. Sending the same terms again changes nothing."""

    def start(board: Board) -> ExperimentStatus:
        board.start_experiment(**asdict(data), wait=True)
        return board.experiment()

    return await target.write(start)


@post("/experiment/fraction", status_code=200)
async def set_fraction(target: Target, data: Fraction) -> ExperimentStatus:
    """Change the challengers' share of new traffic. 0 pauses the test."""

    def change(board: Board) -> ExperimentStatus:
        board.set_fraction(data.fraction)
        return board.experiment()

    return await target.write(change)


@post("/experiment/stop", status_code=200)
async def stop_experiment(target: Target) -> Event:
    """End the experiment, and keep the champion."""
    return await target.write(Board.stop_experiment)


@post("/experiment/promote", status_code=200)
async def promote(target: Target, data: Promotion | None = None) -> Event:
    """Give a challenger all traffic. Against the test's advice, that takes `force`."""
    asked = data or Promotion()
    return await target.write(lambda board: board.promote(asked.variant, force=asked.force))


@post("/experiment/rollback", status_code=200)
async def rollback(target: Target) -> Event:
    """Undo the latest promotion."""
    return await target.write(Board.rollback)


HANDLERS: list[Any] = [
    list_prompts,
    register_prompt,
    experiment_status,
    experiment_history,
    start_experiment,
    set_fraction,
    stop_experiment,
    promote,
    rollback,
]
