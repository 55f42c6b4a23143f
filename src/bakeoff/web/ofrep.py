"""Routing in OpenFeature's Remote Evaluation Protocol: a flag is a board, its value a variant."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from litestar import Request, Response, Router, post
from litestar.exceptions import ValidationException

from bakeoff.records.errors import InputError
from bakeoff.web.boards import Target
from bakeoff.web.errors import FlagProblem, as_json, documented, explained
from bakeoff.web.limits import FLAGS

Reason: TypeAlias = Literal["SPLIT", "STATIC", "DISABLED", "UNKNOWN"]
_Request: TypeAlias = Request[Any, Any, Any]

_REASONS: dict[str, Reason] = {
    "experiment": "SPLIT",
    "thompson": "SPLIT",
    "wilson": "STATIC",
    "champion": "STATIC",
    "disabled": "DISABLED",
}


class Context(msgspec.Struct, rename="camel"):
    """Other attributes are ignored."""

    targeting_key: str | int | None = None


class BulkContext(Context):
    boards: Annotated[list[str], msgspec.Meta(max_length=FLAGS)] = []


class Evaluating(msgspec.Struct):
    context: Context | None = None


class BulkEvaluating(msgspec.Struct):
    context: BulkContext


class Flag(msgspec.Struct):
    key: str
    value: str
    variant: str
    reason: Reason
    metadata: dict[str, str | float]


@dataclass  # a struct cannot hold a union of structs that have no tags
class Flags:
    flags: list[Flag | FlagProblem]


@post("/{key:path}", status_code=200)
async def evaluate_flag(
    request: _Request, key: str, data: Evaluating | None = None
) -> Response[Flag]:
    """Route on the board `key`, which may be `board/role`. The metadata holds the assignment."""
    flag = await _evaluated(request, key.removeprefix("/"), (data and data.context) or Context())
    return as_json(flag, 200 if isinstance(flag, Flag) else 404)


@post("/", status_code=200)
async def evaluate_flags(request: _Request, data: BulkEvaluating) -> Flags:
    """Route on the context's `boards`. Routing on all would enter a user in every experiment."""
    if not data.context.boards:
        raise ValidationException("Name the boards to route on, in the context's `boards`.")
    keys = dict.fromkeys(data.context.boards)
    return Flags([await _evaluated(request, key, data.context) for key in keys])


async def _evaluated(request: _Request, key: str, context: Context) -> Flag | FlagProblem:
    user = None if context.targeting_key == "" else context.targeting_key  # some clients' "none"
    try:
        chosen = await Target(request.app.state.boards, key).route(user)
    except InputError as error:
        return FlagProblem("FLAG_NOT_FOUND", explained(request, error)[1], key)
    metadata: dict[str, str | float] = {
        "assignment": chosen.id,
        "prompt": chosen.prompt,
        "probability": chosen.probability,
    }
    if chosen.model:
        metadata["model"] = chosen.model
    reason = _REASONS.get(chosen.reason, "UNKNOWN")
    return Flag(key, chosen.variant, chosen.variant, reason, metadata)


def _answer_error(request: _Request, error: Exception) -> Response[Any]:
    status, text = explained(request, error)
    code = "PARSE_ERROR" if status == 400 else "GENERAL"
    key = request.path_params.get("key", "").removeprefix("/") or None
    is_context = isinstance(error, ValidationException)
    return as_json(FlagProblem("INVALID_CONTEXT" if is_context else code, text, key), status)


def ofrep_router() -> Router:
    return Router(
        "/ofrep/v1/evaluate/flags",
        route_handlers=documented([evaluate_flag, evaluate_flags], FlagProblem),
        exception_handlers={Exception: _answer_error},
        tags=["OpenFeature"],
    )
