"""`bakeoff serve`: the web page and the HTTP API."""

from importlib.util import find_spec
from pathlib import Path

import click

from bakeoff.cli.common import store_option

_EXTRA = ("litestar", "uvicorn")
_file = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks one."
)
@click.option(
    "--training",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Training runs to show. May be repeated.",
)
@click.option("--admin-token-file", type=_file, help="[default: $BAKEOFF_ADMIN_TOKEN]")
@click.option("--app-token-file", type=_file, help="[default: $BAKEOFF_APP_TOKEN]")
@store_option
def serve(
    host: str,
    port: int,
    training: tuple[Path, ...],
    admin_token_file: Path | None,
    app_token_file: Path | None,
    store: str | None,
) -> None:
    """Serve the web page and the HTTP API, and print their URL.

    The admin token allows everything. The app token can route, record, rate and pick a prompt.
    """
    from bakeoff.records.errors import InputError
    from bakeoff.web.tokens import Tokens, read_token

    if not all(map(find_spec, _EXTRA)):
        raise InputError("Serving needs the extra `web`. In a clone, run: pip install '.[web]'")
    tokens = Tokens(read_token("admin", admin_token_file), read_token("app", app_token_file))
    from bakeoff.web import server

    server.serve(host, port, store, training, tokens, click.echo)
