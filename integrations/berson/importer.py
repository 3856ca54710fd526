"""A checkpoint of the authors' code becomes a `berson` model."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path

from torch import Tensor

from pairwise_plugins.errors import OptionError
from pairwise_plugins.integrations import _bert_checkpoint as stock
from pairwise_plugins.integrations.berson import saved_run
from pairwise_plugins.integrations.berson import weight_names as theirs
from pairwise_plugins.integrations.berson.host import BersonHost
from pairwise_plugins.registry import create_encoder, create_host
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_count
from pairwise_plugins.support.spelling import spell

logger = logging.getLogger(__name__)
_AUTHORS_HEADS = 8
_AUTHORS_MAX_SEQ_LENGTH = 35
_ONLY_THEIR_MODEL = "only the model of the authors' released code can be imported"


def import_checkpoint(
    source: StrPath,
    output: StrPath,
    *,
    heads: int | None = None,
    max_seq_length: int | None = None,
    lower_case: bool | None = None,
    overwrite: bool = False,
    backbone: StrPath | None = None,
) -> None:
    """Convert the folder `source` into a complete checkpoint in `output`.

    A model that their patched code trained on an encoder of this library needs none of the settings.

    Args:
        heads: Of the paragraph encoder. It is in no file that is safe to read: 8 is assumed, with a warning.
        max_seq_length: Word pieces a sentence; likewise 35.
        lower_case: By default, as the tokenizer's files say.
        overwrite: Whether `output` may be a folder that is not empty.
        backbone: What `BersonBackbone` was built from, if it was used. It gives the config and the tokenizer.
    """
    folder, target = Path(source).expanduser(), Path(output).expanduser()
    stock.check_target(folder, target, backbone, overwrite=overwrite)
    if settings := saved_run.read_settings(folder):
        stock.check_target(folder, target, folder / saved_run.ENCODER_FOLDER, overwrite=overwrite)
        given = {
            "heads": heads,
            "max_seq_length": max_seq_length,
            "lower_case": lower_case,
            "backbone": backbone,
        }
        _import_with_encoder(folder, target, settings, given)
        return
    assumed = []
    if heads is None:
        heads = _AUTHORS_HEADS
        assumed.append(spell("heads", heads))
    if max_seq_length is None:
        max_seq_length = _AUTHORS_MAX_SEQ_LENGTH
        assumed.append(spell("max_seq_length", max_seq_length))
    check_count("heads", heads)
    check_count("max_seq_length", max_seq_length)
    options = {**BersonHost.encoder_defaults, "max_sentence_length": max_seq_length}
    if backbone is None:
        advice = f"for a model that was trained with the drop-in, name its {spell('backbone')}"
        path, weights, config = stock.read_checkpoint(folder, advice)
        tokenizer = stock.read_tokenizer(folder, lower_case)
        options["pooling_dropout"] = config.hidden_dropout_prob
        encoder = stock.empty_encoder(config, tokenizer, folder, options)
    else:
        if lower_case is not None:
            raise OptionError(f"the drop-in keeps its backbone's own casing; drop {spell('lower_case')}")
        # The authors' code goes on saving BERT's config, whatever has replaced that model.
        path, weights = stock.find_weights(folder)
        name = "albert" if any(".albert_layers." in key for key in weights) else "bert"
        encoder = create_encoder(name, backbone=backbone, **options)
    if encoder.hidden_size % heads:
        raise OptionError(
            f"{folder}: {heads} heads do not divide the hidden size, {encoder.hidden_size}; "
            f"pass the {spell('heads')} that it was trained with"
        )
    layers = stock.count_layers(weights, theirs.PARAGRAPH_LAYERS)
    expansion = weights.get(f"{theirs.PARAGRAPH_LAYERS}.0.feed_forward.w_1.weight")
    host = create_host(
        "berson",
        encoder=encoder,
        layers=layers,
        heads=heads,
        # If that weight is absent or misshapen, the conversion says so by name.
        feed_forward_size=len(expansion) if expansion is not None and expansion.ndim == 2 else None,
    )
    assert isinstance(host, BersonHost)
    remedy = _ONLY_THEIR_MODEL
    if backbone is not None:
        remedy += f", and {backbone} must be the backbone that it was trained with"
    _fill(host, host.state_dict(), weights, path, remedy, theirs.without_effect(layers))
    if backbone is None:
        stock.check_vocabulary(tokenizer, config, folder, "copy in the vocab.txt that it was trained with")
    host.save(target)
    if assumed:
        logger.warning(
            "assumed %s, as in the authors' runs; if yours differed, import again with your values",
            " and ".join(assumed),
        )


def _import_with_encoder(
    folder: Path, target: Path, settings: saved_run.RunSettings, given: Mapping[str, object]
) -> None:
    for option, value in given.items():
        if value not in (None, getattr(settings, option, None)):
            raise OptionError(f"{folder} records how it was trained; drop {spell(option)}")
    host = settings.host_around(saved_run.read_encoder(folder))
    path, weights = stock.find_weights(folder)
    ours = {name: tensor for name, tensor in host.state_dict().items() if not name.startswith("encoder.")}
    unused = [
        name for name in theirs.without_effect(settings.inter_layers) if not name.startswith(theirs.POOLING)
    ]
    _fill(host, ours, weights, path, _ONLY_THEIR_MODEL, unused)
    host.save(target)


def _fill(
    host: BersonHost,
    ours: Mapping[str, Tensor],
    weights: Mapping[str, Tensor],
    path: Path,
    remedy: str,
    unused: Collection[str],
) -> None:
    """Give the host's weights that are named in `ours` the values of their `weights`."""
    names = {name: theirs.authors_name(name) for name in ours}
    converted = stock.convert_weights(
        weights, ours, names, path, head=theirs.PAIR_HEAD, remedy=remedy, unused=unused
    )
    host.load_state_dict(converted, strict=False)
    host.history = [{"notes": "Trained with the code of BERSON's authors.", "imported_from": path.name}]
