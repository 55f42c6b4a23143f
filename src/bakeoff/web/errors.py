"""From what went wrong to a status and one sentence."""

import logging
import traceback
from typing import Any

import msgspec
from litestar import MediaType, Request, Response
from litestar.exceptions import HTTPException
from litestar.openapi import ResponseSpec

from bakeoff.records.encoding import to_json
from bakeoff.records.errors import InputError, StoreError
from bakeoff.records.secrets import redact

_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
_MEANINGS = {
    400: "The request is wrong, and changed nothing.",
    401: "The token is missing or wrong.",
    403: "Not allowed for this token, origin or host name.",
    404: "There is no such board.",
    413: "The body is too large.",
    503: "The store is unavailable. Send the request again.",
}
_log = logging.getLogger("bakeoff")


class Problem(msgspec.Struct):
    error: str


class FlagProblem(msgspec.Struct, rename="camel", omit_defaults=True):
    """A problem as OFREP spells it."""

    error_code: str
    error_details: str
    key: str | None = None


def documented(handlers: list[Any], problem: type) -> list[Any]:
    """The handlers, with the ways in which each may refuse noted for the OpenAPI document."""
    for handler in handlers:
        handler.responses = {
            status: ResponseSpec(problem, description=meaning, generate_examples=False)
            for status, meaning in _MEANINGS.items()
        }
    return handlers


def is_api(path: str) -> bool:
    return path.startswith(("/api/", "/ofrep/"))


def as_json(value: object, status: int = 200) -> Response[Any]:
    """The JSON that the commands print, in which keys are redacted."""
    body, headers = to_json(value).encode(), _HEADERS.get(status)
    return Response(body, status_code=status, media_type=MediaType.JSON, headers=headers)


def refusal(path: str, status: int, text: str) -> Response[Any]:
    is_ofrep = path.startswith("/ofrep/")
    return as_json(FlagProblem("GENERAL", text) if is_ofrep else Problem(text), status)


def explained(request: Request[Any, Any, Any], error: Exception) -> tuple[int, str]:
    status, text = _sorted(error)
    # Where the store lies is no business of a client's.
    return status, text.replace(request.app.state.boards.place, "the store")[:1000]


def _sorted(error: Exception) -> tuple[int, str]:
    if isinstance(error, InputError):
        return 400, str(error)
    if isinstance(error, UnicodeDecodeError):  # which older versions of msgspec let through
        return 400, "The body is not UTF-8."
    if isinstance(error, StoreError):
        _log.error("%s", redact(str(error)))
        return 503, _MEANINGS[503]
    if isinstance(error, HTTPException) and error.status_code < 500:
        faults = error.extra if isinstance(error.extra, list) else []
        named = (": ".join(filter(None, [f.get("key"), f["message"]])) for f in faults[:5])
        return error.status_code, "; ".join(named) or error.detail
    _log.error("%s", redact("".join(traceback.format_exception(error))))
    return 500, "The server failed. Its log says why."


def answer_error(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    response = refusal(request.scope["path"], *explained(request, error))
    response.headers.update(getattr(error, "headers", None) or {})
    return response
