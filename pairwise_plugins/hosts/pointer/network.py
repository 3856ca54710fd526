"""A `Pointer` of three parts: a history that reads the prefix, the candidates' keys, and a score."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pairwise_plugins.encoders import PairEncoding
from pairwise_plugins.hosts.pointer.keys import NO_SLOT, Keys, Tables
from pairwise_plugins.hosts.pointer.prefixes import State, select

SCORES = ("additive", "bilinear", "relu")


class Memory(NamedTuple):
    """What the history and the keys have each prepared from the paragraphs."""

    history: Tables
    keys: Tables


class History(nn.Module):
    """Reads the placed sentences. The first tensor of its state, [B,S,H], is the pointer's query."""

    def prepare(self, sentences: Tensor, in_context: Tensor, paragraph: Tensor, mask: Tensor) -> Tables:
        """From `sentences` and `in_context` [B,N,H], the `paragraph` [B,H] and `mask` [B,N]."""
        return sentences, paragraph

    def start(self, tables: Tables) -> State:
        """The state of the empty prefix."""
        raise NotImplementedError

    def advance(self, tables: Tables, state: State, slots: Tensor) -> State:
        """The state after each prefix has been extended by its one of `slots` [B,S]."""
        raise NotImplementedError


class LstmHistory(History):
    """An LSTM that starts from the paragraph's vector, and reads zeros and then each placed sentence."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(size, size)

    def start(self, tables: Tables) -> State:
        zeros = torch.zeros_like(tables[1])
        return tuple(part[:, None] for part in self.lstm(zeros, (tables[1], zeros)))

    def advance(self, tables: Tables, state: State, slots: Tensor) -> State:
        placed, hidden, cell = (part.flatten(0, 1) for part in (select(tables[0], slots), *state))
        return tuple(part.unflatten(0, slots.shape) for part in self.lstm(placed, (hidden, cell)))


class PointerNetwork(nn.Module):
    """With q = W h + b, `score` is v.tanh(q + k) ("additive"), q.k ("bilinear") or relu(q).relu(k) ("relu").

    A state is the latest two slots [B,S,2], the last one last, and then the history's own.
    """

    def __init__(self, size: int, history: History, keys: Keys, score: str) -> None:
        super().__init__()
        self.history, self.keys = history, keys
        self.query = nn.Linear(size, size)
        self.activation = nn.ReLU() if score == "relu" else nn.Identity()
        # A bias here would cancel in the softmax.
        self.score = nn.Linear(size, 1, bias=False) if score == "additive" else None

    def remember(
        self, sentences: Tensor, in_context: Tensor, paragraph: Tensor, encoding: PairEncoding
    ) -> Memory:
        """Prepare from `sentences` and `in_context` [B,N,H], and the `paragraph` [B,H]."""
        return Memory(
            self.history.prepare(sentences, in_context, paragraph, encoding.mask),
            self.keys.prepare(sentences, in_context, encoding),
        )

    def start(self, memory: Memory) -> State:
        """The state of the empty prefix."""
        state = self.history.start(memory.history)
        return torch.full((len(state[0]), 1, 2), NO_SLOT, device=state[0].device), *state

    def advance(self, memory: Memory, state: State, slots: Tensor) -> State:
        """The state after each prefix has been extended by its one of `slots` [B,S]."""
        latest = torch.stack([state[0][:, :, 1], slots], dim=-1)
        return latest, *self.history.advance(memory.history, state[1:], slots)

    def next_logits(self, memory: Memory, state: State, unplaced: Tensor) -> Tensor:
        """Each slot's score as the next [B,S,N], given the `unplaced` sentences [B,S,N]."""
        query, keys = self.query(state[1])[:, :, None], self.keys(memory.keys, state[0], unplaced)
        if self.score is None:
            logits: Tensor = (self.activation(query) * self.activation(keys)).sum(-1) / keys.shape[-1] ** 0.5
        else:
            logits = self.score((query + keys).tanh()).squeeze(-1)
        return logits
