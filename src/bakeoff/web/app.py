"""The API and the page as one application, behind one guard."""

from collections.abc import Sequence
from pathlib import Path

from litestar import Litestar, Router, get
from litestar.datastructures import State
from litestar.di import Provide

from bakeoff.store.database import Location, store_path
from bakeoff.web import experiments
from bakeoff.web.boards import Boards, target_of
from bakeoff.web.errors import answer_error
from bakeoff.web.guard import Guard
from bakeoff.web.page import page_routes
from bakeoff.web.sign_in import sign_in
from bakeoff.web.tokens import Tokens


@get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


def make_app(store: Location, training: Sequence[Path], tokens: Tokens) -> Guard:
    board = Router(
        "/api/boards/{board:str}",
        route_handlers=experiments.HANDLERS,
        dependencies={"target": Provide(target_of)},
    )
    page = page_routes(store_path(store), training)
    app = Litestar(
        [health, sign_in, board, Router("/", route_handlers=page, include_in_schema=False)],
        state=State({"boards": Boards(store), "tokens": tokens}),
        exception_handlers={Exception: answer_error},
        openapi_config=None,
        logging_config=None,
    )
    return Guard(app, tokens)
