"""`Orderer`, the object that orders text."""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.request import Request, explanation, ratings
from pairwise_plugins.answers.results import Alternative, Coherence, Insertion, Ordering, ordering_record
from pairwise_plugins.answers.scoring import BATCH_SIZE, check_paragraph, scored
from pairwise_plugins.answers.tally import LanguageWarning, UnknownTextWarning, Warner, truncation_message
from pairwise_plugins.backends import OnnxBackend, choose_backend
from pairwise_plugins.checkpoints.calibration import Calibration
from pairwise_plugins.checkpoints.catalog import PretrainedModel, pretrained_model
from pairwise_plugins.checkpoints.format import ONNX_FOLDER
from pairwise_plugins.checkpoints.locate import model_label, open_checkpoint
from pairwise_plugins.checkpoints.writing import check_output_folder, save_calibration
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Host
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.runtime.format import remove_stale_form
from pairwise_plugins.runtime.loading import load_host
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike
from pairwise_plugins.text.units import read_text

__all__ = [
    "Alternative",
    "Coherence",
    "Insertion",
    "LanguageWarning",
    "Orderer",
    "Ordering",
    "UnknownTextWarning",
    "check_decodable",
    "ordering_record",
    "truncation_message",
]


class _Weights:
    """A host as it is now, to tell later whether it has been replaced or trained."""

    def __init__(self, host: Host) -> None:
        self._host, self._history = host, copy.copy(getattr(host, "history", None))

    def are_in(self, host: Host) -> bool:
        # By identity, since a plugin's `==` may compare arrays, or only options.
        return host is self._host and self._history == getattr(host, "history", None)


class _Onnx(NamedTuple):
    """What answers in the host's place; whether the user named it; and how to load the host after all."""

    backend: OnnxBackend
    is_named: bool
    load_host: Callable[[], Host]


