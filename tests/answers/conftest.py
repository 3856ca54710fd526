"""Hosts of every kind without a model, and the enumeration that is their oracle."""

import hashlib
import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.host import Scores


def number(*key):
    """A fixed number from -1.5 to 1.5 for any key."""
    digest = hashlib.blake2b(repr(key).encode(), digest_size=4).digest()
    return int.from_bytes(digest) / 2**32 * 3 - 1.5


class FakeHost:
    """Scores depend on the texts alone. Kinds: crf (four terms), links (no matrix), pairs and steps."""

    def __init__(self, kind, scale=1.0):
        self.kind, self.scale, self.calls = kind, scale, 0

    def term(self, *key):
        return self.scale * number(*key)

    def pair(self, a, b):
        return 1 / (1 + math.exp(self.term("pair", b, a) - self.term("pair", a, b)))

    def score_paragraphs(self, paragraphs):
        self.calls += 1
        return [self.one(paragraph.sentences) for paragraph in paragraphs]

    def one(self, texts):
        matrix = np.array([[self.pair(a, b) for b in texts] for a in texts])
        if self.kind == "pairs":
            return Scores(matrix)
        if self.kind == "steps":
            return Scores(matrix, stepper=FakeStepper(self, texts))
        tables = [[[self.term(name, a, b) for b in texts] for a in texts] for name in ("before", "next")]
        first, last = ([self.term(name, a) for a in texts] for name in ("first", "last"))
        if self.kind == "links":
            scores = OrderScores(adjacency=tables[1], first=first)
            return Scores(potentials=scores)
        return Scores(matrix, OrderScores(*tables, first, last))

    def log_weight(self, text):
        """Of sentences in this order, written out plainly."""
        pairs = list(itertools.combinations(text, 2))
        if self.kind == "pairs":
            return sum(math.log(self.pair(a, b)) for a, b in pairs)
        if self.kind == "steps":
            return sum(
                self.term(text[:at], text[at])
                - math.log(sum(math.exp(self.term(text[:at], other)) for other in text[at:]))
                for at in range(len(text))
            )
        total = self.term("first", text[0]) + sum(
            self.term("next", *pair) for pair in itertools.pairwise(text)
        )
        if self.kind == "crf":
            total += self.term("last", text[-1]) + sum(self.term("before", *pair) for pair in pairs)
        return total

    def distribution(self, sentences, allowed=lambda order: True, temperature=1.0):
        """The probability of each allowed order of indices."""
        orders = list(filter(allowed, itertools.permutations(range(len(sentences)))))
        logs = np.array([self.log_weight(tuple(sentences[i] for i in order)) for order in orders])
        weights = np.exp((logs - logs.max()) / temperature)
        return dict(zip(orders, weights / weights.sum(), strict=True))


class FakeStepper:
    width = 1000

    def __init__(self, host, texts):
        self.host, self.texts = host, texts

    def start(self):
        return [()]

    def next_scores(self, state):
        rows = np.full((len(state), len(self.texts)), -np.inf)
        for row, prefix in zip(rows, state, strict=True):
            for slot in set(range(len(row))) - set(prefix):
                row[slot] = self.host.term(tuple(self.texts[at] for at in prefix), self.texts[slot])
        return rows - np.logaddexp.reduce(rows, axis=1, keepdims=True)

    def advance(self, state, parents, added):
        return [(*state[parent], slot) for parent, slot in zip(parents, added, strict=True)]


def random_constraints(rng, count):
    """Keywords for `order` that some hidden order meets, and a plain test of an order against them."""
    hidden, given = rng.sample(range(count), count), {}
    if rng.random() < 0.3:
        label = [rng.choice("xy") for _ in range(count)]
        rising = {name: [index for index in range(count) if label[index] == name] for name in "xy"}
        hidden, given["sources"] = [rising[label[index]].pop(0) for index in hidden], label
    if rng.random() < 0.4:
        given["first"] = hidden[0]
    if rng.random() < 0.4:
        given["last"] = hidden[-1]
    given["before"] = [sorted(rng.sample(hidden, 2), key=hidden.index) for _ in range(rng.randint(1, 2))]

    def allowed(order):
        labels = given.get("sources", range(count))
        return (
            given.get("first", order[0]) == order[0]
            and given.get("last", order[-1]) == order[-1]
            and all(order.index(a) < order.index(b) for a, b in given["before"])
            and all(a < b for a, b in itertools.combinations(order, 2) if labels[a] == labels[b])
        )

    return given, allowed


class Unread:
    def score_paragraphs(self, paragraphs):
        pytest.fail("the model was run")


@pytest.fixture(scope="session")
def fakes():
    return SimpleNamespace(Host=FakeHost, Unread=Unread, constraints=random_constraints)


@pytest.fixture(params=["crf", "links", "pairs", "steps"])
def host(request):
    return FakeHost(request.param)
