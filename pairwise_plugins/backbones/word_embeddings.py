"""A pretrained model's tokenizer and word embeddings, without its layers."""

from torch import Tensor
from torch.nn import functional

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.backbones.token_batch import TokenBatch
from pairwise_plugins.support.files import StrPath


class WordEmbeddings(Backbone):
    """A `Backbone` whose `model` keeps only its table, and is saved and frozen like any other."""

    def __init__(self, name: StrPath) -> None:
        super().__init__(name)
        table = self.model.get_input_embeddings()
        for part in dict(self.model.named_children()) | dict(self.model.named_parameters(recurse=False)):
            delattr(self.model, part)
        self.model.word_embeddings = table
        self.hidden_size = table.embedding_dim

    def forward(self, tokens: TokenBatch, *, first_only: bool = False) -> Tensor:
        """Each token's embedding [R,L,H], normalised, since a transformer's are very small."""
        states = functional.layer_norm(self.model.word_embeddings(tokens.input_ids), [self.hidden_size])
        return self.row_states(states, tokens)[:, None] if first_only else states
