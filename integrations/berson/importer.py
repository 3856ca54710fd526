"""A checkpoint of the authors' code becomes a `berson` model."""

import hashlib
import logging
import tempfile
from pathlib import Path
from typing import Any

from pairwise_plugins.checkpoint import check_output_folder
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.encoders.pretrained import Redirects, quiet_transformers, redirected
from pairwise_plugins.errors import CheckpointError, OptionError, first_line
from pairwise_plugins.files import StrPath
from pairwise_plugins.integrations.berson import authors_files
from pairwise_plugins.integrations.berson.host import BersonHost
from pairwise_plugins.integrations.berson.weight_names import PARAGRAPH_LAYERS, convert_weights
from pairwise_plugins.options import check_count
from pairwise_plugins.registry import create_encoder, create_host

__all__ = ["import_checkpoint"]

logger = logging.getLogger(__name__)
_AUTHORS_HEADS = 8
_AUTHORS_MAX_SEQ_LENGTH = 35


def import_checkpoint(
    source: StrPath,
    output: StrPath,
    *,
    heads: int | None = None,
    max_seq_length: int | None = None,
    lower_case: bool | None = None,
    overwrite: bool = False,
) -> None:
    """Convert the folder `source` into a complete checkpoint in `output`.

    `heads` (of the paragraph encoder) and `max_seq_length` are in no file that is safe to read, so they
    default, with a warning, to those of the authors' runs.
    """
    folder, target = Path(source).expanduser(), Path(output).expanduser()
    if target.resolve() == folder.resolve():
        raise CheckpointError(f"{target} is the checkpoint to import; name another output folder")
    check_output_folder(target, overwrite=overwrite, remedy="pass --overwrite")
    settings = {"heads": (heads, _AUTHORS_HEADS), "max-seq-length": (max_seq_length, _AUTHORS_MAX_SEQ_LENGTH)}
    for name, (given, _) in settings.items():
        if given is not None:
            check_count(name, given)
    path = authors_files.find_weights(folder)
    weights = authors_files.read_weights(path)
    config = authors_files.read_backbone_config(folder, weights)
    if config.hidden_size % (heads or _AUTHORS_HEADS):
        raise OptionError(
            f"{folder}: {heads or _AUTHORS_HEADS} heads do not divide the hidden size, {config.hidden_size}; "
            "pass the --heads that it was trained with"
        )
    tokenizer = authors_files.read_tokenizer(folder, config.vocab_size, lower_case)
    encoder = _empty_encoder(config, tokenizer, max_seq_length or _AUTHORS_MAX_SEQ_LENGTH, folder)
    layers = authors_files.count_layers(weights, PARAGRAPH_LAYERS)
    expansion = weights.get(f"{PARAGRAPH_LAYERS}.0.feed_forward.w_1.weight")
    host = create_host(
        "berson",
        encoder=encoder,
        layers=layers,
        heads=heads or _AUTHORS_HEADS,
        # If that weight is absent or misshapen, the conversion says so by name.
        feed_forward_size=len(expansion) if expansion is not None and expansion.ndim == 2 else None,
    )
    assert isinstance(host, BersonHost)
    host.load_state_dict(convert_weights(weights, host.state_dict(), layers, path))
    host.history = [{"notes": "Trained with the code of BERSON's authors.", "imported_from": path.name}]
    host.save(target)
    if assumed := [f"--{name} {default}" for name, (given, default) in settings.items() if given is None]:
        logger.warning(
            "assumed %s, as in the authors' runs; if yours differed, import again with your values",
            " and ".join(assumed),
        )


def _empty_encoder(config: Any, tokenizer: Any, max_seq_length: int, folder: Path) -> PairEncoder:
    """BERSON's encoder for this config and tokenizer, with weights yet to be filled in."""
    # A checkpoint keeps one config and tokenizer for each name, so different ones need different names.
    description = config.to_json_string() + tokenizer.backend_tokenizer.to_str()
    name = f"imported-bert-{hashlib.sha256(description.encode()).hexdigest()[:8]}"
    options = {"max_sentence_length": max_seq_length, "pooling_dropout": config.hidden_dropout_prob}
    with tempfile.TemporaryDirectory() as scratch:
        with quiet_transformers():
            config.save_pretrained(scratch)
            tokenizer.save_pretrained(scratch)
        try:
            with redirected(Redirects(skeletons={name: Path(scratch)})):
                return create_encoder("bert", backbone=name, **{**BersonHost.encoder_defaults, **options})
        except CheckpointError as error:
            cause = first_line(error.__cause__ or error)
            raise CheckpointError(f"{folder / 'config.json'} describes no usable BERT: {cause}") from error
