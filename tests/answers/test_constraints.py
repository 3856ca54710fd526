import itertools
import random

import numpy as np
import pytest

from pairwise_plugins import Orderer, create_decoder, list_decoders
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.orderer import check_decodable

CONSTRAINED = [name for name in list_decoders() if name != "topological"]


@pytest.mark.parametrize("kind", ["crf", "links"])
def test_auto_finds_the_constrained_optimum(fakes, kind):
    rng, host = random.Random(1), fakes.Host(kind)
    for _ in range(25):
        sentences = rng.choices("abcdefg", k=rng.randint(2, 5))
        given, allowed = fakes.constraints(rng, len(sentences))
        distribution = host.distribution(sentences, allowed)
        found = tuple(Orderer(host).order(sentences, **given).indices)
        assert distribution[found] == pytest.approx(max(distribution.values()))


@pytest.mark.parametrize("name", ["auto", "exact-1", "exact-2", "beam-1", "beam-2"])
def test_matrix_decoders_find_the_constrained_optimum_of_their_objective(fakes, name):
    rng, host = random.Random(2), fakes.Host("pairs")
    decoder = create_decoder(name, width=200) if "beam" in name else name
    for _ in range(15):
        sentences = rng.sample("abcdefghij", 5)
        given, allowed = fakes.constraints(rng, 5)
        totals = {
            order: sum(
                host.pair(sentences[a], sentences[b])
                for a, b in (itertools.pairwise(order) if "1" in name else itertools.combinations(order, 2))
            )
            for order in filter(allowed, itertools.permutations(range(5)))
        }
        found = tuple(Orderer(host).order(sentences, decoder=decoder, **given).indices)
        assert totals[found] == pytest.approx(max(totals.values()))


@pytest.mark.parametrize("name", CONSTRAINED)
def test_every_host_and_decoder_obeys(host, fakes, name):
    if host.kind == "links" and name not in ("auto", "greedy", "beam-1", "exact-1"):
        with pytest.raises(OptionError, match=f"{name}.*pair probabilities"):
            Orderer(host).order(["a", "b"], decoder=name, first=0)
        return
    rng, longest = random.Random(3), 7 if "exact" in name or host.kind == "steps" else 24
    for count in (2, 3, 6, longest, longest):
        sentences = [f"s{rng.randrange(2 * count)}" for _ in range(count)]
        given, allowed = fakes.constraints(rng, count)
        indices = Orderer(host).order(sentences, decoder=name, **given).indices
        assert sorted(indices) == list(range(count)) and allowed(indices)


@pytest.mark.parametrize("kind", ["crf", "links", "pairs"])
def test_the_long_search_comes_close_to_the_constrained_optimum(fakes, kind):
    rng, host, gaps = random.Random(4), fakes.Host(kind), []
    for _ in range(5):
        sentences = [f"s{number}" for number in rng.sample(range(99), 13)]
        given, _ = fakes.constraints(rng, 13)
        found = Orderer(host).order(sentences, **given).sentences
        if kind == "pairs":
            best = Orderer(host).order(sentences, decoder="exact-2", **given).sentences
            totals = [
                sum(host.pair(*pair) for pair in itertools.combinations(text, 2)) for text in (best, found)
            ]
        else:
            exact = create_decoder("exact-1")
            exact.follows_host = True
            best = Orderer(host).order(sentences, decoder=exact, **given).sentences
            totals = [host.log_weight(text) for text in (best, found)]
        gaps.append(totals[0] - totals[1])
    assert min(gaps) > -1e-9 and np.mean(gaps) < 0.1


@pytest.mark.parametrize("scale", [0, 1])
def test_the_input_order_does_not_leak_through_constraints(host, scale):
    """At scale 0 everything ties, and so only a leak could tell shuffles apart."""
    host.scale, sentences, answers = scale, ["a", "a", "a", "b", "c"], set()
    for shuffle in random.Random(5).sample(list(itertools.permutations(range(5))), 20):
        at = shuffle.index
        result = Orderer(host).order(
            [sentences[index] for index in shuffle], before=[(at(3), at(0)), (at(1), at(4))], top_k=3
        )
        answers.add(tuple(tuple(shuffle[index] for index in one.indices) for one in result.alternatives))
    assert len(answers) == 1


def test_a_named_copy_is_told_from_the_others(host):
    result = Orderer(host).order(["a", "a", "b", "a"], first=3, top_k=9)
    assert sorted(one.indices for one in result.alternatives) == [[3, 0, 1, 2], [3, 0, 2, 1], [3, 2, 0, 1]]


