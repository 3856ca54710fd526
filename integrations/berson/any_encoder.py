"""Any registered encoder inside the authors' model, in place of its BERT and its pooling.

An encoder has its own tokenizers, and may read a whole paragraph at once. So the text itself travels through
their batches, as bytes where token ids would be, and is encoded where they would pool BERT's states.
"""

import copy
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import Tensor, nn

from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import create_with_defaults, required_vectors
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.hosts.saving import distinct_backbones
from pairwise_plugins.hosts.weights import check_tensors
from pairwise_plugins.integrations import _bert_checkpoint as stock
from pairwise_plugins.integrations.berson import saved_run
from pairwise_plugins.integrations.berson.features import shuffled_paragraph
from pairwise_plugins.integrations.berson.host import BersonHost
from pairwise_plugins.integrations.berson.weight_names import POOLING
from pairwise_plugins.registry import create_host
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.wrong_objects import wrong_object
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import present


def choose_classes(model_class: Any, tokenizer_class: Any, args: Namespace) -> tuple[Any, Any]:
    """The model and tokenizer classes for a run of the authors' script, which calls this once patched.

    They are the given ones, unless `args.encoder` is set or the run reads a model that was saved with one.
    """
    folders = [args.model_name_or_path] if args.do_train else [args.model_name_or_path, args.output_dir]
    if args.encoder or any(saved_run.read_settings(Path(folder)) for folder in folders):
        return type(model_class.__name__, (WithEncoder, model_class), {}), TextTokenizer
    if args.encoder_options:
        raise OptionError("the encoder's options were given, but no encoder")
    return model_class, tokenizer_class


class TextTokenizer:
    """Stands in for their tokenizer. Row k of a paragraph's pairs holds sentence k in UTF-8."""

    pad_token = ""
    #: Keeps these features apart from the token ids that their own tokenizer has cached.
    cache_suffix = "_text"

    @classmethod
    def from_pretrained(cls, name: StrPath, *, do_lower_case: bool | None = None) -> Self:
        """There is nothing to read. The encoder's tokenizers keep their own casing."""
        return cls()

    def save_pretrained(self, folder: StrPath) -> None:
        """The real tokenizers are saved with the encoder."""

    def convert_tokens_to_ids(self, tokens: list[str]) -> list[int]:
        """Their code asks only for the id of `pad_token`."""
        return [0] * len(tokens)

    def encode_plus(
        self,
        text: str | Sequence[str],
        text_pair: None = None,
        add_special_tokens: bool = True,
        max_length: int | None = None,
    ) -> dict[str, Any]:
        """Shuffle the paragraph `text[0]`, whose sentences `<eos>` joins. The encoder does any truncating."""
        sentences, features = shuffled_paragraph(text, text_pair, add_special_tokens, None)
        if len(sentences) == 1:
            # Its text needs a row. This pair's scores are constant, so nothing is learnt from its label.
            features |= {"pairs_list": [[0, 0]], "pairwise_labels": [0], "pairs_num": 1}
        rows = [list(sentence.encode()) for sentence in sentences]
        rows += [[] for _ in range(features["pairs_num"] - len(rows))]
        return features | {
            "input_ids": rows,
            "masked_ids": [[1] * len(row) for row in rows],
            "token_type_ids": [[0] * len(row) for row in rows],
            "sep_positions": [[0, 0] for _ in rows],
            "max_sample_len": max(map(len, rows)),
        }


class PassText(nn.Module):
    """Stands in for `model.bert`, whose two results their code hands on to the pooling."""

    def forward(self, input_ids: Tensor, attention_mask: Tensor, **_: Any) -> tuple[Tensor, Tensor]:
        """The bytes [B*P,L] and their mask, as they came."""
        return input_ids, attention_mask


