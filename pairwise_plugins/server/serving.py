"""Starting the server: a socket, a model and the application."""

import logging
from collections.abc import Sequence
from typing import Any

from pairwise_plugins.checkpoints.catalog import chosen_model
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.server.app import create_app
from pairwise_plugins.server.listening import create_server, listen
from pairwise_plugins.server.loading import Loader
from pairwise_plugins.server.models import Models
from pairwise_plugins.support.spelling import spell

logger = logging.getLogger(__name__)
_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(
    model: str | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_host: Sequence[str] = (),
    allow_origin: Sequence[str] = (),
    **loading: Any,
) -> None:
    """Serve the web UI and the HTTP API until the process is interrupted. It needs the `serve` extra.

    Args:
        model, loading: As for `Orderer.from_pretrained`.
        host: The address to listen on.
        port: 0 takes a free one. The URL is logged.
        allow_host: Other names or addresses by which clients reach this server.
        allow_origin: Sites whose pages may call it, such as "https://example.org".
    """
    own_name = "localhost" if host in _EVERY_ADDRESS else host
    names = [f"[{name}]" if ":" in name else name for name in (own_name, *allow_host)]
    with listen(host, port) as listener:
        first = Orderer.from_pretrained(model, **loading)
        models = Models(first, Loader(loading), is_chosen=chosen_model(model) is not None)
        app = create_app(models, names, allow_origin)
        if host in _EVERY_ADDRESS and not allow_host:
            logger.warning(
                "a request must still name this machine as localhost; add its other names with %s",
                spell("allow_host"),
            )
        logger.info("serving at http://%s:%d/ (Ctrl-C stops it)", names[0], listener.getsockname()[1])
        create_server(app).run([listener])
