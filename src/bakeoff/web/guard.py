"""The checks that every request passes before any handler sees it, the page's included."""

import re
from collections.abc import Mapping
from typing import Any

from litestar import Request
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp, Receive, Send

from bakeoff.web import limits, sign_in
from bakeoff.web.errors import is_api, refusal
from bakeoff.web.origins import SAFETY_HEADERS, is_foreign, names_loopback
from bakeoff.web.tokens import Rights, Tokens

# Whatever is not listed here is the admin's, so a new endpoint starts out closed.
_FOR_ANYONE = ("/health", sign_in.PATH)
_FOR_APPS = re.compile(
    r"/api/boards/[^/]+/(route|record|record/batch|rate|best)|/api/openapi\.json"
    r"|/ofrep/v1/evaluate/flags(/.*)?",
    re.S,
)


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        async def send_safely(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *SAFETY_HEADERS]
            await send(message)

        app, headers = self._app, dict(scope["headers"])
        try:
            self._admit(scope, headers)
            if b"content-length" in headers or b"transfer-encoding" in headers:
                receive = await _with_body_checked(receive, headers)
        except HTTPException as error:
            if error.status_code == 401 and not is_api(scope["path"]):
                response = sign_in.form(sign_in.address_of(scope))
            else:
                response = refusal(scope["path"], error.status_code, error.detail)
            app = response.to_asgi_response(None, Request(scope))
        await app(scope, receive, send_safely)

    def _admit(self, scope: Any, headers: Mapping[bytes, bytes]) -> None:
        path = scope["path"]
        if is_foreign(scope["method"], headers):
            raise HTTPException("Pages of other origins cannot use this server.", status_code=403)
        if not self._tokens.required:
            # With tokens any name will do: a page under a rebound one has no token and no cookie.
            if not names_loopback(headers.get(b"host", b"")):
                text = "Without a token, this server answers only as localhost or 127.0.0.1."
                raise HTTPException(text, status_code=403)
        elif path not in _FOR_ANYONE:
            rights = self._rights(scope, headers)
            if rights is Rights.NONE:
                text = "Send a valid token, as `Authorization: Bearer TOKEN`."
                raise HTTPException(text, status_code=401)
            if rights is Rights.APP and not _FOR_APPS.fullmatch(path):
                text = "The app token can only route, record, rate and pick a prompt."
                raise HTTPException(text, status_code=403)

    def _rights(self, scope: Any, headers: Mapping[bytes, bytes]) -> Rights:
        scheme, _, bearer = headers.get(b"authorization", b"").partition(b" ")
        if token := bearer.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key"):
            return self._tokens.rights_of(token)
        return Rights.ADMIN if self._tokens.honours(sign_in.pass_in(scope)) else Rights.NONE


async def _with_body_checked(receive: Receive, headers: Mapping[bytes, bytes]) -> Receive:
    """Read the body, and give a `receive` that hands it over again."""
    body, more, declared = bytearray(), True, int(headers.get(b"content-length", 0))
    while max(len(body), declared) <= limits.BODY_BYTES and more:
        message = await receive()
        if message["type"] != "http.request":
            raise HTTPException("The request was cut short.", status_code=400)
        body += message["body"]
        more = message["more_body"]
    if max(len(body), declared) > limits.BODY_BYTES:
        raise HTTPException(f"A body is at most {limits.BODY_BYTES:,} bytes.", status_code=413)
    if limits.is_too_deep(whole := bytes(body)):
        raise HTTPException(f"JSON nests at most {limits.NESTING} deep.", status_code=400)
    unread = [{"type": "http.request", "body": whole, "more_body": False}]

    async def again() -> Any:
        return unread.pop() if unread else await receive()

    return again