class EncodeText(nn.Module):
    """Stands in for `model.two_level_encoder`. The encoder is in a `pairwise` host, which can save it."""

    def __init__(self, encoder: PairEncoder) -> None:
        super().__init__()
        self.host = cast(NeuralHost, create_host("pairwise", encoder=encoder))
        distinct_backbones(self.host)  # a model that cannot be saved is refused before it trains

    def forward(
        self,
        text: Tensor,
        pairs_list: Tensor,
        passage_length: Tensor,
        pairs_num: Tensor,
        sep_positions: Tensor,
        cuda: object,
        mask_cls: Tensor,
        is_text: Tensor,
    ) -> tuple[Tensor, ...]:
        """From the bytes [B*P,L] and the pairs' slots [B,P,2], what their pooling returns.

        That is sentence vectors [B,N,H], pair vectors [B,N,N,H], the listed pairs' two class scores [B*P,2],
        and all pairs' scores [B,N,N,2] three times, of which their code uses the first.
        """
        count, width = pairs_list.shape[:2]
        rows, sizes = text.view(count, width, -1).cpu(), is_text.view(count, width, -1).sum(2).tolist()
        paragraphs = [
            tuple(bytes(rows[at, slot, : sizes[at][slot]].tolist()).decode() for slot in range(length))
            for at, length in enumerate(passage_length.tolist())
        ]
        sentences, pairs, logits = self._encode(paragraphs)
        # A softmax of (0, logit) is the sigmoid of the logit, with class 1 for "the first precedes".
        scores = torch.stack([torch.zeros_like(logits), logits], dim=-1)
        batch = torch.arange(count, device=scores.device)[:, None]
        listed = scores[batch, pairs_list[..., 0], pairs_list[..., 1]].flatten(0, 1)
        return sentences, pairs, listed, scores, scores, scores

    def _encode(self, paragraphs: list[tuple[str, ...]]) -> tuple[Tensor, Tensor, Tensor]:
        """Sentence vectors [B,N,H], pair vectors [B,N,N,H] and logits [B,N,N], zero where they mean nothing.

        The encoder sees the text as an `Orderer` would show it, so that one that depends on the order of its
        input, such as `joint`, gives the same answers after the import.
        """
        presented = [present(Paragraph(sentences)) for sentences in paragraphs]
        encoding: PairEncoding = self.host.encoder([one.shown.sentences for one in presented])
        count, width = encoding.mask.shape
        origins = [one.origins + list(range(len(one.origins), width)) for one in presented]
        slots = torch.tensor(origins, device=encoding.mask.device).argsort(1)
        batch = torch.arange(count, device=slots.device)[:, None]
        grid = batch[:, :, None], slots[:, :, None], slots[:, None, :]
        return (
            required_vectors(encoding, "sentences")[batch, slots],
            required_vectors(encoding, "pairs")[grid],
            encoding.logits.masked_fill(~encoding.pair_mask, 0)[grid],
        )


class WithEncoder(nn.Module):
    """Mixed into their model class, whose paragraph encoder, decoder, loss and search stay as they are."""

    config: Any
    config_class: Any
    settings: saved_run.RunSettings
    two_level_encoder: EncodeText

    @classmethod
    def from_pretrained(cls, name: StrPath, *, args: Namespace, config: Any = None, **_: Any) -> Self:
        """The model that `save_pretrained` wrote in `name`; or, if a `config` is given, a new one."""
        folder = Path(name)
        if config is not None and not args.do_train and saved_run.read_settings(Path(args.output_dir)):
            folder = Path(args.output_dir)  # a run that only evaluates needs no new model
        if settings := saved_run.read_settings(folder):
            return cls._reload(folder, settings, args)
        if config is None:
            raise CheckpointError(f"{folder} was not trained with an encoder of this library; name none")
        if not isinstance(args.encoder_options, dict):
            raise wrong_object("the encoder's options must be a JSON object", args.encoder_options)
        defaults = {**BersonHost.encoder_defaults, "max_sentence_length": args.max_seq_length}
        encoder = create_with_defaults(args.encoder, args.encoder_options, defaults)
        return cls._around(encoder, config, args)

    @classmethod
    def _reload(cls, folder: Path, settings: saved_run.RunSettings, args: Namespace) -> Self:
        if args.encoder not in (None, settings.encoder) or args.encoder_options not in (
            {},
            settings.encoder_options,
        ):
            raise OptionError(
                f"{folder} was trained with the encoder {settings.encoder!r} and the options "
                f"{settings.encoder_options}; name the same ones, or none"
            )
        trained = Namespace(**vars(args) | settings.model_dump(exclude=saved_run.FREE_SETTINGS))
        config = cls.config_class.from_pretrained(str(folder))
        model = cls._around(saved_run.read_encoder(folder), config, trained)
        path, weights = stock.find_weights(folder)
        check_tensors(weights, model._own_weights(), path)
        model.load_state_dict(weights, strict=False)
        return model

    @classmethod
    def _around(cls, encoder: PairEncoder, config: Any, args: Namespace) -> Self:
        """Their model at the encoder's width, with new weights outside the encoder, in evaluation mode."""
        settings = saved_run.RunSettings(
            **{key: getattr(args, key) for key in saved_run.RunSettings.model_fields}
        )
        # Whatever the import would refuse is refused now, before any training.
        settings.host_around(encoder)
        config = copy.copy(config)
        # Their constructor builds a BERT, which is about to go, and redraws every weight that it finds.
        config.hidden_size, config.num_hidden_layers, config.vocab_size = encoder.hidden_size, 0, 1
        model = cls(config, args)
        model.bert, model.two_level_encoder, model.settings = PassText(), EncodeText(encoder), settings
        return model.eval()

    def save_pretrained(self, save_directory: StrPath) -> None:
        """Write their config and weights as usual, and the encoder as a model of this library beside them."""
        host, config = self.two_level_encoder.host, self.config.to_dict()
        saved_run.write(Path(save_directory), host, self._own_weights(), config, self.settings)

    def _own_weights(self) -> dict[str, Tensor]:
        return {name: t for name, t in self.state_dict().items() if not name.startswith(POOLING)}
