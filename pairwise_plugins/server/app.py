"""The application: the routes behind their guards, and errors as answers."""

import logging
import mimetypes
from collections.abc import Sequence
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.staticfiles import StaticFiles

from pairwise_plugins.errors import CheckpointError, PairwiseError
from pairwise_plugins.onnx_backend.first_use import DownloadError
from pairwise_plugins.server.limits import MAX_BODY_BYTES
from pairwise_plugins.server.models import Models
from pairwise_plugins.server.page_routes import PAGE, page_routes
from pairwise_plugins.server.routes import routes
from pairwise_plugins.server.service import Service
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.version import __version__
from pairwise_plugins.views.terminal import json_line

logger = logging.getLogger(__name__)

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def create_app(models: Models, hosts: Sequence[str] = (), origins: Sequence[str] = ()) -> FastAPI:
    """`hosts` are names for this server beside loopback's; `origins` are other sites that may call it."""

    async def check_origin(request: Request) -> None:
        # CORS alone would only hide the answer, after the work was done.
        origin = request.headers.get("origin")
        if origin and origin not in origins and origin.partition("://")[2] != request.headers["host"]:
            raise HTTPException(403, f"this origin is not allowed; see {spell('allow_origin')}")

    app = FastAPI(
        title="pairwise-plugins",
        version=__version__,
        # These two pages load their scripts from the network.
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        dependencies=[Depends(check_origin)],
        exception_handlers={
            RequestValidationError: _invalid,
            PairwiseError: _refused,
            CheckpointError: _not_loaded,
        },
    )
    service = Service(models)
    app.include_router(routes(models, service))
    app.include_router(page_routes(models, service))
    # Windows' registry may say otherwise, and a browser would then refuse the modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST"],
        expose_headers=["Pairwise-Warnings", "Retry-After"],
    )
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*_LOOPBACK, *hosts], www_redirect=False)
    return app


async def _invalid(_: Request, error: Any) -> Response:
    """One line, like every other refusal. FastAPI's own answer would repeat the whole input."""
    first = error.errors()[0]
    if isinstance(first.get("input"), bytes):
        return _problem(422, "send JSON, with the header Content-Type: application/json")
    return _problem(422, f"{'.'.join(map(str, first['loc'][:3])):.80}: {first['msg']}")


async def _refused(_: Request, error: Exception) -> Response:
    return _problem(422, str(error))


async def _not_loaded(_: Request, error: Exception) -> Response:
    # The cause may name the server's folders.
    logger.error("%s", error)
    if isinstance(error, DownloadError):
        return _problem(500, error.summary)
    return _problem(500, "the model could not be loaded; the server's log says why")


def _problem(status: int, detail: str) -> Response:
    return Response(json_line({"detail": detail}), status, media_type="application/json")
