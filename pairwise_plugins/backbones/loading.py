"""Getting a transformer and its tokenizer: from the hub, from a folder, or from inside a checkpoint."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from huggingface_hub import constants, try_to_load_from_cache
from transformers.initialization import no_init_weights

from pairwise_plugins.backbones import bart
from pairwise_plugins.backbones.kinds import Kind, find_kind, text_reader
from pairwise_plugins.checkpoints.catalog import list_models
from pairwise_plugins.checkpoints.format import WEIGHTS_FILE
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.support.hub import hub_failure, hub_file, split_revision
from pairwise_plugins.support.options import check_count

logger = logging.getLogger(__name__)
#: Earlier releases of transformers wrote these, and on loading they override today's files.
LEGACY_TOKENIZER_FILES = ("special_tokens_map.json", "added_tokens.json")


class Pretrained(NamedTuple):
    """`source` names exactly these weights, with a commit where they came from the hub."""

    #: The part that reads text. `config` describes the whole, as transformers needs to build it again.
    model: Any
    config: Any
    tokenizer: Any
    source: str
    #: False for a skeleton, whose weights the checkpoint is about to fill in.
    has_weights: bool
    kind: Kind
    #: The outputs of a head that was trained on pairs or texts, as a CrossEncoder's is; 0 if there is none.
    labels: int


@dataclass(frozen=True)
class Redirects:
    """Where backbones really come from, by the name that an encoder's options give them."""

    sources: Mapping[str, str] = field(default_factory=dict)
    skeletons: Mapping[str, Path] = field(default_factory=dict)
    local_files_only: bool = False
    #: How each was read in training, where that was not at its CLS token.
    kinds: Mapping[str, Kind] = field(default_factory=dict)


_redirects: ContextVar[Redirects | None] = ContextVar("redirects", default=None)


