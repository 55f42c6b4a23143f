"""From a view to a response: the page, "not modified", or one of its charts as a file."""

import re
import zlib
from typing import Any
from urllib.parse import urlencode

from litestar import MediaType, Request, Response

from bakeoff.records.errors import unknown
from bakeoff.records.numbers import counted
from bakeoff.render.blocks import charts_in
from bakeoff.render.charts.drawing import MEDIA_TYPES, image
from bakeoff.render.charts.shapes import Chart
from bakeoff.render.html import templates
from bakeoff.web.page.visit import View, address


def answer(request: Request[Any, Any, Any], view: View, status: int = 200) -> Response[Any]:
    charts, query = charts_in(view.layout), dict(request.query_params.items())
    if status == 200 and "chart" in query:
        return _file(charts, query["chart"])

    def export(chart: Chart) -> str:
        return f"?{urlencode(query | {'chart': charts.index(chart) + 1})}."

    template = templates("bakeoff.web.page").get_template(f"{view.template}.html")
    page = template.render(
        view.values,
        view=view,
        export=export,
        address=address,
        counted=counted,
        is_training=request.scope["path"].startswith("/training"),
    ).encode()
    # An open page asks again every few seconds, and is redrawn only when this changes.
    version = f'"{zlib.crc32(page):08x}"'
    page = page.replace(b"<main>", f"<main data-version={version}>".encode(), 1)
    if status == 200 and request.headers.get("if-none-match") == version:
        return Response(b"", status_code=304, headers={"etag": version})
    return Response(page, status_code=status, media_type=MediaType.HTML, headers={"etag": version})


def problem(request: Request[Any, Any, Any], status: int, text: str) -> Response[Any]:
    return answer(request, View("problem", values={"text": text}), status)


def _file(charts: list[Chart], name: str) -> Response[bytes]:
    files = {f"{n}.{kind}": chart for n, chart in enumerate(charts, 1) for kind in MEDIA_TYPES}
    if name not in files:
        raise unknown("chart", name, files)
    chart, kind = files[name], name.partition(".")[2]
    stem = "-".join(re.findall("[a-z0-9]+", chart.title.lower()))[:80]
    headers = {"content-disposition": f'attachment; filename="{stem}.{kind}"'}
    return Response(image([chart], kind), media_type=MEDIA_TYPES[kind], headers=headers)
