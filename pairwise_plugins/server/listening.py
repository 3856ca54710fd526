"""The socket, and uvicorn's settings."""

import asyncio
import socket

import h11
import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from pairwise_plugins.errors import OptionError
from pairwise_plugins.server import limits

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


class _TimedProtocol(H11Protocol):
    """Drops a client that is slow to send its request or to take its answer. uvicorn would wait for ever.

    Middleware cannot do this, as it sees nothing until the headers are complete.
    """

    _timer: asyncio.TimerHandle | None = None
    _is_closing = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def on_response_complete(self) -> None:
        self._restart_timer()
        super().on_response_complete()

    def shutdown(self) -> None:
        self._is_closing = True
        self._restart_timer()
        super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        super().connection_lost(exc)

    def _restart_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self in self.connections:
            seconds = limits.CLOSING_SECONDS if self._is_closing else limits.CLIENT_SECONDS
            self._timer = self.loop.call_later(seconds, self._drop_if_waiting)

    def _drop_if_waiting(self) -> None:
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY) or self.transport.get_write_buffer_size():
            self.transport.abort()
        else:  # the client is waiting for the model
            self._restart_timer()


def listen(host: str, port: int) -> socket.socket:
    """Opened before the model loads, so that a port in use is reported at once."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise OptionError(
            f"cannot listen on {host}, port {port}: {cause}; choose another host or port"
        ) from None
    # asyncio sets this only on sockets of its own. Without it, an answer's body waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_server(app: FastAPI) -> uvicorn.Server:
    """On SIGTERM or Ctrl-C, it takes no more connections and finishes the requests that it has."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        headers=list(_HEADERS.items()),
        limit_concurrency=limits.MAX_CONNECTIONS,
        http=_TimedProtocol,
        lifespan="off",
        ws="none",
    )
    return uvicorn.Server(config)
