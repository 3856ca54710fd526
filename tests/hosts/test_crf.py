import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

from pairwise_plugins import Orderer, create_encoder, create_host, list_encoders
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import TrainingExample, training_example
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.hosts.losses.crf import Potentials, log_likelihoods, log_partition, true_runs
from pairwise_plugins.training import TrainingConfig, train

SHORT = TrainingExample(("second we left", "first rain fell"), [1, 0], 0)
LONG = TrainingExample(
    ("third birds", "first rain", "fifth home", "second we", "fourth today"), [2, 0, 4, 1, 3], 1
)


def random_potentials(count, size, seed=0):
    generator = torch.Generator().manual_seed(seed)
    shapes = [(count, size, size)] * 2 + [(count, size)] * 2
    return Potentials(
        *(torch.randn(shape, generator=generator).double().requires_grad_() for shape in shapes)
    )


def uses(order, size):
    """Which terms an order earns, laid out as the potentials are."""
    earned = [np.zeros((size, size)), np.zeros((size, size)), np.zeros(size), np.zeros(size)]
    for pair in itertools.combinations(order, 2):
        earned[0][pair] = 1
    for pair in itertools.pairwise(order):
        earned[1][pair] = 1
    earned[2][order[0]] = earned[3][order[-1]] = 1
    return earned


def total(potentials, paragraph, order):
    earned = uses(order, potentials.first.shape[1])
    return sum(
        (term[paragraph].detach().numpy() * used).sum() for term, used in zip(potentials, earned, strict=True)
    )


def crf(backbone, encoder="joint", outputs=("sentences",), **options):
    torch.manual_seed(0)
    return create_host(
        "crf", encoder=create_encoder(encoder, backbone=backbone, outputs=outputs), **options
    ).eval()


def test_the_partition_function_and_marginals_match_enumeration():
    counts = [6, 1, 2, 3, 4, 5]
    potentials = random_potentials(len(counts), 6)
    found = log_partition(potentials, torch.tensor(counts))
    marginals = torch.autograd.grad(found.sum(), potentials)
    for paragraph, count in enumerate(counts):
        orders = list(itertools.permutations(range(count)))
        totals = [total(potentials, paragraph, order) for order in orders]
        assert found[paragraph].item() == pytest.approx(logsumexp(totals))
        for marginal, earned in zip(
            marginals, zip(*(uses(order, 6) for order in orders), strict=True), strict=True
        ):
            assert marginal[paragraph].numpy() == pytest.approx(np.tensordot(softmax(totals), earned, 1))


def test_the_likelihood_of_runs_is_the_conditional_probability():
    runs = [[[3], [0], [2], [1]], [[4, 1], [5], [0, 3, 2]], [[0]]]
    potentials = random_potentials(len(runs), 6)
    for paragraph, found in enumerate(log_likelihoods(potentials, runs).tolist()):
        orders = [list(itertools.chain(*order)) for order in itertools.permutations(runs[paragraph])]
        totals = [total(potentials, paragraph, order) for order in orders]
        assert found == pytest.approx(totals[0] - logsumexp(totals))


def test_training_on_runs_aims_at_the_true_potentials():
    # Over orders drawn from the model itself, and all cuts, the expected gradient is zero.
    potentials = random_potentials(1, 5)
    orders = list(itertools.permutations(range(5)))
    chances = torch.tensor(softmax([total(potentials, 0, order) for order in orders]))
    cuts = list(itertools.combinations(range(1, 5), 2))
    runs = [[run.tolist() for run in np.split(np.array(order), cut)] for order in orders for cut in cuts]
    repeated = Potentials(*(term.expand(len(runs), *term.shape[1:]) for term in potentials))
    likelihoods = log_likelihoods(repeated, runs).view(len(orders), -1).mean(1)
    right = torch.autograd.grad(likelihoods @ chances, potentials, retain_graph=True)
    wrong = torch.autograd.grad(likelihoods.mean(), potentials)
    assert max(gradient.abs().max() for gradient in right) < 1e-9
    assert min(gradient.abs().max() for gradient in wrong) > 0.01