class Orderer:
    """A trained model and a decoder. The order in which sentences are given has no effect on `order`.

    Args:
        host: the model. Most programs load one with `from_pretrained` instead.
        decoder: a name from `list_decoders()`, or a `Decoder`.
        calibration: the temperature for its probabilities.
    """

    # With `__warn`, this is safe from a subclass that has an `__init__`, or private names, of its own.
    __source: tuple[_Weights, str, PretrainedModel | None] | None = None
    __onnx: _Onnx | None = None

    def __init__(
        self, host: Host, *, decoder: str | Decoder = "auto", calibration: Calibration | None = None
    ) -> None:
        self.host = host
        self.decoder = _as_decoder(decoder)
        self.calibration = calibration

    @cached_property
    def host(self) -> Host:
        """The model. One that runs in ONNX Runtime is loaded into torch now, and `auto` then uses that."""
        if self.__onnx is None:
            raise AttributeError("host")
        host, calibration, source = self.__onnx.load_host(), self.calibration, self.__source
        self._calibration, self._calibrated = calibration, _Weights(host)
        self.__source = source and (_Weights(host), *source[1:])
        return host

    @property
    def __weights(self) -> Any:
        """The host, or what stands in for it while it has not been asked for."""
        return self.host if self.__onnx is None or "host" in vars(self) else self.__onnx.backend

    @property
    def _scoring_host(self) -> Any:
        # A program that holds the host may change it, and expects the answers to follow.
        is_kept = self.__onnx is not None and self.__onnx.is_named and self.signature_name
        return self.__onnx.backend if self.__onnx and is_kept else self.__weights

    @cached_property
    def __warn(self) -> Warner:
        return Warner()

    @property
    def calibration(self) -> Calibration | None:
        """The fitted temperature. It lapses when the host is replaced, or trained further."""
        return self._calibration if self._calibrated.are_in(self.__weights) else None

    @calibration.setter
    def calibration(self, calibration: Calibration | None) -> None:
        self._calibration, self._calibrated = calibration, _Weights(self.__weights)

    @property
    def signature_name(self) -> str | None:
        """What signatures call the loaded model: its name and a hash. It lapses as `calibration` does."""
        return self.__source[1] if self.__source and self.__source[0].are_in(self.__weights) else None

    @property
    def catalog_entry(self) -> PretrainedModel | None:
        """Its entry in `list_models()`, if it was loaded by that name and has not changed since."""
        return self.__source[2] if self.__source and self.signature_name else None

    @classmethod
    def from_pretrained(
        cls,
        model: StrPath | None = None,
        *,
        decoder: str | Decoder = "auto",
        device: Any = None,
        dtype: Any = None,
        local_files_only: bool = False,
        backend: str = "auto",
    ) -> Self:
        """Load a model.

        Args:
            model: a name from `list_models()`, a folder or a hub id; by default, "default".
            decoder: a name from `list_decoders()`, or a `Decoder`.
            device: torch's device or its name; by default CUDA, else MPS, else the CPU.
            dtype: torch's type or its name; by default float32, with bfloat16 products on a recent GPU.
            local_files_only: never use the network.
            backend: "onnx", "torch", or "auto": ONNX Runtime for a pretrained or exported model on a CPU,
                unless `dtype` is given. See docs/backends.md.

        Raises:
            CheckpointError: the model cannot be found or read.
        """
        chosen = _as_decoder(decoder)
        checkpoint = open_checkpoint(model, local_files_only=local_files_only)
        label, named = model_label(model, checkpoint), pretrained_model(model)
        device, dtype = (None if value is None else str(value) for value in (device, dtype))
        load = partial(load_host, device=device, dtype=dtype, local_files_only=local_files_only)
        # A subclass that handles the host itself must be given the real one.
        can_defer = cls.__init__ is Orderer.__init__ and cls.host is Orderer.host
        # The host may be asked for after the working directory has changed.
        resolved = replace(checkpoint, folder=checkpoint.folder.resolve())
        onnx = choose_backend(
            resolved,
            "torch" if backend == "auto" and not can_defer else backend,
            device,
            dtype,
            is_pretrained=named is not None,
            local_files_only=local_files_only,
        )
        host: Any = onnx if onnx and can_defer else load(checkpoint)
        orderer = cls(host, decoder=chosen, calibration=checkpoint.calibration)
        orderer.__source = _Weights(orderer.host), label, named
        if onnx is not None:
            orderer.__onnx = _Onnx(onnx, backend == "onnx", partial(load, resolved))
            if can_defer:
                del orderer.host
        return orderer

    def save_pretrained(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write a complete checkpoint, which loads with no network. Only `overwrite` replaces one."""
        path = Path(folder).expanduser()
        check_output_folder(path, overwrite=overwrite, remedy="pass overwrite=True")
        onnx = self.__onnx
        (onnx.load_host() if onnx and self.__weights is onnx.backend else self.host).save(path)
        if onnx and self._scoring_host is onnx.backend:
            onnx.backend.save_into(open_checkpoint(path))
        elif (path / ONNX_FOLDER).exists():
            remove_stale_form(open_checkpoint(path))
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
        pins: Mapping[int, int] | None = None,
        positions: str | None = None,
        min_confidence: float | None = None,
        unit: str = "sentence",
        language: str | None = None,
    ) -> Ordering:
        """Order one paragraph.

        Args:
            sentences: running text; a list of strings, or of items that each have a "text"; a record with
                "sentences" or a "text"; or a `Paragraph`.
            decoder: one to use instead of this orderer's.
            first: the index in the input of the sentence that must come first.
            last: the same for the last.
            before: pairs of indices, each of which puts one sentence somewhere ahead of another.
            sources: a label for each sentence, or the name of the items' field that has it; those with one
                label keep their input order.
            confidence: whether to fill in the result's probabilities.
            top_k: how many orders to give in `alternatives`; above 1, it implies `confidence`.
            pins: for some indices in the input, the position from 0 that the sentence must have.
            positions: the items' field that gives each source's order; by default, any "position".
            min_confidence: abstain, and keep the input order, if the model's is less probable than this.
            unit: what running text is split into: "sentence", "line", "paragraph" or "section".
            language: a code such as "de", for splitting sentences; by default, English.

        Returns:
            An `Ordering`, with the `sentences` in order and their `indices` in the input.

        Raises:
            InputError: the sentences are not text or pass a limit, or the constraints cannot be met.
            OptionError: the decoder or the model cannot do what is asked.

        Example:
            >>> Orderer.from_pretrained().order(["He ate it.", "Tom baked a cake."]).indices
            [1, 0]
        """
        request = Request(
            decoder=_as_decoder(decoder or self.decoder),
            confidence=confidence,
            top_k=top_k,
            min_confidence=min_confidence,
        )
        request = _constrained(request, first, last, before, sources, pins, positions)
        return next(request.orderings(self, [read_text(sentences, unit, language)], self.__warn))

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
        pins: Mapping[int, int] | None = None,
        positions: str | None = None,
        min_confidence: float | None = None,
        unit: str = "sentence",
        language: str | None = None,
    ) -> Iterator[Ordering]:
        """Order any iterable of paragraphs lazily, a batch at a time, in input order.

        It may be a column of pandas or `datasets`: each row gets a result, and an empty one has no sentences.
        The keywords are those of `order`. The constraints apply to every paragraph, together with those in a
        record's "constraints" field. `batch_size` is the most paragraphs that the model reads at once.

        Example:
            >>> paragraphs = [["He ate it.", "Tom baked a cake."], ["Hello."]]
            >>> [result.indices for result in Orderer.from_pretrained().order_many(paragraphs)]
            [[1, 0], [0]]
        """
        request = Request(
            decoder=_as_decoder(decoder or self.decoder),
            confidence=confidence,
            top_k=top_k,
            batch_size=batch_size,
            min_confidence=min_confidence,
            unit=unit,
            language=language,
        )
        request = _constrained(request, first, last, before, sources, pins, positions)
        return request.orderings(self, paragraphs, self.__warn)

    def pair_probabilities(self, sentences: ParagraphLike) -> NDArray[np.float64]:
        """[N,N]: the probability that sentence i precedes sentence j, with 0.5 on the diagonal.

        Raises:
            OptionError: the model has no pair probabilities.
        """
        slots, scores = next(
            scored(self, [read_text(sentences)], create_decoder("greedy"), on_batch=self.__warn)
        )
        matrix = slots.restore_matrix(scores.pair_probabilities)
        if matrix is None:
            raise OptionError("this model gives orders but no pair probabilities")
        return matrix

    def insert(
        self,
        sentences: ParagraphLike,
        new_sentence: str,
        *,
        unit: str = "sentence",
        language: str | None = None,
    ) -> Insertion:
        """Find where `new_sentence` belongs among `sentences`, whose order is kept.

        Example:
            >>> text = ["Tom baked a cake.", "He felt full."]
            >>> Orderer.from_pretrained().insert(text, "He ate it.").position
            1
        """
        if not isinstance(new_sentence, str):
            raise InputError(
                f"the new sentence must be one string, not of type {type(new_sentence).__name__}"
            )
        text = read_text(sentences, unit, language)
        answer = next(Request(new_sentence=new_sentence).answers(self, [text], self.__warn))
        return cast(Insertion, answer.insertion)

    def score(
        self, sentences: ParagraphLike, *, unit: str = "sentence", language: str | None = None
    ) -> Coherence:
        """Rate a text in its given order, and find the sentence that is most out of place.

        It takes what `order` does, running text included.

        Example:
            >>> Orderer.from_pretrained().score(["Tom baked a cake.", "He ate it."]).score > 0.5
            True
        """
        return next(self.score_many([read_text(sentences, unit, language)]))

    def score_many(
        self,
        paragraphs: Iterable[ParagraphLike],
        *,
        batch_size: int = BATCH_SIZE,
        unit: str = "sentence",
        language: str | None = None,
    ) -> Iterator[Coherence]:
        """`score` for any iterable of paragraphs, lazily, a batch at a time, in input order."""
        return ratings(self, paragraphs, batch_size, self.__warn, unit=unit, language=language)

    def explain(self, sentences: ParagraphLike, top: int = 3) -> list[list[tuple[str, str, float]]]:
        """For each sentence in the given order, the `top` pairs of features that link it to the one before.

        Returns:
            A list for each sentence, of (the earlier feature, its own feature, their contribution).

        Raises:
            OptionError: the model is not one that explains, as `lapata` does.
        """
        paragraph = read_text(sentences)
        check_paragraph(paragraph)
        check_count("top", top)
        return explanation(self._scoring_host, paragraph, top)


def check_decodable(
    paragraph: Paragraph,
    decoder: Decoder,
    *,
    first: int | None = None,
    last: int | None = None,
    before: Iterable[Sequence[int]] = (),
    sources: Iterable[Hashable] | None = None,
    pins: Mapping[int, int] | None = None,
) -> None:
    """Refuse, with no model, what `order` would: a size past a limit, or constraints that cannot be met."""
    _constrained(Request(), first, last, before, sources, pins, None).check(paragraph, decoder)


def _constrained(
    request: Request, first: Any, last: Any, before: Any, sources: Any, pins: Any, positions: str | None
) -> Request:
    field = sources if isinstance(sources, str) else None
    constraints = Constraints.read(first, last, before, sources if field is None else None, pins)
    return replace(request, constraints=constraints, source_field=field, position_field=positions)


def _as_decoder(decoder: str | Decoder) -> Decoder:
    return decoder if callable(decoder) else create_decoder(decoder)
