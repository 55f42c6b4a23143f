"""Endpoints for an app: route, record, rate and pick a prompt."""

from functools import partial
from typing import Annotated, Literal

import msgspec
from litestar import get, post
from msgspec.structs import asdict

from bakeoff.live.board import Board
from bakeoff.records.errors import InputError
from bakeoff.records.live import Assignment, LiveVariant
from bakeoff.records.report import Report
from bakeoff.records.settings import Policy
from bakeoff.web.boards import Target
from bakeoff.web.limits import BATCH


class Routing(msgspec.Struct, forbid_unknown_fields=True):
    key: str | int | None = None
    policy: Policy | None = None


class Recording(Report, kw_only=True, forbid_unknown_fields=True):
    """Give a `variant` or an `assignment`, and `success`, a `score` or an `error`."""

    variant: str | None = None
    assignment: str | None = None
    at: str | float | None = None


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    outcomes: Annotated[list[Recording], msgspec.Meta(max_length=BATCH)]


class Rating(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    rating: Literal[-1, 0, 1]


class Recorded(msgspec.Struct):
    id: str


class RecordedBatch(msgspec.Struct):
    ids: list[str]


class Best(msgspec.Struct):
    variant: LiveVariant | None


@post("/route", status_code=200)
async def route(target: Target, data: Routing | None = None) -> Assignment:
    """Choose the variant for a request. A `key`, such as a user's id, keeps its variant."""
    return await (target.route(data.key, data.policy) if data else target.route(None))


@post("/record", status_code=200)
async def record(target: Target, data: Recording) -> Recorded:
    """Store an outcome. With an `id` or an `assignment`, sending it again adds nothing."""
    return Recorded(await target.write(lambda board: board.record(**asdict(data))))


@post("/record/batch", status_code=200)
async def record_batch(target: Target, data: Batch) -> RecordedBatch:
    """Store all of these outcomes, or none."""
    return RecordedBatch(await target.write(partial(_record_each, data.outcomes)))


def _record_each(outcomes: list[Recording], board: Board) -> list[str]:
    ids: list[str] = []
    try:
        for outcome in outcomes:
            ids.append(board.record(**asdict(outcome)))
    except InputError as error:
        raise InputError(f"outcomes[{len(ids)}]: {error}") from error
    return ids


@post("/rate", status_code=200)
async def rate(target: Target, data: Rating) -> Rating:
    """Rate an outcome, or an assignment before or after its outcome."""
    await target.write(lambda board: board.rate(data.id, data.rating))
    return data


@get("/best", sync_to_thread=True)
def best(target: Target, tried: list[str] | None = None) -> Best:
    """The best prompt among those not `tried` yet, or null once all have been."""
    return Best(target.opened().next_best(*tried or ()))


HANDLERS = [route, record, record_batch, rate, best]
