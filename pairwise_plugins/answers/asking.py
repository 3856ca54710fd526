"""The way to a host that every question takes: checks first, then batches, then warnings."""

import inspect
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pairwise_plugins.answers.constraints import Constraints, Requirements, requirements
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.data.batches import prediction_batches
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import InputError, OptionError, TruncationWarning
from pairwise_plugins.host import Host, Prediction
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.limits import MAX_BEAM_WIDTH, check_limits
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike, as_paragraph


class UnknownTextWarning(UserWarning):
    """The model's tokenizer has no tokens for most of a paragraph."""


def ask(
    host: Host,
    paragraphs: Iterable[ParagraphLike],
    decoder: Decoder,
    constraints: Constraints | None,
    batch_size: int,
) -> Iterator[tuple[Slots, Prediction]]:
    """Each paragraph's prediction, lazily. With `constraints` at None, those of records are ignored too."""
    check_count("batch_size", batch_size)
    if isinstance(paragraphs, str | bytes):
        raise InputError("expected a list of paragraphs, each a list of sentences, but got one string")
    if isinstance(paragraphs, Mapping | Paragraph) or not _is_iterable(paragraphs):
        raise InputError(f"expected a list of paragraphs but got one {type(paragraphs).__name__}")
    return _predictions(host, paragraphs, decoder, constraints, batch_size)


def _is_iterable(value: object) -> bool:
    """A torch `Dataset` has only `__getitem__`."""
    return isinstance(value, Iterable) or hasattr(value, "__getitem__")


def _predictions(
    host: Host,
    paragraphs: Iterable[ParagraphLike],
    decoder: Decoder,
    constraints: Constraints | None,
    batch_size: int,
) -> Iterator[tuple[Slots, Prediction]]:
    waiting: deque[Slots] = deque()

    def checked() -> Iterator[Paragraph]:
        for paragraph in map(as_paragraph, paragraphs):
            waiting.append(Slots(paragraph, check_paragraph(paragraph, decoder, constraints)))
            yield paragraph

    for batch in prediction_batches(checked(), batch_size):
        group = [waiting.popleft() for _ in batch]
        shown = [slots.shown for slots in group if len(slots.shown) > 1]
        found = iter(host.predict(shown, decoder) if shown else [])
        predictions = [next(found) if len(slots.shown) > 1 else _trivial(len(slots.shown)) for slots in group]
        if truncated := sum(prediction.truncated for prediction in predictions):
            _warn(truncation_message(truncated), TruncationWarning)
        if unknown := sum(map(is_mostly_unknown, predictions)):
            _warn(unknown_text_message(unknown), UnknownTextWarning)
        yield from zip(group, predictions, strict=True)


def check_paragraph(
    paragraph: Paragraph, decoder: Decoder | None = None, constraints: Constraints | None = None
) -> Requirements | None:
    """Refuse what cannot be answered, by the paragraph's id, or else return what its constraints demand."""
    try:
        check_limits(paragraph)
        if isinstance(decoder, Decoder):
            decoder.check_size(len(paragraph))
        demands = None if constraints is None else requirements(paragraph, constraints)
        if demands is not None and not getattr(decoder, "takes_constraints", False):
            raise OptionError(f"{getattr(decoder, 'label', 'this decoder')} takes no constraints; use auto")
    except (InputError, OptionError) as error:
        if paragraph.id is None:
            raise
        raise type(error)(f"paragraph {paragraph.id!r}: {error}") from None
    return demands


def check_top_k(top_k: int) -> None:
    """Refuse a number of alternatives that cannot be had."""
    check_count("top_k", top_k)
    if top_k > MAX_BEAM_WIDTH:
        raise OptionError(f"top_k is {top_k:,} and the limit is {MAX_BEAM_WIDTH:,}")


def is_mostly_unknown(prediction: Prediction) -> bool:
    """Whether the model could not spell most of the paragraph."""
    return prediction.unknown_share > 0.5


def truncation_message(count: int) -> str:
    """The one wording for this, in warnings and on the command line."""
    sentences = "1 sentence was" if count == 1 else f"{count} sentences were"
    return f"{sentences} truncated: too long for the model, which read only the start"


def unknown_text_message(count: int) -> str:
    """The one wording for this, in warnings and on the command line."""
    paragraphs = "1 paragraph is" if count == 1 else f"{count} paragraphs are"
    return (
        f"{paragraphs} mostly unknown to the model's tokenizer, so the answer is a guess; "
        "use a model trained for this language"
    )


@dataclass
class Tally:
    """The sentences that were truncated, and the paragraphs that were mostly unknown."""

    truncated: int = 0
    unknown: int = 0

    def add(self, truncated: int, mostly_unknown: bool) -> None:
        """Count one paragraph."""
        self.truncated += truncated
        self.unknown += mostly_unknown

    def warnings(self) -> list[str]:
        """What the model could not read."""
        counts = {truncation_message: self.truncated, unknown_text_message: self.unknown}
        return [message(count) for message, count in counts.items() if count]


@contextmanager
def one_warning_each(report: Callable[[str], None]) -> Iterator[Tally]:
    """Silence the warnings of each batch, and `report` the totals of the tally at the end."""
    tally = Tally()
    with warnings.catch_warnings():
        for category in (TruncationWarning, UnknownTextWarning):
            warnings.simplefilter("ignore", category)
        yield tally
    for message in tally.warnings():
        report(message)


def _warn(message: str, category: type[Warning]) -> None:
    """Blame the first caller outside this package, however many generators lie between."""
    package, level, frame = Path(__file__).parent.parent, 1, inspect.currentframe()
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def _trivial(count: int) -> Prediction:
    return Prediction(
        list(range(count)), np.full((count, count), 0.5), scores=OrderScores(first=np.zeros(count))
    )
