"""The HTTP API's routes, each of which passes a request on to the library."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from pairwise_plugins.answers.rating import ratings
from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Result
from pairwise_plugins.server.limits import MAX_BODY_BYTES
from pairwise_plugins.server.models import Models, ServedModel
from pairwise_plugins.server.schemas import InsertRecord, Options, OrderOptions, Problem, Record
from pairwise_plugins.server.service import Service
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.terminal import json_line

_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "The command's JSON record", "model": dict[str, Any]},
    413: {"description": f"The body is above {MAX_BODY_BYTES:,} bytes"},
    422: {"description": "The request cannot be answered", "model": Problem},
    503: {"description": "Too many requests are waiting", "model": Problem},
}


def routes(models: Models, service: Service) -> APIRouter:
    """The routes that docs/server.md describes."""
    router = APIRouter()
    unconstrained = Request(constraints=None)

    async def answer(record: Record, options: Options, request: Request) -> Response:
        def job(model: ServedModel, paragraphs: list[Paragraph]) -> Response:
            [found] = request.orderings(model, paragraphs)
            return _response(found.record(request.confidence), found)

        return await service.answer(record, options, request, job)

    @router.post("/order", responses=_ANSWERS)
    async def order(record: Record, options: Annotated[OrderOptions, Query()]) -> Response:
        """Put a text in order, as `pairwise order --json` does."""
        request = Request(
            confidence=options.confidence or options.top_k is not None or options.min_confidence is not None,
            top_k=options.top_k or 1,
            min_confidence=options.min_confidence,
            pair_probabilities=False,
            drop_unrelated=options.drop_unrelated,
            drop_duplicates=options.drop_duplicates,
            dates=options.dates,
        )
        return await answer(record, options, request)

    @router.post("/insert", responses=_ANSWERS)
    async def insert(record: InsertRecord, options: Annotated[Options, Query()]) -> Response:
        """Find a new sentence's place, as `pairwise order --json --insert` does."""
        return await answer(record, options, Request(new_sentence=record.new_sentence, dates=options.dates))

    @router.post("/score", responses=_ANSWERS)
    async def score(record: Record, options: Annotated[Options, Query()]) -> Response:
        """Rate a text in its given order, as `pairwise score --json` does."""

        def job(model: ServedModel, paragraphs: list[Paragraph]) -> Response:
            [rating] = ratings(model, paragraphs, dates=options.dates)
            return _response(rating.record(), rating)

        return await service.answer(record, options, unconstrained, job)

    @router.get("/health")
    async def health() -> dict[str, str | list[str]]:
        """The `status`, and the `models` that a request may name."""
        return {"status": "ok", "models": models.names()}

    return router


def _response(record: dict[str, Any], result: Result) -> Response:
    """A header has the warnings that a command would print, so that the record stays the command's."""
    warnings = {
        "truncated": result.truncated,
        "unknown-text": result.mostly_unknown,
        "other-language": result.other_language,
        "unread-context": result.unread_context,
        "no-subject": result.is_scattered,
        "dates": result.date_note,
    }
    names = ", ".join(name for name, applies in warnings.items() if applies)
    headers = {"Pairwise-Warnings": names} if names else None
    return Response(json_line(record), headers=headers, media_type="application/json")
