"""SE-Graph's context (Yin et al. 2019): a recurrent network over sentences and their shared entities."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from pairwise_plugins.data import Paragraph
from pairwise_plugins.encoders import PairEncoding
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.pointer.contexts import mean_sentence
from pairwise_plugins.lapata.parsing import Parser
from pairwise_plugins.lapata.words import lemma, part_of_speech
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.text.paragraph import Word

SUBJECT, OBJECT, OTHER = range(3)
# In spaCy's scheme and in Universal Dependencies.
_ROLES = dict.fromkeys(("nsubj", "nsubjpass"), SUBJECT) | dict.fromkeys(
    ("obj", "dobj", "iobj", "dative"), OBJECT
)
# Entities' embeddings are looked up by a hash of their names, so that any encoder will do.
_BUCKETS = 8192
#: A sentence's candidate entities, each with a role.
Mentions = Iterable[tuple[str, int]]


def noun_mentions(parse: Sequence[Word]) -> Mentions:
    """The lemma and role of each noun."""
    nouns = (word for word in parse if part_of_speech(word) in ("NOUN", "PROPN"))
    return [(lemma(word), _ROLES.get(word.relation.partition(":")[0], OTHER)) for word in nouns]


def shared_entities(sentences: Iterable[Mentions]) -> dict[str, dict[int, int]]:
    """The entities of two sentences or more: for each, its highest role in each sentence that has it."""
    roles: dict[str, dict[int, int]] = defaultdict(dict)
    for index, mentions in enumerate(sentences):
        for name, role in mentions:
            roles[name][index] = min(role, roles[name].get(index, OTHER))
    return {name: found for name, found in sorted(roles.items()) if len(found) > 1}


class EntityGraph(nn.Module):
    """`entities` are the "nouns" of a paragraph's parses, or all its "words", which needs no parser."""

    def __init__(self, size: int, rounds: int, entities: str, parser: str | None) -> None:
        super().__init__()
        check_choice("entities", entities, ("nouns", "words"))
        if not isinstance(parser, str | None):
            raise OptionError(f"parser must be the name or folder of a spaCy model, not {parser!r}")
        self.rounds, self.entities, self._parser_name = rounds, entities, parser
        entity, role = max(size // 2, 1), max(size // 6, 1)
        self.names, self.roles = nn.Embedding(_BUCKETS, entity), nn.Embedding(3, role)
        nn.init.normal_(self.names.weight, std=0.1)
        self.to_sentence = nn.Linear(size + entity + role, entity + role)
        self.to_entity = nn.Linear(size + entity + role, size + role)
        self.sentence_cell = nn.GRUCell(3 * size + entity + role, size)
        self.entity_cell = nn.GRUCell(entity + 2 * size + role, entity)
        self.paragraph_cell = nn.GRUCell(size + entity, size)

    def forward(self, sentences: Tensor, encoding: PairEncoding) -> tuple[Tensor, Tensor]:
        """The batch's E entities and K edges stand in flat lists, which may be empty."""
        count, width = encoding.mask.shape
        nodes, edges, links = self._graph(encoding.paragraphs, width)
        owners, buckets = nodes.to(sentences.device).unbind(1)
        slots, members, roles = edges.to(sentences.device).unbind(1)
        names, roles, links = self.names(buckets), self.roles(roles), links.to(sentences)
        states, entities = torch.zeros_like(sentences), torch.zeros_like(names)
        paragraph = states[:, 0]
        sizes = _summed(torch.ones_like(names), owners, count) + 1
        for _ in range(self.rounds):
            its_sentence, its_entity = states.flatten(0, 1)[slots], entities[members]
            edge = torch.cat([its_sentence, its_entity, roles], dim=-1)
            from_entity = self.to_sentence(edge).sigmoid() * torch.cat([its_entity, roles], dim=-1)
            from_sentence = self.to_entity(edge).sigmoid() * torch.cat([its_sentence, roles], dim=-1)
            heard = _summed(from_entity, slots, count * width).unflatten(0, (count, width))
            inputs = torch.cat([sentences, links @ states, heard, paragraph[:, None].expand_as(states)], -1)
            states = self.sentence_cell(inputs.flatten(0, 1), states.flatten(0, 1)).unflatten(
                0, (count, width)
            )
            inputs = torch.cat([names, _summed(from_sentence, members, len(names)), paragraph[owners]], -1)
            entities = self.entity_cell(inputs, entities)
            means = mean_sentence(states, encoding.mask), _summed(entities, owners, count) / sizes
            paragraph = self.paragraph_cell(torch.cat(means, dim=-1), paragraph)
        return states, paragraph

    def _graph(self, paragraphs: Sequence[Paragraph], width: int) -> tuple[Tensor, Tensor, Tensor]:
        """(paragraph, bucket) [E,2]; (flat slot, entity, role) [K,3]; and the linked sentences [B,N,N]."""
        nodes: list[tuple[int, int]] = []
        edges: list[tuple[int, int, int]] = []
        links = torch.zeros(len(paragraphs), width, width)
        for index, sentences in enumerate(self._mentions(paragraphs)):
            for name, roles in shared_entities(sentences).items():
                edges += [(index * width + slot, len(nodes), role) for slot, role in roles.items()]
                nodes.append((index, zlib.crc32(name.encode()) % _BUCKETS))
                slots = torch.tensor([*roles])
                links[index, slots[:, None], slots] = 1
        links.diagonal(0, 1, 2).zero_()
        return torch.tensor(nodes).long().view(-1, 2), torch.tensor(edges).long().view(-1, 3), links

    def _mentions(self, paragraphs: Sequence[Paragraph]) -> list[list[Mentions]]:
        if self.entities == "words":
            return [
                [[(word, OTHER) for word in re.findall(r"\w+", text.lower())] for text in one.sentences]
                for one in paragraphs
            ]
        unparsed = [text for one in paragraphs if one.parses is None for text in one.sentences]
        parses = dict(self._parser.parse(unparsed)) if unparsed else {}
        return [
            [*map(noun_mentions, one.parses or [parses[text] for text in one.sentences])]
            for one in paragraphs
        ]

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self._parser_name)


def _summed(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """The sums [count,H] of `values` [K,H], by their `groups` [K]."""
    return values.new_zeros(count, values.shape[1]).index_add(0, groups, values)
