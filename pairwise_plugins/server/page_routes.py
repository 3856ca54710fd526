"""The routes that only the page uses. They may change in any release."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from pairwise_plugins.answers.rating import ratings
from pairwise_plugins.answers.request import Request
from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.units import read_document, rearranged
from pairwise_plugins.server.findings import Findings, date_note, findings_for, warning_for
from pairwise_plugins.server.layout import Layout, layout_of
from pairwise_plugins.server.limits import TEXT_LIMITS
from pairwise_plugins.server.models import Menu, Models, ServedModel
from pairwise_plugins.server.schemas import ArrangedRecord, Options, Record
from pairwise_plugins.server.service import Service
from pairwise_plugins.server.verdict import verdict_on
from pairwise_plugins.text.document import Document
from pairwise_plugins.text.paragraph import Paragraph

PAGE = Path(__file__).parent / "page"
InQuery = Annotated[Options, Query()]


def page_routes(models: Models, service: Service) -> APIRouter:
    """All but the page's scripts and styles."""
    router, unconstrained = APIRouter(include_in_schema=False), Request(constraints=None)

    @router.get("/")
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @router.get("/page/models")
    def menu(options: InQuery) -> Menu:
        """It looks at the disk, so it is not async."""
        return models.menu(options.language)

    @router.post("/page/load", status_code=204)
    async def load(options: InQuery) -> None:
        """Answers when the model is ready. Meanwhile /page/models has its progress."""
        await models.get(options.model, can_cancel=True)

    @router.post("/page/cancel", status_code=204)
    async def cancel(options: InQuery) -> None:
        models.cancel(options.model)

    @router.post("/page/units")
    async def units(record: Record, options: InQuery) -> Layout:
        return await service.view(record, options, unconstrained, _layout)

    @router.post("/page/rating")
    async def rating(record: ArrangedRecord, options: InQuery) -> Findings:
        def job(model: ServedModel, paragraphs: list[Paragraph]) -> Findings:
            return findings_for(model, paragraphs[0], record.order, record.pinned, options.dates)

        return await service.answer(record, options, unconstrained, job)

    @router.post("/page/check")
    async def check(record: ArrangedRecord, options: InQuery) -> dict[str, Any]:
        def read(text: str) -> Document:
            return read_document(text, options.unit, options.language, limits=TEXT_LIMITS)

        def job(model: ServedModel, paragraphs: list[Paragraph]) -> dict[str, Any]:
            [found] = ratings(model, [rearranged(paragraphs[0], record.order)], dates=options.dates)
            misses = model.catalog_entry.misses if model.catalog_entry else None
            return {
                "verdict": verdict_on(found, misses, read),
                "warning": warning_for(found),
                "date_note": date_note(found),
            }

        return await service.answer(record, options, unconstrained, job)

    return router


def _layout(text: Paragraph) -> Layout:
    if text.document is None:
        raise InputError('expected running "text"')
    return layout_of(text.document)
