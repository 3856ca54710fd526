"""The users' object: sentences in, an order out."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.answers.asking import (
    UnknownTextWarning,
    ask,
    check_paragraph,
    check_top_k,
    is_mostly_unknown,
    truncation_message,
)
from pairwise_plugins.answers.coherence import coherence, insertion
from pairwise_plugins.answers.confidence import Confidence, final_order
from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.objectives import objective_of
from pairwise_plugins.answers.results import Alternative, Coherence, Insertion, Ordering, ordering_record
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.checkpoints.calibration import Calibration
from pairwise_plugins.checkpoints.format import check_output_folder, open_checkpoint, save_calibration
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Host, Prediction
from pairwise_plugins.registry import create_decoder, hosts
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike, as_paragraph

__all__ = [
    "Alternative",
    "Coherence",
    "Insertion",
    "Orderer",
    "Ordering",
    "UnknownTextWarning",
    "check_decodable",
    "ordering_record",
    "truncation_message",
]

# Enough to fill a GPU; `prediction_batches` cuts a batch of long paragraphs short.
BATCH_SIZE = 256


class Orderer:
    """A trained model and a decoder. The order in which sentences are given has no effect on `order`."""

    def __init__(
        self, host: Host, *, decoder: str | Decoder = "auto", calibration: Calibration | None = None
    ) -> None:
        self.host = host
        self.decoder = _as_decoder(decoder)
        self.calibration = calibration

    @property
    def calibration(self) -> Calibration | None:
        """The fitted temperature. It lapses when the host is replaced, or trained further."""
        host, history = self._calibrated
        return self._calibration if host is self.host and history == getattr(host, "history", None) else None

    @calibration.setter
    def calibration(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._calibrated = self.host, copy.copy(getattr(self.host, "history", None))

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
        return cls(host, decoder=chosen, calibration=checkpoint.calibration)

    def save_pretrained(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write a complete checkpoint, which loads with no network."""
        path = Path(folder).expanduser()
        check_output_folder(path, overwrite=overwrite, remedy="pass overwrite=True")
        self.host.save(path)
        if self.calibration is not None:
            save_calibration(path, self.calibration)

    def order(
        self,
        sentences: ParagraphLike,
        *,
        decoder: str | Decoder | None = None,
        first: int | None = None,
        last: int | None = None,
        before: Iterable[Sequence[int]] = (),
        sources: Iterable[Hashable] | None = None,
        confidence: bool = False,
        top_k: int = 1,
    ) -> Ordering:
        """Order one paragraph.

        `first` and `last` are indices into the input, and each pair in `before` puts one ahead of the other.
        `sources` has a label for each sentence; those with one label keep their input order.
        `confidence` fills in the probabilities, and so does a `top_k` above 1, which adds alternatives.
        """
        constraints = Constraints.read(first, last, before, sources)
        return next(self._orderings([sentences], decoder, constraints, confidence, top_k, 1))

    def order_many(
        self,
        paragraphs: Iterable[ParagraphLike],
        *,
        decoder: str | Decoder | None = None,
        first: int | None = None,
        last: int | None = None,
        before: Iterable[Sequence[int]] = (),
        sources: Iterable[Hashable] | None = None,
        confidence: bool = False,
        top_k: int = 1,
        batch_size: int = BATCH_SIZE,
    ) -> Iterator[Ordering]:
        """Order any iterable of paragraphs lazily, a batch at a time, in input order.

        The constraints apply to every paragraph, together with those in a record's "constraints" field.
        """
        constraints = Constraints.read(first, last, before, sources)
        return self._orderings(paragraphs, decoder, constraints, confidence, top_k, batch_size)

    def pair_probabilities(self, sentences: ParagraphLike) -> NDArray[np.float64]:
        """[N,N]: the probability that sentence i precedes sentence j, with 0.5 on the diagonal."""
        matrix = _pair_matrix(*next(ask(self.host, [sentences], create_decoder("greedy"), None, 1)))
        if matrix is None:
            raise OptionError("this model gives orders but no pair probabilities")
        return matrix

    def insert(self, sentences: ParagraphLike, new_sentence: str) -> Insertion:
        """Find where `new_sentence` belongs in a text whose order is kept."""
        text = as_paragraph(sentences)
        if not isinstance(new_sentence, str):
            raise InputError(
                f"the new sentence must be one string, not of type {type(new_sentence).__name__}"
            )
        whole = Paragraph((*text.sentences, new_sentence), text.id)
        slots, prediction = next(ask(self.host, [whole], create_decoder("greedy"), None, 1))
        return insertion(prediction, slots, self._temperature(slots), self.calibration is not None)

    def score(self, sentences: ParagraphLike) -> Coherence:
        """Rate a text in its given order, and find the sentence that is most out of place."""
        return next(self.score_many([sentences]))

    def score_many(
        self, paragraphs: Iterable[ParagraphLike], *, batch_size: int = BATCH_SIZE
    ) -> Iterator[Coherence]:
        """`score` for any iterable of paragraphs, lazily, a batch at a time, in input order."""
        return (
            coherence(prediction, slots, self._temperature(slots), self.calibration is not None)
            for slots, prediction in ask(self.host, paragraphs, create_decoder("auto"), None, batch_size)
        )

    def explain(self, sentences: ParagraphLike, top: int = 3) -> list[list[tuple[str, str, float]]]:
        """For each sentence in the given order, the `top` pairs of features that tie it to the one before."""
        paragraph = as_paragraph(sentences)
        check_paragraph(paragraph)
        check_count("top", top)
        explain = getattr(self.host, "explain", None)
        if explain is None:
            raise OptionError("this model cannot explain an order; one trained with --host lapata can")
        return list(explain(Slots(paragraph).shown_in_given_order(), top)) if len(paragraph) else []

    def _temperature(self, slots: Slots) -> float:
        return 1.0 if self.calibration is None else self.calibration.temperature(len(slots.shown))

    def _orderings(
        self,
        paragraphs: Iterable[ParagraphLike],
        decoder: str | Decoder | None,
        constraints: Constraints,
        confidence: bool,
        top_k: int,
        batch_size: int,
    ) -> Iterator[Ordering]:
        check_top_k(top_k)
        chosen = _as_decoder(decoder or self.decoder)
        return (
            self._ordering(slots, prediction, chosen, top_k if confidence or top_k > 1 else 0)
            for slots, prediction in ask(self.host, paragraphs, chosen, constraints, batch_size)
        )

    def _ordering(self, slots: Slots, prediction: Prediction, decoder: Decoder, top_k: int) -> Ordering:
        """The answer for one paragraph; with `top_k` at 0, it has no probabilities."""
        given, order = slots.given, final_order(prediction, slots, decoder)

        def restored(order: Any) -> tuple[list[int], list[str]]:
            indices = slots.restore(order)
            return indices, [given.sentences[index] for index in indices]

        ordering = Ordering(
            *restored(order),
            given.id,
            prediction.truncated,
            _pair_matrix(slots, prediction),
            annotations=given.annotations,
            mostly_unknown=is_mostly_unknown(prediction),
        )
        objective = objective_of(prediction, slots) if top_k else None
        if objective is None:
            return ordering
        confidence = Confidence(objective, slots, order, self._temperature(slots))
        ranked = [(order, confidence.probability), *confidence.others(top_k - 1)]
        return replace(
            ordering,
            probability=confidence.probability,
            sentence_confidence=confidence.by_position(),
            alternatives=[Alternative(*restored(order), probability) for order, probability in ranked],
            confidence_kind=confidence.kind,
            calibrated=self.calibration is not None,
        )


def check_decodable(
    paragraph: Paragraph,
    decoder: Decoder,
    *,
    first: int | None = None,
    last: int | None = None,
    before: Iterable[Sequence[int]] = (),
    sources: Iterable[Hashable] | None = None,
) -> None:
    """Refuse, with no model, what `order` would: a size past a limit, or constraints that cannot be met."""
    check_paragraph(paragraph, decoder, Constraints.read(first, last, before, sources))


def _as_decoder(decoder: str | Decoder) -> Decoder:
    return decoder if callable(decoder) else create_decoder(decoder)


def _pair_matrix(slots: Slots, prediction: Prediction) -> NDArray[np.float64] | None:
    if prediction.pair_probabilities is None:
        return None
    matrix = slots.presentation.restore_matrix(prediction.pair_probabilities)
    np.fill_diagonal(matrix, 0.5)
    return matrix
