"""Converting the authors' classifier, a stock `BertForSequenceClassification`, into a `bert` pair model."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub.errors import EntryNotFoundError

from pairwise_plugins.encoders.catalog import BERT
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.hosts.neural import NeuralHost
from pairwise_plugins.integrations import _bert_checkpoint as stock
from pairwise_plugins.registry import create_host
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.hub import hub_failure, hub_file, split_revision
from pairwise_plugins.support.spelling import spell

_AUTHORS_MAX_LENGTH = 105
# The start of our name -> the start of theirs.
_PREFIXES = {"backbone.model.": "bert.", "backbone.pooler.": "bert.pooler.dense.", "head.": "classifier."}


def import_classifier(
    source: StrPath,
    output: StrPath,
    *,
    tokenizer: str | None = None,
    max_length: int | None = None,
    overwrite: bool = False,
    local_files_only: bool = False,
) -> None:
    """Convert the authors' classifier into a complete checkpoint.

    The tokenizer is by default the one in `source`, or else the authors'.
    """
    source, output = Path(source).expanduser(), Path(output).expanduser()
    stock.check_target(source, output, tokenizer, overwrite=overwrite)
    path, weights, config = stock.read_checkpoint(source)
    if tokenizer is None:
        tokenizer = str(source) if _has_vocabulary(source) else BERT
    loaded = stock.read_tokenizer(_tokenizer_folder(tokenizer, local_files_only))
    if max_length is None:
        max_length = min(_AUTHORS_MAX_LENGTH, config.max_position_embeddings)
    dropout = config.hidden_dropout_prob if config.classifier_dropout is None else config.classifier_dropout
    encoder = stock.empty_encoder(config, loaded, source, {"max_length": max_length, "dropout": dropout})
    state = encoder.state_dict()
    names = {
        name: theirs + name.removeprefix(ours)
        for name in state
        for ours, theirs in _PREFIXES.items()
        if name.startswith(ours)
    }
    remedy = "only a two-class BertForSequenceClassification can be imported"
    encoder.load_state_dict(stock.convert_weights(weights, state, names, path, head="head.", remedy=remedy))
    stock.check_vocabulary(loaded, config, tokenizer, _tokenizer_advice())
    host = create_host("pairwise", encoder=encoder)
    assert isinstance(host, NeuralHost)
    host.history = [
        {"notes": "Converted from a checkpoint of B-TSort's classifier.", "imported_from": "btsort"}
    ]
    host.save(output)


def _tokenizer_advice() -> str:
    return (
        f"pass {spell('tokenizer')} with the folder or hub id of the one that the classifier was trained with"
    )


def _has_vocabulary(folder: Path) -> bool:
    return any((folder / name).is_file() for name in stock.VOCABULARY_FILES)


def _tokenizer_folder(source: str, local_files_only: bool) -> Path:
    """`source` itself, or the hub cache's folder for it, so that both are read by the same rules."""
    folder = Path(source).expanduser()
    if not folder.exists() and source[:1] not in "./~":
        name, revision = split_revision(source)
        try:
            for file in stock.TOKENIZER_FILES:
                with suppress(EntryNotFoundError):
                    folder = hub_file(name, file, revision, local_files_only).parent
        except Exception as error:  # the hub's library passes on the errors of its HTTP client
            cause = hub_failure(error, _tokenizer_advice())
            raise CheckpointError(f"cannot load the tokenizer {source}: {cause}") from error
    if not _has_vocabulary(folder):
        raise CheckpointError(f"found no vocabulary for the tokenizer {source}; {_tokenizer_advice()}")
    return folder