@contextmanager
def redirected(redirects: Redirects) -> Iterator[None]:
    """Send every backbone built in the block to `redirects`, so that no encoder needs loading code."""
    token = _redirects.set(redirects)
    try:
        yield
    finally:
        _redirects.reset(token)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the report on unused pretraining heads; missing weights, which do matter, are checked here."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    previous = transformers.logging.set_tqdm_hook(
        lambda factory, arguments, options: factory(*arguments, **{**options, "disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(previous)
        transformers.logging.set_verbosity(verbosity)


def load_pretrained(name: str, layers: int | None = None) -> Pretrained:
    """The backbone called `name`: a folder, a hub id, or `id@revision`; whole, or its lowest `layers`."""
    redirects = _redirects.get() or Redirects()
    source = redirects.sources.get(name, name)
    is_saved = name in redirects.sources or name in redirects.skeletons
    kind = redirects.kinds.get(name, "cls") if is_saved else None
    if name in redirects.skeletons:
        return _load(str(redirects.skeletons[name]), source, layers, kind, weights=False, offline=True)
    if not redirects.local_files_only and re.search("@[0-9a-f]{40}$", source):
        # A commit never changes, so a cached copy of it needs no network.
        with suppress(CheckpointError):
            return _load(source, source, layers, kind, weights=True, offline=True)
    if not redirects.local_files_only and not constants.HF_HUB_OFFLINE:
        _announce_download(source)
    return _load(source, source, layers, kind, weights=True, offline=redirects.local_files_only)


def _announce_download(source: str) -> None:
    """Say what a pretrained model is about to fetch. The hub's client then shows the progress."""
    name, revision = split_revision(source)
    sizes = {model.backbone: model.download_megabytes for model in list_models()}
    if (
        name in sizes
        and not Path(name).is_dir()
        and not try_to_load_from_cache(name, WEIGHTS_FILE, revision=revision)
    ):
        logger.info(
            "downloading %s (%s MB) from the Hugging Face hub, once, into %s",
            name,
            f"{sizes[name]:,}",
            constants.HF_HUB_CACHE,
        )


def load_tokenizer(location: str, *, offline: bool = False) -> Any:
    """The tokenizer of a folder, a hub id, or `id@revision`."""
    with _loading("tokenizer of", location, offline) as (name, where):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
    # Without its files, transformers quietly builds a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) or not tokenizer.is_fast:
        raise CheckpointError(f"{location} has no usable tokenizer; it needs a tokenizer.json")
    return tokenizer


def load_classifier(source: str) -> Any:
    """A backbone that has just been loaded, with its classification head; None if that has no weights."""
    with _loading("classifier", source, True) as (name, where):
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, dtype=torch.float32, use_kernels=False, output_loading_info=True, return_dict=True, **where
        )
    return None if report["missing_keys"] else model


@contextmanager
def _loading(what: str, location: str, offline: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """Give the arguments of `from_pretrained`, and turn whatever it raises into a `CheckpointError`."""
    name, revision = split_revision(location)
    is_folder = Path(name).is_dir()
    try:
        if offline and not is_folder:
            # Given a hub id, transformers makes requests even with `local_files_only`.
            name = str(hub_file(name, "config.json", revision, True).parent)
        with quiet_transformers():
            yield name, {"revision": revision, "local_files_only": offline, "trust_remote_code": False}
    except OptionError:  # our own refusal, which already names its cause
        raise
    except Exception as error:  # transformers passes on the errors of several libraries
        cause = hub_failure(error, "check its files") if is_folder else hub_failure(error)
        # When transformers cannot read a SentencePiece file, it tries tiktoken and reports only that.
        if re.search("tiktoken|sentencepiece|Error parsing line", cause):
            cause = "its SentencePiece file could not be read; pip install sentencepiece protobuf"
        raise CheckpointError(f"cannot load the {what} {location}: {cause}") from error


def _load(
    location: str, source: str, layers: int | None, kind: Kind | None, *, weights: bool, offline: bool
) -> Pretrained:
    """`kind` is None for a new model's backbone, which is tried out. A saved model's is not."""
    name, revision = split_revision(location)
    if not Path(name).is_dir() and (name[:1] in "./~" or name.count("/") > 1 or not weights):
        raise CheckpointError(f"the backbone folder {name} does not exist")
    missing: list[str] = []
    with _loading("backbone", location, offline) as (path, where):
        config = transformers.AutoConfig.from_pretrained(path, **where)
        labels = _trained_labels(name, config) if kind is None else 0
        is_bart = bart.is_bart(config)
        if is_bart:
            config = bart.encoder_config(config)
        if getattr(config, "hidden_act", None) == "gelu_new":
            config.hidden_act = "gelu_pytorch_tanh"  # the same function in one pass over memory
        config.return_dict = True
        if layers is not None:
            _keep_lowest_layers(config, layers, source)
        if weights:
            # With kernels on, a model on CUDA fetches and runs code from the hub when its mode changes.
            model, report = transformers.AutoModel.from_pretrained(
                path,
                config=config,
                dtype=torch.float32,
                use_kernels=False,
                output_loading_info=True,
                key_mapping=bart.weight_names() if is_bart else None,
                **where,
            )
            missing = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
            if is_bart:
                bart.fill_segment_table(model, missing)
        else:
            with no_init_weights():
                model = transformers.AutoModel.from_config(
                    config, dtype=torch.float32, trust_remote_code=False
                )
        reader = text_reader(model)
    path_of_reader = next(
        f"{path}." if path else "" for path, part in model.named_modules() if part is reader
    )
    if missing := [key for key in missing if key.startswith(path_of_reader)]:
        raise CheckpointError(f"the backbone {location} lacks {len(missing)} weights, such as {missing[0]}")
    tokenizer = load_tokenizer(location, offline=offline)
    kind = kind or find_kind(location, reader, tokenizer)
    if kind == "causal":
        reader.config.use_cache = False  # it serves only generation, and holds every layer's keys and values
    if weights and not Path(name).is_dir():
        cached = try_to_load_from_cache(name, "config.json", revision=revision)
        source = f"{name}@{Path(cached).parent.name}" if isinstance(cached, str) else source
    return Pretrained(reader, model.config, tokenizer, source, weights, kind, labels)


def _trained_labels(name: str, config: Any) -> int:
    """How many outputs its fine-tuned head has. A pretraining head does not count."""
    if any(model.backbone == name for model in list_models()):
        return 0  # the library chose these itself, for their encoders
    if any(stated.endswith("ForSequenceClassification") for stated in config.architectures or ()):
        return int(config.num_labels)
    # A CrossEncoder may also keep its head in modules of its own, or score with a language model's.
    settings = Path(name) / "config_sentence_transformers.json"
    return int(settings.is_file() and json.loads(settings.read_bytes()).get("model_type") == "CrossEncoder")


def _keep_lowest_layers(config: Any, layers: int, source: str) -> None:
    check_count("backbone_layers", layers)
    if not hasattr(config, "num_hidden_layers"):
        raise OptionError(f"{source} is made of several models; drop backbone_layers")
    if layers > config.num_hidden_layers:
        raise OptionError(f"backbone_layers is {layers}, but {source} has only {config.num_hidden_layers}")
    # ALBERT spreads its groups of weights over whatever depth it is given.
    if getattr(config, "num_hidden_groups", 1) > 1:
        raise OptionError(f"the layers of {source} share several groups of weights; drop backbone_layers")
    # Some configs list a setting for each layer, such as its kind of attention.
    for name, value in list(vars(config).items()):
        if isinstance(value, list) and len(value) == config.num_hidden_layers:
            setattr(config, name, value[:layers])
    config.num_hidden_layers = layers
