"""Whether a run's model reads the corpora's contexts, and how many tokens of each."""

import logging
from collections.abc import Mapping
from typing import Any

from pairwise_plugins import registry
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.options import option_names
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.corpora import Split

logger = logging.getLogger(__name__)

# As in the pretrained models: enough for a long question.
_DEFAULT_LENGTH = 48


def wants_context(config: TrainingConfig, training: Split) -> bool:
    """Whether the options leave it open, and training paragraphs have contexts of their own."""
    return config.stated_context_length is None and training.context_count > 0


def default_context_option(options: Mapping[str, Any]) -> dict[str, int]:
    """The `context_length` for an encoder with these other options: at most a quarter of its rows."""
    max_length = options.get("max_length")
    most = max_length // 4 if isinstance(max_length, int) else _DEFAULT_LENGTH
    return {"context_length": min(_DEFAULT_LENGTH, most)}


def with_context_option(spec: Mapping[str, Any] | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The `options` that change the saved encoder `spec`, and a `context_length` if it could have one."""
    if spec is None or spec["options"].get("context_length"):
        return dict(options)
    if "context_length" not in option_names(registry.encoders.factory(spec["name"])):
        return dict(options)
    return default_context_option({**spec["options"], **options}) | dict(options)


def check_contexts(config: TrainingConfig, training: Split, reads_context: bool) -> None:
    """Refuse a demand for contexts that the corpora or the model cannot meet."""
    has_titles = any(part.entry.context for part in training.parts)
    has_any = any(text.context for part in training.parts for text in part.texts)
    if config.context_length and not has_titles and not has_any:
        raise InputError(
            f"{spell('context_length')} is set, but no training paragraph has a context; "
            f'put it in a "context" field, or name its field with {spell("context_column")}'
        )
    if (config.context_length or has_titles) and not reads_context:
        raise OptionError(
            f"this model reads no context; that takes {spell('context_length')}, "
            "with a neural host and an encoder that are built in or declare that they read one"
        )


def log_contexts(training: Split, reads_context: bool) -> None:
    """Say what becomes of the contexts that the training paragraphs have."""
    count = training.context_count
    if count and reads_context:
        logger.info(
            "the model reads the contexts of %d paragraphs; %s leaves them out",
            count,
            spell("context_length", 0),
        )
    elif count:
        logger.warning(
            "%d training paragraphs have a context that this model does not read; "
            "set %s to the most tokens to read, or to 0 to leave them out",
            count,
            spell("context_length"),
        )
