"""The web page. Each view asks ranking/ for a result, and shows the layout that the CLI prints."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

from litestar import Request, Response, get

from bakeoff.ranking.studies import Shelf
from bakeoff.records.errors import InputError
from bakeoff.store.database import Database, Location
from bakeoff.web.page import boards, home
from bakeoff.web.page.answering import answer, problem
from bakeoff.web.page.training import Training
from bakeoff.web.page.visit import View, Visit

_Request = Request[Any, Any, Any]
_THREADS = 4
_FILES = {
    "page.js": ("bakeoff.web.page", "static", "text/javascript"),
    "icon.svg": ("bakeoff.web.page", "static", "image/svg+xml"),
    "sorting.js": ("bakeoff.render", "templates", "text/javascript"),
}


def page_routes(store: Location, shelf: Shelf, runs: Training) -> list[Any]:
    # Threads of its own, so that ranking a large run never holds up an app that is recording.
    threads = ThreadPoolExecutor(_THREADS, "page")

    async def visited(request: _Request, show: Callable[[Visit], View]) -> Response[Any]:
        def answered() -> Response[Any]:
            try:
                with Database(store) as db, db.transaction(write=False):
                    view = show(Visit(db, shelf, request.query_params))
                return answer(request, view)
            except InputError as error:
                return problem(request, 404, str(error))

        return await asyncio.wrap_future(threads.submit(answered))

    @get("/")
    async def index(request: _Request) -> Response[Any]:
        return await visited(request, home.boards)

    @get(["/boards/{name:str}", "/boards/{name:str}/{tab:str}"])
    async def board(request: _Request, name: str, tab: str = "") -> Response[Any]:
        return await visited(request, lambda visit: boards.view_of(visit, name, tab))

    @get(["/training", "/training/{tab:str}"])
    async def curves(request: _Request, tab: str = "") -> Response[Any]:
        return await visited(request, lambda _: runs.view(tab))

    def served(name: str, package: str, folder: str, media_type: str) -> Any:
        content = files(package).joinpath(folder, name).read_bytes()

        @get(f"/static/{name}")
        async def file() -> Response[bytes]:
            return Response(content, media_type=media_type)

        return file

    return [index, board, curves, *(served(name, *where) for name, where in _FILES.items())]