def test_runs_are_single_sentences_where_they_can_be_and_otherwise_cut_anywhere():
    assert true_runs(LONG, 5) == [[1], [3], [0], [4], [2]]
    drawn = [true_runs(replace(LONG, seed=seed), 3) for seed in range(60)]
    assert {tuple(itertools.chain(*runs)) for runs in drawn} == {(1, 3, 0, 4, 2)}
    assert len({tuple(map(len, runs)) for runs in drawn}) == 6


def test_a_crop_has_only_the_ends_of_its_text():
    text = Paragraph(tuple("abcde"))
    crops = [training_example(text, max_sentences=3, seed=0, epoch=epoch, index=0) for epoch in range(20)]
    assert {(min(crop.sentences), crop.opens, crop.closes) for crop in crops} == {
        ("a", True, False),
        ("b", False, False),
        ("c", False, True),
    }
    whole = training_example(text, max_sentences=9, seed=0, epoch=0, index=0)
    assert whole.opens and whole.closes


@pytest.mark.parametrize(("opens", "closes"), [*itertools.product([False, True], repeat=2)])
def test_only_real_ends_train_the_boundary_scores(tiny_bert, opens, closes):
    host = crf(tiny_bert)
    host([replace(LONG, opens=opens, closes=closes)]).losses.sum().backward()
    assert host.ends.weight.grad.any(1).tolist() == [opens, closes]


def test_the_loss_is_that_of_the_scores_that_are_searched(tiny_bert):
    host = crf(tiny_bert, pair_loss_share=0)
    [scores] = host.order_scores(host.encoder([LONG.sentences]))
    totals = [scores.total(order) for order in itertools.permutations(range(5))]
    expected = (logsumexp(totals) - scores.total([1, 3, 0, 4, 2])) / 4
    assert host([LONG]).losses.item() == pytest.approx(expected, abs=1e-5)


def test_precedence_gains_weight_only_in_long_texts(tiny_bert):
    hosts = [crf(tiny_bert, long_text=length) for length in (10, 5, 4)]
    found = [host.score_paragraphs([Paragraph(LONG.sentences)])[0] for host in hosts]
    short, at_limit, long = (scores.search_potentials for scores in found)
    assert found[2].potentials.precedence == pytest.approx(short.precedence), "probabilities are as trained"
    assert at_limit.precedence == pytest.approx(short.precedence)
    assert long.precedence == pytest.approx(short.precedence * 25 / 16, rel=1e-5)
    assert long.links() == pytest.approx(short.links())


@pytest.mark.parametrize(
    ("encoder", "outputs"),
    [*((name, ["sentences"]) for name in list_encoders()), ("bert", ["sentences", "pairs"])],
)
def test_any_encoder_trains_every_weight_whatever_the_batch(tiny_bert, encoder, outputs):
    host = crf(tiny_bert, encoder, outputs, exact_sentences=3)
    together = host([SHORT, LONG]).losses
    assert together.tolist() == pytest.approx([host([one]).losses.item() for one in (SHORT, LONG)], abs=1e-5)
    together.sum().backward()
    assert [name for name, weight in host.named_parameters() if weight.grad is None] == []
    assert all(weight.grad.isfinite().all() for weight in host.parameters())


def test_it_learns_saves_and_orders(tiny_bert, make_corpus, tmp_path):
    options = {"learning_rate": 1e-2, "max_steps": 150, "batch_size": 16, "dropout": 0, "cpu": True}
    train(TrainingConfig(train=make_corpus(200), output=tmp_path, host="crf", backbone=tiny_bert, **options))
    for decoder in ("auto", "beam-2"):
        assert evaluate(Orderer.from_pretrained(tmp_path, decoder=decoder), make_corpus(30, 1))["pmr"] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": []}, "reads sentence vectors"),
        ({"exact_sentences": 17}, "at most 16"),
        ({"exact_sentences": 1}, "at least 2"),
        ({"pair_loss_share": 1}, "pair_loss_share"),
    ],
)
def test_impossible_options_are_refused(tiny_bert, options, message):
    with pytest.raises(ValueError, match=message):
        crf(tiny_bert, **options)
