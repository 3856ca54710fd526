"""The users' object: sentences in, an order out."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.checkpoint import check_output_folder, open_checkpoint
from pairwise_plugins.data.batches import prediction_batches
from pairwise_plugins.data.paragraph import Paragraph, ParagraphLike, as_paragraph
from pairwise_plugins.data.presentation import Presentation, present
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import InputError, OptionError, TruncationWarning
from pairwise_plugins.files import StrPath
from pairwise_plugins.host import Host, Prediction
from pairwise_plugins.options import check_count
from pairwise_plugins.registry import create_decoder, hosts

RECORD_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Ordering:
    """One paragraph, put in order.

    indices:            positions in the input, first sentence first
    sentences:          the input's sentences, unchanged, in that order
    id:                 the paragraph's id, if it had one
    truncated:          how many sentences the model read only in part
    pair_probabilities: [N,N], P(i precedes j) by input position, 0.5 on the diagonal; a host may give None
    """

    indices: list[int]
    sentences: list[str]
    id: str | int | None = None
    truncated: int = 0
    pair_probabilities: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)


class Orderer:
    """A trained model and a decoder. The order in which sentences are given has no effect on the result."""

    def __init__(self, host: Host, *, decoder: str | Decoder = "auto") -> None:
        self.host = host
        self.decoder = _as_decoder(decoder)

    @classmethod
    def from_pretrained(
        cls,
        model: StrPath | None = None,
        *,
        decoder: str | Decoder = "auto",
        device: Any = None,
        dtype: Any = None,
        local_files_only: bool = False,
    ) -> Self:
        """Load the default model, a folder or a hub id. `device` and `dtype` are torch's, or their names."""
        chosen = _as_decoder(decoder)
        checkpoint = open_checkpoint(model, local_files_only=local_files_only)
        host = cast(type[Host], hosts.factory(checkpoint.host["name"])).load(
            checkpoint,
            device=None if device is None else str(device),
            dtype=None if dtype is None else str(dtype),
            local_files_only=local_files_only,
        )
        return cls(host, decoder=chosen)

    def save_pretrained(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write a complete checkpoint, which loads with no network."""
        path = Path(folder).expanduser()
        check_output_folder(path, overwrite=overwrite, remedy="pass overwrite=True")
        self.host.save(path)

    def order(self, sentences: ParagraphLike, *, decoder: str | Decoder | None = None) -> Ordering:
        """Order one paragraph."""
        return self._order_batch([as_paragraph(sentences)], _as_decoder(decoder or self.decoder))[0]

    def order_many(
        self,
        paragraphs: Iterable[ParagraphLike],
        *,
        decoder: str | Decoder | None = None,
        batch_size: int = 32,
    ) -> Iterator[Ordering]:
        """Order any iterable of paragraphs lazily, a batch at a time, in input order."""
        check_count("batch_size", batch_size)
        chosen = _as_decoder(decoder or self.decoder)
        batches = prediction_batches(map(as_paragraph, paragraphs), batch_size)
        return (ordering for batch in batches for ordering in self._order_batch(batch, chosen))

    def pair_probabilities(self, sentences: ParagraphLike) -> NDArray[np.float64]:
        """[N,N]: the probability that sentence i precedes sentence j, with 0.5 on the diagonal."""
        matrix = self._order_batch([as_paragraph(sentences)], create_decoder("greedy"))[0].pair_probabilities
        if matrix is None:
            raise OptionError("this model gives orders but no pair probabilities")
        return matrix

    def _order_batch(self, paragraphs: list[Paragraph], decoder: Decoder) -> list[Ordering]:
        for paragraph in paragraphs:
            check_decodable(paragraph, decoder)
        presentations = [present(paragraph) for paragraph in paragraphs]
        shown = [presentation.shown for presentation in presentations if len(presentation.shown) > 1]
        predictions = iter(self.host.predict(shown, decoder) if shown else [])
        orderings = [
            _restore(
                presentation, next(predictions) if len(presentation.shown) > 1 else _trivial(presentation)
            )
            for presentation in presentations
        ]
        if truncated := sum(ordering.truncated for ordering in orderings):
            warnings.warn(truncation_message(truncated), TruncationWarning, stacklevel=3)
        return orderings


def ordering_record(ordering: Ordering) -> dict[str, Any]:
    """An ordering as the JSON object that the command line writes; see docs/formats.md."""
    return {
        "id": ordering.id,
        "indices": ordering.indices,
        "sentences": ordering.sentences,
        "truncated": ordering.truncated,
        "format_version": RECORD_FORMAT_VERSION,
    }


def truncation_message(count: int) -> str:
    """The one wording for this, in warnings and on the command line."""
    sentences = "1 sentence was" if count == 1 else f"{count} sentences were"
    return f"{sentences} truncated: too long for the model, which read only the start"


def check_decodable(paragraph: Paragraph, decoder: Decoder) -> None:
    """Refuse a paragraph that is too long for `decoder`, before a model spends time on it."""
    try:
        if isinstance(decoder, Decoder):
            decoder.check_size(len(paragraph))
    except (InputError, OptionError) as error:
        if paragraph.id is None:
            raise
        raise type(error)(f"paragraph {paragraph.id!r}: {error}") from None


def _as_decoder(decoder: str | Decoder) -> Decoder:
    return decoder if callable(decoder) else create_decoder(decoder)


def _trivial(presentation: Presentation) -> Prediction:
    count = len(presentation.shown)
    return Prediction(list(range(count)), np.full((count, count), 0.5))


def _restore(presentation: Presentation, prediction: Prediction) -> Ordering:
    given = presentation.given
    if sorted(prediction.order) != list(range(len(given))):
        raise OptionError(f"the decoder returned {prediction.order}, not an order of {len(given)} sentences")
    indices = presentation.restore_order(prediction.order)
    matrix = prediction.pair_probabilities
    if matrix is not None:
        matrix = presentation.restore_matrix(matrix)
        np.fill_diagonal(matrix, 0.5)
    return Ordering(
        indices, [given.sentences[index] for index in indices], given.id, prediction.truncated, matrix
    )
