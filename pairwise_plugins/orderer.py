"""`Orderer`, the object that orders text."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.merging import merged
from pairwise_plugins.answers.rating import ratings
from pairwise_plugins.answers.request import Request, explanation
from pairwise_plugins.answers.results import Alternative, Choice, Coherence, Drop, Insertion, Ordering, Result
from pairwise_plugins.answers.scoring import BATCH_SIZE, check_paragraph, is_unread, scored
from pairwise_plugins.answers.tally import (
    ContextWarning,
    DateWarning,
    LanguageWarning,
    NoSubjectWarning,
    Tally,
    UnknownTextWarning,
    Warner,
)
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoint import model_label, open_checkpoint
from pairwise_plugins.checkpoints.catalog import PretrainedModel, pretrained_model
from pairwise_plugins.checkpoints.format import ONNX_FOLDER
from pairwise_plugins.checkpoints.upload import push_to_hub
from pairwise_plugins.checkpoints.writing import check_model_folder, save_calibration
from pairwise_plugins.comparator.host import ComparatorHost, Compare
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Host, check_scorer, history_of, load_host
from pairwise_plugins.onnx_backend.choice import choose_backend
from pairwise_plugins.onnx_backend.format import remove_stale_form
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.reading.units import read_text, read_texts
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_count
from pairwise_plugins.support.wrong_objects import wrong_object
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike, with_context

# The results and warnings of `Orderer`'s methods are imported from here too.
__all__ = [
    "Alternative",
    "Choice",
    "Coherence",
    "ContextWarning",
    "DateWarning",
    "Drop",
    "Insertion",
    "LanguageWarning",
    "NoSubjectWarning",
    "Orderer",
    "Ordering",
    "Result",
    "UnknownTextWarning",
    "check_decodable",
]


class _Origin(NamedTuple):
    """What `from_pretrained` loaded, and the training history that it had then."""

    signature_name: str
    catalog_entry: PretrainedModel | None
    history: list[dict[str, Any]]


class Orderer:
    """A trained model and a decoder. The order in which sentences are given has no effect on `order`.

    Args:
        host: the model. Most programs load one with `from_pretrained` instead.
        decoder: a name from `list_decoders()`, or a `Decoder`.
        calibration: the temperature for its probabilities.
    """

    def __init__(
        self,
        host: Host | OnnxModel,
        *,
        decoder: str | Decoder = "auto",
        calibration: Calibration | None = None,
    ) -> None:
        check_scorer(host)
        self._scorer = host
        self._origin: _Origin | None = None
        self._calibration: Calibration | None = None
        self._warn = Warner()
        self.decoder = _as_decoder(decoder)
        self.calibration = calibration

    @property
    def scorer(self) -> Host | OnnxModel:
        """What reads the paragraphs: the host, or its ONNX form. It is chosen when the model is loaded."""
        return self._scorer

    @property
    def host(self) -> Host:
        """The model. Reading it changes no answer; assigning one makes that the scorer.

        Where ONNX Runtime answers, this loads a torch copy. To edit weights, load with `backend="torch"`.
        """
        return self._scorer.host() if isinstance(self._scorer, OnnxModel) else self._scorer

    @host.setter
    def host(self, host: Host) -> None:
        check_scorer(host)
        current = self._scorer.loaded_host if isinstance(self._scorer, OnnxModel) else self._scorer
        if host is not current:
            self._origin, self._calibration = None, None
        self._scorer = host

    @property
    def calibration(self) -> Calibration | None:
        """The fitted temperature, or None once the host has been replaced or trained further."""
        return self._calibration if self._calibrated_history == history_of(self._scorer) else None

    @calibration.setter
    def calibration(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._calibrated_history = history_of(self._scorer)

    @property
    def signature_name(self) -> str | None:
        """The loaded model's name and hash, or None once the host has been replaced or trained further."""
        if self._origin is None or self._origin.history != history_of(self._scorer):
            return None
        return self._origin.signature_name

    @property
    def catalog_entry(self) -> PretrainedModel | None:
        """Its entry in `list_models()`, if it was loaded by that name and has not changed since."""
        return self._origin.catalog_entry if self._origin and self.signature_name else None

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
            device: torch's device or its name. By default, the CPU for a pretrained or exported model; for
                any other CUDA, else MPS, else the CPU. The model stays there.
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
        onnx = choose_backend(
            checkpoint,
            backend,
            device,
            dtype,
            is_pretrained=named is not None,
            local_files_only=local_files_only,
        )
        scorer = onnx or load_host(checkpoint, device, dtype, local_files_only)
        orderer = cls(scorer, decoder=chosen, calibration=checkpoint.calibration)
        orderer._origin = _Origin(label, named, history_of(scorer))
        return orderer

    @classmethod
    def from_comparator(
        cls,
        compare: Compare,
        *,
        max_comparisons: int | None = None,
        batch_size: int = BATCH_SIZE,
        decoder: str | Decoder = "auto",
    ) -> Self:
        """Order by your own judge, such as a `CrossEncoder` or a language model. See docs/comparator.md.

        Args:
            compare: takes a list of pairs `(a, b)`, and returns for each the probability that a precedes b.
            max_comparisons: the most pairs to ask about in one paragraph; the rest are inferred. By default,
                every pair is asked both ways round, which cancels a preference for the first position.
            batch_size: the most pairs in one call of `compare`.
            decoder: a name from `list_decoders()`, or a `Decoder`.

        Example:
            >>> shorter = Orderer.from_comparator(lambda pairs: [len(a) < len(b) for a, b in pairs])
            >>> shorter.order(["three", "a", "to"]).sentences
            ['a', 'to', 'three']
        """
        return cls(ComparatorHost(compare, max_comparisons, batch_size), decoder=decoder)

    def save_pretrained(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write a complete checkpoint, which loads with no network. Only `overwrite` replaces one."""
        path = Path(folder).expanduser()
        check_model_folder(path, overwrite=overwrite)
        self._scorer.save(path)
        if (path / ONNX_FOLDER).exists():
            remove_stale_form(open_checkpoint(path))
        if self.calibration is not None:
            save_calibration(path, self.calibration)

    def push_to_hub(self, repo_id: str, *, private: bool = True, license: str | None = None) -> str:
        """Upload a complete checkpoint to the Hugging Face hub, and give its address.

        Args:
            repo_id: `owner/name`, or a name under your own account. It is created if it does not exist.
            private: whether a new repository is private.
            license: the hub's id of a licence, such as "mit".
        """
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return push_to_hub(folder, repo_id, private=private, license=license)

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
        unit: str | None = None,
        language: str | None = None,
        context: str | None = None,
        drop_unrelated: bool = False,
        drop_duplicates: bool = False,
        dates: str = "auto",
    ) -> Ordering:
        """Order one text. The paragraphs and lists of running text are ordered separately.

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
            unit: what moves in running text: "sentence", "line", "paragraph" or "section". By default it
                follows from the text.
            language: a code such as "de", for splitting sentences; by default it is detected.
            context: a question or title, which is read but not ordered; by default a record's "context", or
                else the heading above the text. A model that was not trained with one warns and ignores it.
            drop_unrelated: leave out sentences that probably do not belong. Not every model can tell.
            drop_duplicates: leave out near duplicates. The result's `dropped` and `drops` list both kinds.
            dates: if every unit opens with a date or a time, the order follows those, unless this is "off".
                "day-first" or "month-first" says how to read 3/4/24.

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
            context=context,
            dates=dates,
            drop_unrelated=drop_unrelated,
            drop_duplicates=drop_duplicates,
        )
        request = _constrained(request, first, last, before, sources, pins, positions)
        return next(self._answer(request, [read_text(sentences, unit, language)]))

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
        unit: str | None = None,
        language: str | None = None,
        context: str | None = None,
        drop_unrelated: bool = False,
        drop_duplicates: bool = False,
        dates: str = "auto",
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
            context=context,
            dates=dates,
            drop_unrelated=drop_unrelated,
            drop_duplicates=drop_duplicates,
        )
        request = _constrained(request, first, last, before, sources, pins, positions)
        return self._answer(request, paragraphs)

    def _answer(self, request: Request, paragraphs: Iterable[ParagraphLike]) -> Iterator[Ordering]:
        return self._warn.passing(request.orderings(self, paragraphs, self._warn))

    def merge(self, paragraphs: Iterable[ParagraphLike], **options: Any) -> Ordering:
        """Make one text of several, each of which keeps its own order. `options` are those of `order`.

        Indices count through all the paragraphs.

        Example:
            >>> Orderer.from_pretrained().merge([["He ate it."], ["Tom baked a cake."]]).indices
            [1, 0]
        """
        texts = read_texts(paragraphs, options.get("unit"), options.get("language"))
        return self.order(merged(texts), **options)

    def pair_probabilities(
        self, sentences: ParagraphLike, *, context: str | None = None
    ) -> NDArray[np.float64]:
        """[N,N]: the probability that sentence i precedes sentence j, with 0.5 on the diagonal.

        Raises:
            OptionError: the model has no pair probabilities.
        """
        text = with_context(read_text(sentences), context)
        slots, scores = next(scored(self, [text], None, on_batch=self._warn))
        self._warn.of_answer(Tally(unread_context=is_unread(self, text)))
        matrix = slots.restore_matrix(scores.pair_probabilities)
        if matrix is None:
            raise OptionError("this model gives orders but no pair probabilities")
        return matrix

    def insert(
        self,
        sentences: ParagraphLike,
        new_sentence: str,
        *,
        unit: str | None = None,
        language: str | None = None,
        context: str | None = None,
        dates: str = "auto",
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
        request = Request(new_sentence=new_sentence, context=context, dates=dates)
        return cast(Insertion, next(self._answer(request, [read_text(sentences, unit, language)])))

    def score(
        self,
        sentences: ParagraphLike,
        *,
        unit: str | None = None,
        language: str | None = None,
        context: str | None = None,
        dates: str = "auto",
    ) -> Coherence:
        """Rate a text in its given order, and find the sentences that are out of place or do not belong.

        It takes what `order` does, running text included.

        Example:
            >>> Orderer.from_pretrained().score(["Tom baked a cake.", "He ate it."]).score > 0.5
            True
        """
        return next(self.score_many([read_text(sentences, unit, language)], context=context, dates=dates))

    def score_many(
        self,
        paragraphs: Iterable[ParagraphLike],
        *,
        batch_size: int = BATCH_SIZE,
        unit: str | None = None,
        language: str | None = None,
        context: str | None = None,
        dates: str = "auto",
    ) -> Iterator[Coherence]:
        """`score` for any iterable of paragraphs, lazily, a batch at a time, in input order."""
        found = ratings(
            self,
            paragraphs,
            batch_size,
            self._warn,
            unit=unit,
            language=language,
            context=context,
            dates=dates,
        )
        return self._warn.passing(found)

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
        return explanation(self.scorer, paragraph, top)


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
    if isinstance(decoder, Decoder):
        return decoder
    if not isinstance(decoder, str):
        raise wrong_object("the decoder must be a name, such as 'auto', or an instance of Decoder", decoder)
    return create_decoder(decoder)
