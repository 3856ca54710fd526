"""The models that a request may choose. Each is loaded once, and keeps its recent scores."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from pairwise_plugins.checkpoints.catalog import list_models, pretrained_model
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Scorer, Scores, capabilities_of
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.server import limits
from pairwise_plugins.server.lanes import Lane
from pairwise_plugins.text.paragraph import Paragraph


class _CachedScorer:
    """A host is shown sentences in hash order, so every order of a text finds the same entry."""

    def __init__(self, host: Scorer) -> None:
        self.capabilities = capabilities_of(host)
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
    """The model that the server was started with, and the catalogue's, which `load` gives on first use."""

    def __init__(self, first: Orderer, load: Callable[[str], Orderer]) -> None:
        # This name has no folder in it, so a client learns nothing about the disk.
        self._first = (first.signature_name or "model#").rpartition("#")[0]
        self._loaded, self._load = {self._first: ServedModel(first)}, load
        self._loading = Lane(1, limits.WAITING_SHORT)

    def names(self) -> list[str]:
        """Less a catalogue name that a folder shadows, since loading it would read the folder."""
        named = (model.name for model in list_models() if pretrained_model(model.name))
        return list(dict.fromkeys([self._first, *named]))

    async def get(self, name: str | None) -> ServedModel:
        """The model of that name; by default the first."""
        name = self._first if name is None else name
        if name in self._loaded:
            return self._loaded[name]
        if name not in self.names():
            raise OptionError(f"there is no model {name!r:.40} here; choose from {', '.join(self.names())}")
        return await self._loading.run(lambda: self._load_once(name))

    def _load_once(self, name: str) -> ServedModel:
        if name not in self._loaded:
            self._loaded[name] = ServedModel(self._load(name))
        return self._loaded[name]
