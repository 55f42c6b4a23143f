"""Listening on an address, and serving until stopped."""

import socket
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn

from bakeoff.records.errors import InputError
from bakeoff.web.guard import Guard
from bakeoff.web.tokens import Tokens


def serve(
    app: Guard, host: str, port: int, tokens: Tokens, announce: Callable[[str], None]
) -> None:
    """`announce` is given the URL once connections are accepted."""
    with _listening(host, port, tokens) as listener:
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        address, port = listener.getsockname()[:2]
        announce(f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}")
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int, tokens: Tokens) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        if not (tokens.required or ip_address(address[0]).is_loopback):
            raise InputError(
                f"Serving on {host} needs a token, since other machines can reach it. "
                "Set BAKEOFF_ADMIN_TOKEN, BAKEOFF_APP_TOKEN or both."
            )
        bound = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error
    # asyncio turns Nagle's algorithm off, and its 40 ms delay, only on sockets that say TCP.
    return socket.socket(family, kind, protocol, bound.detach())
