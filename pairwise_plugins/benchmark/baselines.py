"""The usual methods to score sentence pairs, holding the very weights of one of our pair encoders."""

import tempfile
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from pairwise_plugins.backbones.loading import quiet_transformers
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.errors import OptionError, import_extra
from pairwise_plugins.support.hub import split_revision

Pair = tuple[str, str]


class StockModel:
    """sentence-transformers' `CrossEncoder`, and the stock classifier inside it."""

    def __init__(self, encoder: LocalPair, device: torch.device) -> None:
        library = import_extra("sentence_transformers", "the benchmark")
        backbone = encoder.backbone
        pooler = {"bert": "pooler.dense", "albert": "pooler"}.get(backbone.model.config.model_type)
        if pooler is None or backbone.pooler is None:
            raise OptionError(f"the benchmark needs a BERT or an ALBERT, and {backbone.name} is neither")
        self.device, self.max_length = device, encoder.max_length
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, quiet_transformers():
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
            self.cross_encoder: Any = library.CrossEncoder(
                folder,
                device=str(device),
                max_length=self.max_length,
                local_files_only=True,
                model_kwargs={"use_kernels": False},
            )
        self.classifier: Any = self.cross_encoder.model
        self.tokenizer: Any = self.cross_encoder.tokenizer
        # ALBERT's tokenizer leaves out the segment ids unless asked, and the logits would differ.
        self.tokenizer.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]

    def predict(self, pairs: Sequence[Pair], batch_size: int) -> Tensor:
        """The logits [P] by `CrossEncoder.predict`."""
        logits: Tensor = self.cross_encoder.predict(
            pairs,
            batch_size=batch_size,
            activation_fn=torch.nn.Identity(),
            show_progress_bar=False,
            convert_to_tensor=True,
        )
        return logits.float().cpu()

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
