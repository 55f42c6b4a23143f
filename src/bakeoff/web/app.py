"""The API and the page as one application, behind one guard."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from litestar import Litestar, Request, Response, Router, get
from litestar.datastructures import State
from litestar.di import Provide
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from bakeoff import __version__
from bakeoff.ranking.studies import Shelf
from bakeoff.store.database import Database, Location, store_path
from bakeoff.web import experiments, results, traffic
from bakeoff.web.boards import Boards, target_of
from bakeoff.web.errors import Problem, answer_error, documented, explained, is_api
from bakeoff.web.guard import Guard
from bakeoff.web.ofrep import ofrep_router
from bakeoff.web.page import page_routes
from bakeoff.web.page.answering import problem
from bakeoff.web.page.training import Training
from bakeoff.web.sign_in import sign_in
from bakeoff.web.tokens import Tokens


class Health(msgspec.Struct):
    status: Literal["ok"]


@get("/health", security=[{}])
async def health() -> Health:
    """Whether the server answers. It leaves the store alone, since routing outlives the store."""
    return Health("ok")


def make_app(
    store: Location,
    training: Sequence[Path],
    tokens: Tokens,
    training_options: Mapping[str, Any] | None = None,
) -> Guard:
    """`training_options` are the flags of `bakeoff training report`, as keywords."""
    Database(store).close()  # a store that cannot be used is reported now, not on each request
    of_a_board = [*traffic.HANDLERS, *results.HANDLERS, *experiments.HANDLERS]
    shelf = Shelf()
    page = page_routes(store_path(store), shelf, Training(training, training_options or {}))
    app = Litestar(
        [
            health,
            sign_in,
            Router("/api", route_handlers=documented([results.boards], Problem)),
            Router(
                "/api/boards/{board:str}",
                route_handlers=documented(of_a_board, Problem),
                dependencies={"target": Provide(target_of)},
            ),
            ofrep_router(),
            Router("/", route_handlers=page, include_in_schema=False),
        ],
        state=State({"boards": Boards(store), "shelf": shelf, "tokens": tokens}),
        exception_handlers={Exception: _answer_error},
        openapi_config=_document(),
        logging_config=None,
    )
    return Guard(app, tokens)


def _answer_error(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    if is_api(request.scope["path"]) or request.method != "GET":
        return answer_error(request, error)
    return problem(request, *explained(request, error))


def _document() -> OpenAPIConfig:
    return OpenAPIConfig(
        "bakeoff",
        __version__,
        path="/api",
        render_plugins=[JsonRenderPlugin()],  # the viewers load their scripts from the internet
        components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
        security=[{"token": []}],
        use_handler_docstrings=True,
        operation_id_creator=lambda handler, _method, _path: handler.handler_name,
    )
