"""The usual methods to score sentence pairs, holding the very weights of one of our pair encoders."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from torch import Tensor

from pairwise_plugins.backbones.loading import quiet_transformers
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.errors import OptionError, import_extra
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.hosts.warm_start import neural_host_class
from pairwise_plugins.registry import create_host
from pairwise_plugins.support.hub import split_revision

Pair = tuple[str, str]


def untrained_host(name: str, encoder: str, options: Mapping[str, Any]) -> NeuralHost:
    """A host on a new encoder, with the same heads each time. Training does not change its work."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        built = create_with_defaults(encoder, options, neural_host_class(name).encoder_defaults)
        return cast(NeuralHost, create_host(name, encoder=built)).eval()


class StockModel:
    """The stock classifier, which is also saved in `folder` for sentence-transformers' `CrossEncoder`."""

    def __init__(self, encoder: LocalPair, device: torch.device, folder: Path) -> None:
        backbone = encoder.backbone
        pooler = {"bert": "pooler.dense", "albert": "pooler"}.get(backbone.model.config.model_type)
        if pooler is None or backbone.pooler is None:
            raise OptionError(f"the benchmark needs a BERT or an ALBERT, and {backbone.name} is neither")
        self.device, self.max_length, self._folder = device, encoder.max_length, folder
        with quiet_transformers():
            # The config is read afresh, as a user would get it: ours has been given a faster GELU.
            name, revision = split_revision(backbone.source)
            config = transformers.AutoConfig.from_pretrained(
                name, revision=revision, num_labels=1, local_files_only=True, trust_remote_code=False
            )
            stock = transformers.AutoModelForSequenceClassification.from_config(config)
            weights = backbone.pooler.state_dict(prefix=f"{pooler}.")
            stock.base_model.load_state_dict(backbone.model.state_dict() | weights)
            stock.classifier.load_state_dict(encoder.head.state_dict())
            stock.save_pretrained(folder)
            backbone.tokenizer.save_pretrained(folder)
        loaded = self.cross_encoder(use_kernels=False)
        self.classifier: Any = loaded.model
        self.tokenizer: Any = loaded.tokenizer

    def cross_encoder(self, backend: str = "torch", **options: Any) -> Any:
        """A new `CrossEncoder`, with these options for its model."""
        with quiet_transformers():
            loaded = import_extra("sentence_transformers", "the benchmark").CrossEncoder(
                str(self._folder),
                device=str(self.device),
                max_length=self.max_length,
                local_files_only=True,
                backend=backend,
                model_kwargs=options,
            )
        # ALBERT's tokenizer leaves out the segment ids unless asked, and the logits would differ.
        loaded.tokenizer.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
        return loaded

    def padded_logits(self, pairs: Sequence[Pair], length: int | None) -> Tensor:
        """The logits [P] of one batch, padded to `length` tokens or else to its longest pair."""
        inputs = self.tokenizer(
            [first for first, _ in pairs],
            [second for _, second in pairs],
            padding="longest" if length is None else "max_length",
            max_length=length or self.max_length,
            truncation=True,
            return_tensors="pt",
        )
        logits: Tensor = self.classifier(**inputs.to(self.device)).logits[:, 0]
        return logits

    def token_count(self, pairs: Sequence[Pair]) -> int:
        """How many tokens the pairs have, without padding."""
        sides = map(list, zip(*pairs, strict=True))
        return sum(map(len, self.tokenizer(*sides, truncation=True, max_length=self.max_length)["input_ids"]))
