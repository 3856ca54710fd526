"""The systems' losses, graphs and keys, against plain loops."""

import itertools
import math

import pytest
import torch
from torch.nn.functional import logsigmoid

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import TrainingExample, training_example
from pairwise_plugins.encoders import PairEncoding
from pairwise_plugins.hosts.losses.cross_entropy import DistanceLoss
from pairwise_plugins.hosts.losses.listwise import LOSSES
from pairwise_plugins.hosts.pointer import entity_graph as graph
from pairwise_plugins.hosts.pointer.gated import GatedHistory
from pairwise_plugins.hosts.pointer.keys import PrefixKeys, RelationKeys
from pairwise_plugins.text.paragraph import Word

TEXT = ("third birds sang", "first rain fell", "fourth we left home", "second rain again")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def softmax(values):
    return [math.exp(value) / sum(map(math.exp, values)) for value in values]


def plain_losses(z):
    n = len(z)
    steps, targets = [softmax(z[t:]) for t in range(n - 1)], [1 - t / (n - 1) for t in range(n)]
    margins = [(math.log(p[0]) + sum(math.log(1 - q) for q in p[1:])) / len(p) for p in steps]
    return {
        "listmle": -sum(math.log(p[0]) for p in steps) / (n - 1),
        "margin-listmle": -sum(margins) / (n - 1),
        "listnet": -sum(p * math.log(q) for p, q in zip(softmax(targets), softmax(z), strict=True)),
        "pointwise": sum((a - b) ** 2 for a, b in zip(z, targets, strict=True)) / n,
        "hinge": sum(max(0, 1 - a + b) for a, b in itertools.pairwise(z)) / (n - 1),
    }


@pytest.mark.parametrize("name", LOSSES)
def test_listwise_losses(name):
    scores, lengths = torch.randn(3, 5, requires_grad=True), [5, 2, 3]
    mask = torch.arange(5) < torch.tensor(lengths)[:, None]
    losses = LOSSES[name](scores, mask)
    expected = [plain_losses(row[:n])[name] for row, n in zip(scores.tolist(), lengths, strict=True)]
    assert losses.tolist() == pytest.approx(expected, abs=1e-5)
    losses.sum().backward()
    assert scores.grad.isfinite().all() and not scores.grad[~mask].any()


def test_listmle_is_a_distribution_over_orders():
    scores = torch.randn(4)[torch.tensor(list(itertools.permutations(range(4))))]
    assert (
        -3 * LOSSES["listmle"](scores, torch.ones(24, 4, dtype=bool))
    ).exp().sum().item() == pytest.approx(1)


def test_distance_loss():
    positions, logits = [2, 0, 3, 1], torch.randn(1, 4, 4)
    near, far = [], []
    for i, j in itertools.permutations(range(4), 2):
        is_near = positions[j] - positions[i] in (1, 2)
        (near if is_near else far).append(-logsigmoid(logits[0, i, j] * (1 if is_near else -1)))
    found = DistanceLoss(1, 2)(logits, ~torch.eye(4, dtype=bool)[None], [TrainingExample(TEXT, positions, 0)])
    assert found.item() == pytest.approx((sum(near) / 5 + sum(far) / 7).item() / 2)


def test_a_constraint_graph_keeps_the_stronger_direction(tiny_bert):
    host = create_host(
        "gnn", encoder=create_encoder("cls", backbone=tiny_bert, outputs=["pairs", "sentences"])
    )
    encoding = host.encoder([TEXT, TEXT[:3]])
    encoding.pairs = torch.randn_like(encoding.pairs)
    heads = host.window_heads(encoding.pairs).unbind(-1)
    for found, logits in zip(
        host.graphs(encoding), [(encoding.logits - encoding.logits.mT) / 2, *heads], strict=True
    ):
        assert found.any() and not found.requires_grad
        for b, i, j in itertools.product(range(2), range(4), range(4)):
            is_edge = max(i, j) < 4 - b and logits[b, i, j] > max(logits[b, j, i], 0)
            assert found[b, i, j].item() == pytest.approx(logits[b, i, j].item() if is_edge else 0)


def test_rounding_noise_makes_no_edge_between_copies(tiny_bert):
    encoder = create_encoder("bert", backbone=tiny_bert, outputs=["pairs", "sentences"])
    host = create_host("gnn", encoder=encoder, size=4)
    torch.nn.init.constant_(host.window_heads.weight, 0.1)
    pairs = torch.ones(1, 2, 2, encoder.hidden_size)
    pairs[0, 0, 1] += 1e-6
    graphs = host.graphs(PairEncoding(torch.zeros(1, 2, 2), torch.ones(1, 2, dtype=torch.bool), pairs))
    assert not torch.stack(graphs).any()


