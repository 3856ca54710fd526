"""The models that a request may choose. Each is loaded once, and keeps its recent scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from pairwise_plugins.answers.scoring import reads_context
from pairwise_plugins.checkpoints.catalog import PretrainedModel, best_model, list_models, pretrained_model
from pairwise_plugins.errors import OptionError, PairwiseError
from pairwise_plugins.host import Scorer, Scores, capabilities_of
from pairwise_plugins.onnx_backend.first_use import FirstUse, OnProgress, Progress
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.server import limits
from pairwise_plugins.server.lanes import Lane
from pairwise_plugins.server.loading import Loader
from pairwise_plugins.text.paragraph import Paragraph


class Cancelled(PairwiseError):
    """The page no longer wants the model that it asked for."""


@dataclass(frozen=True)
class Offer:
    """A model in the page's menu. `suits` is about the text's language."""

    name: str
    title: str
    good_at: str
    is_loaded: bool
    suits: bool = True
    download_megabytes: int = 0
    needs_conversion: bool = False
    progress: Progress | None = None


@dataclass(frozen=True)
class Menu:
    """The models; the one to `start` on, which needs no download; and the `best`, which may need one."""

    models: list[Offer]
    start: str
    best: str | None


class _CachedScorer:
    """A host is shown sentences in hash order, so every order of a text finds the same entry."""

    def __init__(self, host: Scorer) -> None:
        self.capabilities, self.reads_context = capabilities_of(host), reads_context(host)
        cache: LRUCache[Any, tuple[int, Scores]] = LRUCache(limits.CACHED_PAIRS, lambda entry: entry[0])

        @cached(cache, key=lambda paragraph: (paragraph.sentences, paragraph.context), lock=Lock())
        def entry(paragraph: Paragraph) -> tuple[int, Scores]:
            return max(len(paragraph) ** 2, limits.LEAST_PAIRS), host.score_paragraphs([paragraph])[0]

        self._entry = entry

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        return [self._entry(paragraph)[1] for paragraph in paragraphs]


class ServedModel:
    """An orderer as `answers` sees it, with a cache in front of its host."""

    def __init__(self, orderer: Orderer) -> None:
        self.scorer = _CachedScorer(orderer.scorer)
        self.decoder, self.calibration = orderer.decoder, orderer.calibration
        self.signature_name, self.catalog_entry = orderer.signature_name, orderer.catalog_entry


class Models:
    """The model that the server was started with, and the catalogue's, which are loaded on first use.

    `is_chosen` says that the first was asked for by name, and is not just the default.
    """

    def __init__(self, first: Orderer, loader: Loader, *, is_chosen: bool = False) -> None:
        # This name has no folder in it, so a client learns nothing about the disk.
        self._first = (first.signature_name or "model#").rpartition("#")[0]
        self._loaded, self._loader, self._is_chosen = {self._first: ServedModel(first)}, loader, is_chosen
        self._loading = Lane(1, limits.WAITING_SHORT)
        self._progress: dict[str, Progress] = {}
        self._cancellations: Counter[str] = Counter()

    def names(self) -> list[str]:
        """Less a catalogue name that a folder shadows, since loading it would read the folder."""
        named = (model.name for model in list_models() if pretrained_model(model.name))
        return list(dict.fromkeys([self._first, *named]))

    async def get(self, name: str | None, *, can_cancel: bool = False) -> ServedModel:
        """The model of that name; by default the first."""
        name = self._checked(name)
        if name in self._loaded:
            return self._loaded[name]
        cancellations = self._cancellations[name]

        def report(progress: Progress) -> None:
            self._progress[name] = progress
            if can_cancel and self._cancellations[name] != cancellations:
                raise Cancelled("loading the model was cancelled")

        return await self._loading.run(lambda: self._load_once(name, report))

    def cancel(self, name: str | None) -> None:
        """Stop the loading of a model at its next report, for those who asked with `can_cancel`."""
        self._cancellations[self._checked(name)] += 1

    def menu(self, language: str | None) -> Menu:
        """What the page offers for a text in that language."""
        entries = {name: self._entry(name) for name in self.names()}
        offers = [self._offer(name, entry, language) for name, entry in entries.items()]
        known = [entry for entry in entries.values() if entry is not None]
        at_hand = {offer.name for offer in offers if not offer.download_megabytes}
        start = best_model(language, (entry for entry in known if entry.name in at_hand))
        best = best_model(language, known)
        first, name = entries[self._first], self._first
        if start is not None and first is not None and not (self._is_chosen and first.suits(language)):
            name = start.name
        return Menu(offers, name, None if best is None else best.name)

    def _offer(self, name: str, entry: PretrainedModel | None, language: str | None) -> Offer:
        if entry is None:
            return Offer(name, name, "the model that the server was started with", is_loaded=True)
        is_loaded = name in self._loaded
        needs = FirstUse() if is_loaded else self._loader.first_use(entry)
        return Offer(
            name,
            entry.title,
            entry.good_at,
            is_loaded,
            suits=entry.suits(language),
            download_megabytes=needs.download_megabytes,
            needs_conversion=needs.conversion,
            progress=self._progress.get(name),
        )

    def _entry(self, name: str) -> PretrainedModel | None:
        return self._loaded[name].catalog_entry if name == self._first else pretrained_model(name)

    def _checked(self, name: str | None) -> str:
        name = self._first if name is None else name
        if name not in self._loaded and name not in self.names():
            raise OptionError(f"there is no model {name!r:.40} here; choose from {', '.join(self.names())}")
        return name

    def _load_once(self, name: str, report: OnProgress) -> ServedModel:
        if name not in self._loaded:
            entry = next(model for model in list_models() if model.name == name)
            try:
                self._loaded[name] = ServedModel(self._loader.load(entry, report))
            finally:
                self._progress.pop(name, None)
        return self._loaded[name]
