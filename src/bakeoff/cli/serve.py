"""`bakeoff serve`: the web page and the HTTP API."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from bakeoff.cli.common import store_option
from bakeoff.cli.training import report

_EXTRA = ("litestar", "uvicorn")
# The flags of `training report` that say what its files hold.
_FOR_TRAINING = (
    "pattern", "metric", "lower_is_better", "episodes", "step_size", "reference", "manifest",
    "group_by", "baseline",
)  # fmt: skip
_file = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Any but loopback needs a token.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    metavar="N",
    help="0 picks a free one.",
)
@click.option(
    "--training",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Training runs to show. May be repeated.",
)
@click.option(
    "--admin-token-file", type=_file, help="Holds the admin token.  [default: $BAKEOFF_ADMIN_TOKEN]"
)
@click.option(
    "--app-token-file", type=_file, help="Holds the app token.  [default: $BAKEOFF_APP_TOKEN]"
)
@store_option
def serve(
    host: str,
    port: int,
    training: tuple[Path, ...],
    admin_token_file: Path | None,
    app_token_file: Path | None,
    store: str | None,
    **reading: Any,
) -> None:
    """Serve the web page and the HTTP API, and print their URL.

    The admin token allows everything. The app token can route, record, rate and pick a prompt.

    The options after --store say how to read --training, as in `bakeoff training report`.
    """
    from bakeoff.records.errors import missing_extra
    from bakeoff.web.tokens import Tokens, read_token

    if not all(map(find_spec, _EXTRA)):
        raise missing_extra("Serving", "web")
    reading = {name: value for name, value in reading.items() if value}
    if reading and not training:
        raise click.UsageError(f"--{next(iter(reading)).replace('_', '-')} needs --training.")
    tokens = Tokens(read_token("admin", admin_token_file), read_token("app", app_token_file))
    from bakeoff.web import app, server

    application = app.make_app(store, training, tokens, reading)
    server.serve(application, host, port, tokens, click.echo)


serve.params += [option for option in report.params if option.name in _FOR_TRAINING]
