"""A backbone and a tokenizer to put into a copy of the authors' code, in place of its BERT.

They keep the authors' pooling. `any_encoder` replaces that too, and so takes an ensemble or a plugin.
"""

import copy
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from pairwise_plugins.backbones.loading import LEGACY_TOKENIZER_FILES, load_tokenizer, quiet_transformers
from pairwise_plugins.backbones.token_batch import BatchBuilder
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.errors import CheckpointError, InputError, OptionError
from pairwise_plugins.integrations import _bert_checkpoint as stock
from pairwise_plugins.integrations.berson.features import shuffled_paragraph
from pairwise_plugins.support.files import StrPath, publish, staging_folder
from pairwise_plugins.support.options import check_count
from pairwise_plugins.support.wrong_objects import wrong_object
from pairwise_plugins.text.tokens import TokenRow, fit_pair

# Where a module stores its submodules, parameters and buffers.
_TABLES = ("_modules", "_parameters", "_buffers")


class BersonBackbone(nn.Module):
    """Stands in for `model.bert`. Assign it after the model is built, which redraws every weight it has.

    Its parts are the stock model's own, less the pooler, so its weights have the stock names.
    """

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        backbone.check_bidirectional()
        model = backbone.model
        self._name, self._max_length = backbone.name, backbone.max_length
        self._takes_segments = backbone.takes_segments
        shell = copy.copy(model)
        for table in _TABLES:
            getattr(self, table).update(getattr(model, table))
            vars(shell)[table] = dict.fromkeys(getattr(model, table))
        self._non_persistent_buffers_set = set(model._non_persistent_buffers_set)
        # The stock model without its submodules. The tuple keeps torch from registering it as one.
        self._shell = (shell,)
        self.training = model.training

    @classmethod
    def from_pretrained(cls, name: StrPath) -> Self:
        """One BERT-like model, by folder, hub id or `id@revision`, in evaluation mode."""
        return cls(Backbone(name)).eval()

    @property
    def config(self) -> Any:
        """The transformer's config. Its `hidden_size` must be that of the model around it."""
        return self._shell[0].config

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        head_mask: None = None,
    ) -> tuple[Tensor, Tensor]:
        """R rows [R,L] -> their token states [R,L,H], and those at position 0 [R,H], with no pooler."""
        if head_mask is not None:
            raise OptionError("this backbone cannot mask attention heads; pass head_mask=None")
        if input_ids.shape[1] > self._max_length:
            raise InputError(
                f"a pair has {input_ids.shape[1]} tokens, but {self._name} reads at most "
                f"{self._max_length}; lower max_seq_length"
            )
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask.clone()
        # Rows that only pad the batch need something to attend to, or some attention kernels give NaN.
        mask[:, 0] = 1
        segments = {"token_type_ids": token_type_ids} if self._takes_segments else {}
        states = self._stock_model()(
            input_ids=input_ids,
            attention_mask=mask,
            output_attentions=False,
            output_hidden_states=False,
            return_dict=True,
            **segments,
        ).last_hidden_state
        return states, states[:, 0]

    def _stock_model(self) -> Any:
        """The shell around this module's present parts, which in a DataParallel replica are its own."""
        model = copy.copy(self._shell[0])
        for table in _TABLES:
            vars(model)[table] = {name: getattr(self, name) for name in getattr(model, table)}
        model.training = self.training
        return model


class BersonTokenizer:
    """Stands in for the authors' tokenizer, which also shuffles a paragraph and builds its pairs.

    Shuffles come from `seed`, or without one from Python's global generator, which `random.seed` sets.
    """

    def __init__(self, tokenizer: Any, *, seed: int | None = None) -> None:
        self._tokenizer = tokenizer
        self._rows = BatchBuilder(tokenizer)
        self._random = None if seed is None else random.Random(seed)

    @classmethod
    def from_pretrained(
        cls, name: StrPath, *, seed: int | None = None, do_lower_case: bool | None = None
    ) -> Self:
        """A backbone's tokenizer, or a saved one. It keeps its own casing, whatever `do_lower_case` says."""
        if not isinstance(name, str | Path):
            raise wrong_object("this tokenizer suits one backbone, as a hub id or a folder", name)
        folder = Path(name).expanduser()
        # The authors' checkpoints name no kind of model, which transformers needs to choose a tokenizer.
        if stock.has_plain_vocabulary(folder):
            return cls(stock.read_tokenizer(folder), seed=seed)
        try:
            return cls(load_tokenizer(str(name)), seed=seed)
        except CheckpointError as error:
            if folder.is_dir() and not (folder / "tokenizer.json").is_file():
                raise CheckpointError(f"{name} needs a tokenizer.json, or a BERT's vocab.txt") from error
            raise

    @property
    def pad_token(self) -> str:
        """The backbone's own padding token, such as ALBERT's `<pad>`."""
        return str(self._tokenizer.pad_token)

    def convert_tokens_to_ids(self, tokens: str | list[str]) -> Any:
        """The id of a token, or the ids of a list of them."""
        return self._tokenizer.convert_tokens_to_ids(tokens)

    def save_pretrained(self, folder: StrPath) -> None:
        """Replace the tokenizer in `folder`, leaving the model's files as they are."""
        with staging_folder(Path(folder)) as staging, quiet_transformers():
            self._tokenizer.save_pretrained(staging)
            written = [path.name for path in staging.iterdir() if path.is_file()]
            publish([(staging / name, Path(folder) / name) for name in written])
        for name in set(LEGACY_TOKENIZER_FILES).difference(written):
            (Path(folder) / name).unlink(missing_ok=True)

    def encode_plus(
        self,
        text: str | Sequence[str],
        text_pair: None = None,
        add_special_tokens: bool = True,
        max_length: int | None = None,
    ) -> dict[str, Any]:
        """Shuffle the paragraph `text[0]`, whose sentences `<eos>` joins, and encode its ordered pairs.

        `max_length` caps each sentence. The result has plain, unpadded lists under the authors' keys.
        """
        if max_length is not None:
            check_count("max_length", max_length)
        sentences, features = shuffled_paragraph(text, text_pair, add_special_tokens, self._random)
        tokens = [whole[:max_length] for whole in self._rows.tokenize(sentences)]
        rows = [self._pair_row(tokens[i], tokens[j]) for i, j in features["pairs_list"]]
        return features | {
            "input_ids": [row.input_ids for row in rows],
            "masked_ids": [[1] * len(row) for row in rows],
            "token_type_ids": [row.segment_ids for row in rows],
            "sep_positions": [[row.sentence_ids.index(1) - 1, len(row) - 1] for row in rows],
            "max_sample_len": max(map(len, rows), default=0),
        }

    def _pair_row(self, first: list[int], second: list[int]) -> TokenRow:
        room = int(self._tokenizer.model_max_length) - self._rows.special_count(2)
        kept_first, kept_second = fit_pair(len(first), len(second), room)
        return self._rows.row([first[:kept_first], second[:kept_second]])
