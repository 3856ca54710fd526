"""How much of a text a model's tokenizers cannot spell."""

from collections.abc import Sequence
from itertools import islice

from torch import nn

from pairwise_plugins.backbones.lora import named_backbones
from pairwise_plugins.data import Paragraph
from pairwise_plugins.encoders import Backbone


def unknown_shares(encoder: nn.Module, paragraphs: Sequence[Paragraph]) -> list[float]:
    """The fraction of each paragraph's characters that become unknown tokens, for its best backbone."""
    backbones = {backbone.name: backbone for _, backbone in named_backbones(encoder)}
    shares = [_shares(backbone, paragraphs) for backbone in backbones.values()]
    return [min((row[index] for row in shares), default=0.0) for index in range(len(paragraphs))]


def _shares(backbone: Backbone, paragraphs: Sequence[Paragraph]) -> list[float]:
    # Counting tokens would mislead: one unknown token may stand for a whole sentence.
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph.sentences]
    encoded = backbone.tokenizer(
        sentences,
        add_special_tokens=False,
        split_special_tokens=True,
        return_offsets_mapping=True,
        verbose=False,
    )
    unknown = backbone.tokenizer.unk_token_id
    lost = (
        sum(end - start for token, (start, end) in zip(tokens, spans, strict=True) if token == unknown)
        for tokens, spans in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
    )
    sizes = [len("".join(paragraph.sentences).replace(" ", "")) for paragraph in paragraphs]
    return [
        min(sum(islice(lost, len(paragraph))) / max(size, 1), 1.0)
        for paragraph, size in zip(paragraphs, sizes, strict=True)
    ]
