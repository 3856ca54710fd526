"""The way of a request: read and checked, then answered, each in a lane that suits its length."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pairwise_plugins.answers.request import Request
from pairwise_plugins.reading.units import checked_language, read_text
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.server import limits
from pairwise_plugins.server.lanes import Lane
from pairwise_plugins.server.models import Models, ServedModel
from pairwise_plugins.server.schemas import Options, Record
from pairwise_plugins.support.cores import thread_count
from pairwise_plugins.text.paragraph import Paragraph

Result = TypeVar("Result")


def _lanes(threads: int) -> dict[bool, Lane]:
    """By whether a text is long. A model spreads one long text over the cores by itself."""
    return {False: Lane(threads, limits.WAITING_SHORT), True: Lane(1, limits.WAITING_LONG)}


class Service:
    """Reading has lanes of its own, so that a bad request is refused while the model is busy."""

    def __init__(self, models: Models) -> None:
        self._models = models
        # The spare thread keeps the cores busy while an answer is sent.
        self._reading, self._answering = _lanes(1), _lanes(thread_count() + 1)

    async def view(
        self, record: Record, options: Options, request: Request, job: Callable[[Paragraph], Result]
    ) -> Result:
        """What `job` makes of the record's paragraph with no model, if `request` can be answered for it."""
        is_long = len(record.text or "") > limits.SHORT_CHARACTERS
        return await self._reading[is_long].run(lambda: job(_read(record, options, request)))

    async def answer(
        self,
        record: Record,
        options: Options,
        request: Request,
        job: Callable[[ServedModel, list[Paragraph]], Result],
    ) -> Result:
        """What `job` makes of the chosen model and the record's one paragraph."""
        paragraph = await self.view(record, options, request, lambda paragraph: paragraph)
        model = await self._models.get(options.model)
        characters = sum(
            map(len, [*paragraph.sentences, paragraph.context or "", request.new_sentence or ""])
        )
        is_long = characters > limits.SHORT_CHARACTERS or len(paragraph) > limits.SHORT_SENTENCES
        return await self._answering[is_long].run(partial(job, model, [paragraph]))


def _read(record: Record, options: Options, request: Request) -> Paragraph:
    language = checked_language(options.unit, options.language)
    paragraph = read_text(record.fields(), options.unit, language, limits.TEXT_LIMITS)
    request.check(paragraph, create_decoder("auto"))
    return paragraph