def test_keys_follow_the_prefix():
    x, mask = torch.randn(1, 5, 4), torch.ones(1, 5, dtype=bool)
    encoding = PairEncoding(torch.randn(1, 5, 5), mask, torch.randn(1, 5, 5, 4))
    prefix = torch.tensor([[[3, 1]]]), torch.tensor([[[True, False, True, False, True]]])

    keys = PrefixKeys(4)
    weights = (x[0, [1, 3]] @ keys.query(x[0, 2]) / 2).softmax(0)
    expected = keys.key(x[0, 2]) + keys.value(weights @ x[0, [1, 3]])
    torch.testing.assert_close(keys(keys.prepare(x, x, encoding), *prefix)[0, 0, 2], expected)

    keys, expected = RelationKeys(4), 0
    for back, placed in enumerate([1, 3]):
        vector = keys.layers[back](encoding.pairs[0, placed, 2])
        expected += keys.maps[back](torch.cat([vector, keys.heads[back](vector).sigmoid()]))
    relations = torch.cat([encoding.pairs, encoding.logits.sigmoid()[..., None]], -1)[0]
    expected += sum(keys.maps[2](relations[2, j]) + keys.maps[3](relations[j, 2]) for j in (0, 4)) / 5
    torch.testing.assert_close(keys(keys.prepare(x, x, encoding), *prefix)[0, 0, 2], expected)


def test_the_gated_history_is_causal_attention_over_the_prefix():
    history, mask = GatedHistory(8, 2, 2), torch.ones(1, 4, dtype=bool)
    x, context, paragraph = torch.randn(1, 4, 8), torch.randn(1, 4, 8), torch.randn(1, 8)
    tables = history.prepare(x, context, paragraph, mask)
    state = history.start(tables)
    for slot in (2, 0):
        state = history.advance(tables, state, torch.tensor([[slot]]))
    states = torch.cat([paragraph, x[0, [2, 0]]])
    for block, across in zip(history.blocks, history.across, strict=True):
        sources = block.attention.sources(states)
        own = torch.cat([block.attention(states[[t]], sources[: t + 1], mask[0, : t + 1]) for t in range(3)])
        states = block.mix(own, across(states, across.sources(context[0]), mask[0]))
    torch.testing.assert_close(state[0][0, 0], states[-1])


def test_seq2seq_scores_neighbours_by_their_gain_in_likelihood(tiny_bert, monkeypatch):
    monkeypatch.setattr("pairwise_plugins.hosts.seq2seq._LOGITS_PER_GROUP", 3000)
    encoder = create_encoder("lstm", backbone=tiny_bert, size=8, outputs=["sentences"], pair_head=False)
    host = create_host("seq2seq", encoder=encoder, size=8).eval()
    x = encoder([TEXT]).sentences[0]

    def likelihood(index, condition=0):
        ids = torch.tensor(encoder.backbone.tokenizer(TEXT[index])["input_ids"])
        logits = host.words(host.lstm(host.embeddings(ids[:-1]) + condition)[0])
        return logits.log_softmax(1)[range(len(ids) - 1), ids[1:]].mean().item()

    def both(i, j):
        return likelihood(j, host.as_previous(x[i])) + likelihood(i, host.as_next(x[j]))

    found = host.score_paragraphs([Paragraph(TEXT[:2]), Paragraph(TEXT)])[1].potentials
    assert found.precedence is None
    for i, j in itertools.permutations(range(4), 2):
        assert found.adjacency[i, j] == pytest.approx(both(i, j) - likelihood(i) - likelihood(j), abs=1e-4)
    total = both(1, 3) + both(3, 0) + both(0, 2) + sum(map(likelihood, range(4)))
    assert host([TrainingExample(TEXT, [2, 0, 3, 1], 0)]).losses.item() == pytest.approx(
        -total / 10, abs=1e-4
    )


def parsed(*sentences):
    parses = tuple(
        tuple(
            Word(form, form, tag, "_", "_", 0, role) for form, tag, role in map(str.split, text.split(", "))
        )
        for text in sentences
    )
    return Paragraph(tuple(" ".join(word.form for word in parse) for parse in parses), parses=parses)


def test_entities_come_from_the_parses_of_the_shuffled_crop(tiny_bert):
    text = parsed(
        "Tom PROPN nsubj, saw VERB root, cake NOUN dobj",
        "cake NOUN obl, cake NOUN nsubj:pass, saw VERB root",
        "rain NOUN nsubj",
        "tom PROPN obl",
    )
    assert graph.shared_entities(map(graph.noun_mentions, text.parses)) == {
        "cake": {0: graph.OBJECT, 1: graph.SUBJECT},
        "tom": {0: graph.SUBJECT, 3: graph.OTHER},
    }
    nodes, edges, links = graph.EntityGraph(8, 2, "nouns", None)._graph([parsed("a X x"), text], 4)
    assert nodes[:, 0].tolist() == [1, 1] and edges[:, :2].tolist() == [[4, 0], [5, 0], [4, 1], [7, 1]]
    assert links.nonzero().tolist() == [[1, 0, 1], [1, 0, 3], [1, 1, 0], [1, 3, 0]]
    example = training_example(text, max_sentences=3, seed=1, epoch=0, index=0)
    assert [" ".join(word.form for word in parse) for parse in example.parses] == list(example.sentences)

    encoder = create_encoder("lstm", backbone=tiny_bert, size=8, outputs=["sentences"], pair_head=False)
    host = create_host("pointer", encoder=encoder, context="entities", parser="absent").eval()
    bare = TrainingExample(text.sentences, [0, 1, 2, 3], 0, parses=((),) * 4)
    full = TrainingExample(text.sentences, [0, 1, 2, 3], 0, parses=text.parses)
    assert host([bare]).losses != host([full]).losses
    host([bare]).losses.backward()
    assert all(weight.grad is not None for weight in host.parameters())
    with pytest.raises(ValueError, match="no spaCy model 'absent'"):
        Orderer(host).order(TEXT)
