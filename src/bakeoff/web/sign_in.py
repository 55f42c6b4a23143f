"""Letting a browser trade the admin token for a cookie."""

import re
from html import escape
from typing import Any
from urllib.parse import parse_qsl

from litestar import MediaType, Request, Response, post
from litestar.connection import ASGIConnection

from bakeoff.web.tokens import PASS_SECONDS, Rights, Tokens

PATH = "/api/sign-in"
# A browser reads `//host` and `/\host` as other sites.
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
_FORM = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in · bakeoff</title>
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }}
body {{ display: grid; place-items: center; min-height: 90vh; margin: 0 }}
form {{ display: grid; gap: .6rem; width: min(21rem, 88vw) }}
h1, p {{ margin: 0 }}
input, button {{ font: inherit; padding: .55rem .7rem; border: 1px solid #888; border-radius: 6px }}
button {{ background: CanvasText; color: Canvas; font-weight: 600; cursor: pointer }}
</style>
<form method="post" action="{action}">
<h1>bakeoff</h1>
<p role="status">{note}</p>
<label for="token">Admin token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
<input name="next" type="hidden" value="{next}">
<button>Sign in</button>
</form>
</html>
"""


def form(next: str, note: str = "Sign in to see this server's boards.") -> Response[Any]:
    page = _FORM.format(action=PATH, note=note, next=escape(next))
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
