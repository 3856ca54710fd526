"""The host's loss and beam, against plain readings of them."""

import itertools
import random

import pytest
import torch

from pairwise_plugins import Orderer, PairwiseError, create_decoder, create_encoder, create_host
from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.hosts.pointer import beam, prefixes

WORDS = ["rain", "fell", "birds", "sang", "we", "left", "home", "today", "quietly", "again"]


def example(count, seed=0):
    rng = random.Random(seed)
    sentences = rng.sample([" ".join(words) for words in itertools.permutations(WORDS, 2)], count)
    return TrainingExample(tuple(sentences), rng.sample(range(count), count), 0)


def encode(host, examples):
    with torch.no_grad():
        return host.encoder([example.sentences for example in examples])


@torch.no_grad()
def plain_log_probabilities(host, encoding, prefix):
    """log P(next slot) for one unpadded paragraph, a candidate at a time as the paper writes it."""
    pointer, x, count = host.pointer, encoding.sentences[0], encoding.mask.shape[1]
    z = host.paragraph_encoder(encoding.sentences, encoding.mask)[0]
    precedes = encoding.logits[0, :, :, None].sigmoid()
    relations = torch.cat([encoding.pairs[0], 1 - precedes, precedes], dim=-1)
    state = z.mean(0), torch.zeros_like(z[0])
    for read in [torch.zeros_like(x[0]), *x[list(prefix)]]:
        state = pointer.lstm(read, state)
    unplaced, nothing = [k for k in range(count) if k not in prefix], torch.zeros_like(relations[0, 0])
    scores = []
    for k in unplaced:
        history = [relations[prefix[-back], k] if len(prefix) >= back else nothing for back in (1, 2)]
        towards = sum((relations[k, m] for m in unplaced if m != k), nothing) / count
        back = sum((relations[m, k] for m in unplaced if m != k), nothing) / count
        dynamic = pointer.relations(torch.cat([*history, towards, back]))
        scores.append(
            pointer.score((pointer.query(state[0]) + dynamic + pointer.key(torch.cat([x[k], z[k]]))).tanh())
        )
    return dict(zip(unplaced, torch.cat(scores).log_softmax(0).tolist(), strict=True))


@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_batched_beam_is_a_plain_beam_on_each_paragraph(make_host, width):
    host, examples = make_host(), [example(count, count) for count in (4, 7, 1, 2, 6)]
    expected = []
    for one in examples:
        encoding, kept = encode(host, [one]), [(0.0, [])]
        for _ in one.sentences:
            longer = [
                (total + step, [*prefix, slot])
                for total, prefix in kept
                for slot, step in plain_log_probabilities(host, encoding, prefix).items()
            ]
            kept = sorted(longer, reverse=True)[:width]
        expected.append(kept[0][1])
    assert host.decode(encode(host, examples), create_decoder("auto", width=width)) == expected


def test_a_wide_beam_finds_the_best_of_all_orders(make_host):
    host, examples = make_host(pair_loss_weight=0), [example(3 + seed % 3, seed) for seed in range(9)]
    best = []
    for one in examples:
        orders = torch.tensor(list(itertools.permutations(range(len(one.sentences)))))
        memory = host.remember(encode(host, [one]))
        copies = type(memory)(*(part.expand(len(orders), *part.shape[1:]) for part in memory))
        totals = host.pointer(copies, orders).gather(2, orders[:, :, None]).sum((1, 2))
        assert totals.exp().sum().item() == pytest.approx(1, abs=1e-4)
        best.append(orders[totals.argmax()].tolist())
    encoding = encode(host, examples)
    assert host.decode(encoding, create_decoder("auto", width=10_000)) == best
    assert host.decode(encoding, create_decoder("auto", width=1)) != best


def test_hypotheses_scored_in_groups_give_the_same_orders(make_host, monkeypatch):
    host = make_host()
    encoding = encode(host, [example(7), example(5)])
    whole = host.decode(encoding)
    monkeypatch.setattr(prefixes, "_FEATURES_PER_GROUP", 700)
    assert host.decode(encoding) == whole


def test_the_loss_is_the_plain_one(make_host):
    host, one = make_host(pair_loss_weight=0.25), example(5)
    encoding, order = encode(host, [one]), sorted(range(5), key=one.positions.__getitem__)
    pointer = -sum(plain_log_probabilities(host, encoding, order[:t])[order[t]] for t in range(5)) / 4
    signed = [
        encoding.logits[0, i, j] * (1 if one.positions[i] < one.positions[j] else -1)
        for i, j in itertools.permutations(range(5), 2)
    ]
    pairs = -torch.stack(signed).sigmoid().log().mean().item()
    assert host([one]).losses.item() == pytest.approx(pointer + 0.25 * pairs, abs=1e-4)


@pytest.mark.parametrize("encoder", ["bert", "ensemble-global", "joint"])
def test_batch_mates_change_neither_loss_nor_order(make_host, encoder):
    host, examples = make_host(encoder), [example(count, count) for count in (3, 8, 1, 2, 5)]
    torch.testing.assert_close(
        host(examples).losses, torch.cat([host([one]).losses for one in examples]), atol=1e-4, rtol=0
    )
    assert host.decode(encode(host, examples)) == [host.decode(encode(host, [one]))[0] for one in examples]


