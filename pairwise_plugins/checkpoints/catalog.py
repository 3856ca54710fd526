"""The pretrained models that ship with the library."""

import os
from dataclasses import dataclass
from pathlib import Path

from pairwise_plugins.checkpoints.format import is_checkpoint
from pairwise_plugins.support.files import StrPath

DEFAULT = "default"
LARGE = "large"
MULTILINGUAL = "multilingual"
MODEL_VARIABLE = "PAIRWISE_MODEL"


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
        misses: the share of texts with one misplaced sentence in which `score` finds nothing, if measured.
    """

    name: str
    languages: tuple[str, ...]
    texts: tuple[str, ...]
    backbone: str
    download_megabytes: int
    terms: str
    misses: float | None = None

    @property
    def folder(self) -> Path:
        """Its checkpoint, with the model card, inside the package."""
        return Path(__file__).parent / "pretrained" / self.name


_MODELS = (
    PretrainedModel(
        DEFAULT,
        languages=("en",),
        texts=("stories", "abstracts", "news", "encyclopedia", "instructions", "dialogue", "speeches"),
        backbone="albert/albert-base-v2",
        download_megabytes=50,
        terms="Apache-2.0 backbone; trained partly on share-alike text, and on text with no stated licence",
    ),
    PretrainedModel(
        LARGE,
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
    ),
    PretrainedModel(
        MULTILINGUAL,
        languages=(
            *("af", "ar", "bn", "cs", "da", "de", "el", "en", "es", "fa", "fr", "hi", "hu", "id", "it"),
            *("ja", "ko", "mr", "nb", "nl", "pl", "pt", "ru", "sv", "sw", "tr", "uk", "vi", "zh"),
        ),
        texts=("news", "encyclopedia", "instructions", "stories"),
        backbone="FacebookAI/xlm-roberta-large",
        download_megabytes=2254,
        terms="MIT backbone; trained on openly licensed text only, much of it share-alike",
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
