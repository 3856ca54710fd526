"""The pretrained models that ship with the library."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pairwise_plugins.checkpoints.format import is_checkpoint
from pairwise_plugins.support.files import StrPath

DEFAULT = "default"
LARGE = "large"
MULTILINGUAL = "multilingual"
MODEL_VARIABLE = "PAIRWISE_MODEL"
# Among the models that suit a text, the best comes first.
_PREFERENCE = (LARGE, DEFAULT, MULTILINGUAL)


@dataclass(frozen=True)
class PretrainedModel:
    """A model that `Orderer.from_pretrained`, `--model` and `--init` know by name.

    Attributes:
        name: what to call it.
        languages: the ISO 639-1 codes of the text that it was trained on.
        texts: the kinds of that text.
        backbone: the hub id of the transformer, which is downloaded when it is first needed.
        download_megabytes: the size of that download.
        terms: the terms of the backbone and the training text, in brief. The model card has each source's.
        title: what a menu calls it.
        good_at: when to choose it, in a few words.
        misses: the share of texts with one misplaced sentence in which `score` finds nothing, if measured.
    """

    name: str
    languages: tuple[str, ...]
    texts: tuple[str, ...]
    backbone: str
    download_megabytes: int
    terms: str
    title: str
    good_at: str
    misses: float | None = None

    @property
    def folder(self) -> Path:
        """Its checkpoint, with the model card, inside the package."""
        return Path(__file__).parent / "pretrained" / self.name

    def suits(self, language: str | None) -> bool:
        """Whether it can read that language. A multilingual backbone knows more than `languages` lists."""
        return language is None or language in self.languages or len(self.languages) > 1


_MODELS = (
    PretrainedModel(
        DEFAULT,
        title="English, fast",
        good_at="short, simple stories and abstracts",
        languages=("en",),
        texts=("stories", "abstracts", "news", "encyclopedia", "instructions", "dialogue", "speeches"),
        backbone="albert/albert-base-v2",
        download_megabytes=50,
        terms="Apache-2.0 backbone; trained partly on share-alike text, and on text with no stated licence",
        misses=0.55,
    ),
    PretrainedModel(
        LARGE,
        title="English, most accurate",
        good_at="instructions, news, articles and fiction",
        languages=("en",),
        texts=(
            "everyday sequences",
            "instructions",
            "stories",
            "news",
            "encyclopedia",
            "dialogue",
            "speeches",
        ),
        backbone="facebook/bart-large-mnli",
        download_megabytes=1630,
        terms="MIT backbone; trained on openly licensed and model-written text only, much of it share-alike",
        misses=0.39,
    ),
    PretrainedModel(
        MULTILINGUAL,
        title="Many languages",
        good_at="German, Japanese, Arabic and others",
        languages=(
            *("af", "ar", "bn", "cs", "da", "de", "el", "en", "es", "fa", "fr", "hi", "hu", "id", "it"),
            *("ja", "ko", "mr", "nb", "nl", "pl", "pt", "ru", "sv", "sw", "tr", "uk", "vi", "zh"),
        ),
        texts=("news", "encyclopedia", "instructions", "stories"),
        backbone="FacebookAI/xlm-roberta-large",
        download_megabytes=2254,
        terms="MIT backbone; trained on openly licensed text only, much of it share-alike",
        misses=0.62,
    ),
)


def list_models() -> list[PretrainedModel]:
    """The pretrained models.

    Returns:
        A record for each: the `name` to load it by, the `languages` (ISO 639-1) and kinds of `texts` that it
        was trained on, its `backbone`, the `download_megabytes` of that, and its `terms` in brief.

    Example:
        >>> [model.name for model in list_models()]
        ['default', 'large', 'multilingual']
    """
    return list(_MODELS)


def best_model(language: str | None, models: Iterable[PretrainedModel]) -> PretrainedModel | None:
    """The best of `models` for a text in that language; None if none suits it."""
    suitable = (model for model in models if model.suits(language))
    return min(suitable, key=lambda model: _PREFERENCE.index(model.name), default=None)


def chosen_model(source: StrPath | None) -> StrPath | None:
    """`source`, or else the user's own default. None stands for the embedded model."""
    return (os.environ.get(MODEL_VARIABLE) or None) if source is None else source


def pretrained_model(source: StrPath | None) -> PretrainedModel | None:
    """The model that `source` names, None meaning the default. A checkpoint in a folder of that name wins."""
    source = chosen_model(source)
    # Folders called "default" or "large" are common, and count only if they hold a model.
    if source is not None and is_checkpoint(Path(source)):
        return None
    return next((model for model in _MODELS if model.name == (DEFAULT if source is None else source)), None)