@pytest.mark.parametrize("width", [1, 2, 16])
def test_sentences_that_tokenise_alike_take_the_lower_slot_first(make_host, width):
    host, decoder = make_host(), create_decoder("auto", width=width)
    paragraphs = [["We left.", *example(1 + seed % 6, seed).sentences, "we left."] for seed in range(24)]
    with torch.no_grad():
        together = host.decode(host.encoder(paragraphs), decoder)
        assert together == [host.decode(host.encoder([one]), decoder)[0] for one in paragraphs]
    assert all(order.index(0) < order.index(len(order) - 1) for order in together)


def test_only_close_totals_tie():
    totals = torch.tensor([[-torch.inf, -1.0, -4e-6, 0.0, -1.0 + 1e-4, -torch.inf]])
    assert beam._ranking(totals).tolist() == [[2, 3, 4, 1, 0, 5]]


def test_the_diagonal_and_the_padding_are_never_read(make_host):
    host, examples = make_host(), [example(3), example(6)]
    encoding = encode(host, examples)
    expected = host.decode(encoding)
    encoding.logits[~encoding.pair_mask] = encoding.pairs[~encoding.pair_mask] = 1e30
    encoding.sentences[~encoding.mask] = 1e30
    assert host.decode(encoding) == expected


@pytest.mark.parametrize("count", [1, 2, 61])
def test_every_parameter_gets_a_finite_gradient(make_host, count):
    host, one = make_host().train(), example(count)
    loss = host([one]).losses.sum()
    loss.backward()
    assert (loss == 0) == (count == 1)
    for name, parameter in host.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all(), name
        assert count < 3 or parameter.grad.any(), name
    assert sorted(Orderer(host).order(one.sentences).indices) == list(range(count))


@pytest.mark.parametrize("encoder", ["bert", "ensemble-global", "joint"])
def test_bfloat16_autocast(make_host, encoder):
    host, examples = make_host(encoder), [example(5), example(2), example(1)]
    exact = host(examples).losses
    with torch.autocast("cpu", torch.bfloat16):
        losses = host(examples).losses
        order = Orderer(host).order(examples[0].sentences).indices
    losses.sum().backward()
    torch.testing.assert_close(losses, exact, atol=0.1, rtol=0.05)
    assert all(parameter.grad.isfinite().all() for parameter in host.parameters())
    assert sorted(order) == list(range(5))


def test_scores_that_are_not_finite_are_refused(make_host):
    host = make_host()
    with torch.no_grad():
        host.pointer.score.weight.fill_(torch.nan)
    with pytest.raises(PairwiseError, match="not finite"):
        Orderer(host).order(example(4).sentences)


def test_only_auto_uses_the_pointer(make_host):
    orderer, sentences = Orderer(make_host()), example(7).sentences
    by_pairs = create_decoder("exact-2")(orderer.pair_probabilities(sentences))
    assert orderer.order(sentences, decoder="exact-2").indices == by_pairs
    by_pointer = orderer.host.decode(orderer.host.encoder([sentences]))[0]
    assert orderer.order(sentences).indices == by_pointer != by_pairs


def test_the_decoders_width_replaces_the_hosts(make_host):
    paragraphs = [example(count).sentences for count in range(5, 10)]

    def orders(host, **options):
        return [
            found.indices
            for found in Orderer(host).order_many(paragraphs, decoder=create_decoder("auto", **options))
        ]

    host = make_host(beam_width=1)
    narrow, wide = orders(host), orders(host, width=16)
    host.beam_width = 16
    assert orders(host) == wide != narrow == orders(host, width=1)


def test_save_and_load(make_host, tmp_path):
    host = make_host("ensemble", beam_width=3, pair_loss_weight=0.1, layers=3, heads=2, feed_forward_size=10)
    examples = [example(6), example(3)]
    Orderer(host).save_pretrained(tmp_path)
    loaded = Orderer.from_pretrained(tmp_path, device="cpu", local_files_only=True).host
    assert loaded.beam_width == 3
    torch.testing.assert_close(loaded(examples).losses, host(examples).losses)


def test_default_sizes_follow_the_encoder(tiny_bert):
    encoder = create_encoder("bert", backbone=tiny_bert, outputs=("pairs", "sentences"))
    for size, expected in {768: (8, 3072), 384: (8, 1536), 20: (4, 80)}.items():
        encoder.hidden_size = size
        with torch.device("meta"):
            layers = create_host("berson", encoder=encoder).paragraph_encoder.layers
        assert [(layer.heads, layer.expand.out_features) for layer in layers] == [expected] * 2


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *[("beam_width", 0), ("layers", 1.5), ("heads", 0), ("heads", 5), ("feed_forward_size", "big")],
        *[("dropout", 1), ("pair_loss_weight", -1), ("pair_loss_weight", float("nan")), ("lambda", 1)],
    ],
)
def test_bad_options_are_refused_by_name(make_host, option, value):
    with pytest.raises(PairwiseError, match=option):
        make_host(**{option: value})


def test_an_encoder_without_vectors_is_refused(tiny_bert):
    with pytest.raises(PairwiseError, match="outputs="):
        create_host("berson", encoder=create_encoder("bert", backbone=tiny_bert, outputs="pairs"))
