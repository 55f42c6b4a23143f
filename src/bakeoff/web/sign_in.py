"""Letting a browser trade the admin token for a cookie."""

import re
from typing import Any
from urllib.parse import parse_qsl

from litestar import MediaType, Request, Response, post
from litestar.connection import ASGIConnection

from bakeoff.render.html import templates
from bakeoff.web.tokens import PASS_SECONDS, Rights, Tokens

PATH = "/api/sign-in"
# A browser reads `//host` and `/\host` as other sites.
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


def form(next: str, note: str = "Sign in to see this server's boards.") -> Response[Any]:
    template = templates("bakeoff.web.page").get_template("sign_in.html")
    page = template.render(action=PATH, note=note, next=next)
    headers = {"www-authenticate": "Bearer"}
    return Response(page, status_code=401, media_type=MediaType.HTML, headers=headers)


def address_of(scope: Any) -> str:
    return b"?".join(filter(None, [scope["raw_path"], scope["query_string"]])).decode("latin-1")


def pass_in(scope: Any) -> str:
    return ASGIConnection(scope).cookies.get(_cookie_name(scope), "")


def _cookie_name(scope: Any) -> str:
    """Cookies take no notice of ports, and two servers on one host must not sign each other out."""
    return f"bakeoff-{scope['server'][1]}"


@post(PATH, include_in_schema=False)
async def sign_in(request: Request[Any, Any, Any]) -> Response[Any]:
    tokens: Tokens = request.app.state.tokens
    fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
    next = fields["next"] if _LOCAL_ADDRESS.fullmatch(fields.get("next", "")) else "/"
    if tokens.rights_of(fields.get("token", "").strip().encode()) is not Rights.ADMIN:
        return form(next, "That is not the admin token.")
    response = Response(b"", status_code=303, headers={"location": next})
    response.set_cookie(
        _cookie_name(request.scope),
        tokens.new_pass(),
        max_age=PASS_SECONDS,
        httponly=True,
        samesite="strict",
        secure=request.headers.get("origin", "").startswith("https:"),
    )
    return response
