"""The socket, and uvicorn's settings."""

import socket

import uvicorn
from fastapi import FastAPI

from pairwise_plugins.errors import OptionError
from pairwise_plugins.server.limits import MAX_CONNECTIONS

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    # Otherwise a browser may mix the page's files of two releases.
    "Cache-Control": "no-cache",
}


def listen(host: str, port: int) -> socket.socket:
    """Opened before the model loads, so that a port in use is reported at once."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise OptionError(f"cannot listen on {host}, port {port}: {cause}; see --host and --port") from None
    # asyncio sets this only on sockets of its own. Without it, an answer's body waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_server(app: FastAPI) -> uvicorn.Server:
    """On SIGTERM or Ctrl-C, it takes no more connections and finishes the requests that it has."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        headers=list(_HEADERS.items()),
        limit_concurrency=MAX_CONNECTIONS,
        lifespan="off",
        ws="none",
    )
    return uvicorn.Server(config)