@pytest.mark.parametrize("empty", [None, "", np.nan, np.float32("nan")])
def test_an_empty_cell_demands_nothing(fakes, empty):
    orderer, sentences = Orderer(fakes.Host("crf")), list("abc")
    free = orderer.order(sentences, top_k=9).alternatives
    assert orderer.order(sentences, sources=[empty] * 3, top_k=9).alternatives == free
    assert orderer.order({"sentences": sentences, "constraints": empty}, top_k=9).alternatives == free


@pytest.mark.parametrize("value", [None, 3])
def test_paragraphs_must_be_iterable(fakes, value):
    with pytest.raises(InputError, match="a list of paragraphs"):
        Orderer(fakes.Host("crf")).order_many(value)


def test_records_carry_their_own_constraints_beside_the_callers(host):
    records = [
        {"sentences": list("abcd"), "constraints": {"last": 1, "before": [[3, 0]], "first": None}},
        {"sentences": list("abcd"), "constraints": {"sources": ["x", "x", None, "x"]}},
    ]
    assert [one.indices for one in Orderer(host).order_many(records, first=2)] == [[2, 3, 0, 1], [2, 0, 1, 3]]
    with pytest.raises(InputError, match="first=1 and last=1"):
        Orderer(host).order(records[0], first=1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"first": 1, "last": 1}, "first=1 and last=1 contradict"),
        ({"first": 1, "before": [(2, 1)]}, r"first=1 and before=\(2, 1\) contradict"),
        ({"last": 0, "sources": [*"xyyx"]}, r"last=0 and sources \(the order of 'x'\) contradict"),
        ({"before": [(0, 1), (1, 2), (2, 0)]}, r"(before=\(\d, \d\)( and)? ){3}contradict"),
        ({"before": [(2, 2)]}, "before itself"),
        ({"first": 4}, "first=4 is out of range.*4 sentences"),
        ({"before": [(0, 10**30)]}, "out of range"),
        ({"last": -1}, "last takes the index"),
        ({"first": True}, "first takes the index"),
        ({"first": "0"}, "first takes the index"),
        ({"before": [0, 1]}, "pair of indices"),
        ({"before": [(0, 1, 2)]}, "pair of indices"),
        ({"before": "01"}, "list of pairs"),
        ({"sources": "xyxy"}, "one label a sentence"),
        ({"sources": ["x"]}, "1 labels.*4 sentences"),
        ({"sources": [[1], [1], [2], [2]]}, "string or a number"),
    ],
)
def test_bad_constraints_are_refused_by_name_before_the_model_runs(fakes, given, message):
    host = fakes.Host("crf")
    for attempt in (
        lambda: Orderer(host).order(list("abcd"), **given),
        lambda: Orderer(host).order({"sentences": list("abcd"), "constraints": given}),
        lambda: check_decodable(Paragraph(tuple("abcd")), create_decoder("auto"), **given),
    ):
        with pytest.raises(InputError, match=message):
            attempt()
    assert host.calls == 0


@pytest.mark.parametrize(("field", "message"), [({"after": []}, "unknown key 'after'"), ([0], "an object")])
def test_a_bad_constraints_field_names_its_record(fakes, field, message):
    good, bad = {"sentences": ["a", "b"]}, {"id": "x", "sentences": ["a", "b"], "constraints": field}
    orderings = Orderer(fakes.Host("crf")).order_many([good, bad])
    assert len(next(orderings).indices) == 2
    with pytest.raises(InputError, match=f"paragraph 'x'.*{message}"):
        next(orderings)


def test_a_decoder_that_cannot_obey_is_refused(fakes):
    class Careless(Decoder):
        takes_constraints = True

        def search(self, scores, rules):
            return [0, 1]

    host = fakes.Host("pairs")
    for decoder in ("topological", Decoder()):
        with pytest.raises(OptionError, match="takes no constraints"):
            Orderer(host).order(["a", "b"], decoder=decoder, first=0)
    assert host.calls == 0
    orderer = Orderer(host, decoder=Careless())
    with pytest.raises(OptionError, match="breaks the constraints"):
        orderer.order(["a", "b"], last=orderer.order(["a", "b"]).indices[0])


def test_a_long_cycle_gets_a_short_message(fakes):
    ring = [(index, (index + 1) % 1000) for index in range(1000)]
    with pytest.raises(InputError, match=r"and 995 more and before=.* before 996 more before") as caught:
        Orderer(fakes.Unread()).order(list(map(str, range(1000))), before=ring)
    assert len(str(caught.value)) < 300
