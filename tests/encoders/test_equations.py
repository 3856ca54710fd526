"""Each encoder against its equations, read one pair and one token at a time with stock transformers."""

import itertools
import math

import pytest
import torch
import transformers
from torch.nn import functional

from pairwise_plugins import create_encoder

PARAGRAPH = ["first we left home", "second rain fell quietly again", "ok", "third birds sang, today."]
MATE = ["a", "b c", "d", "e", "a much longer sentence than any other", "f"]
PAIRS = list(itertools.permutations(range(len(PARAGRAPH)), 2))


@pytest.fixture(autouse=True)
def seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class Stock:
    def __init__(self, folder):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModel.from_pretrained(folder).eval()

    def __call__(self, *texts):
        inputs = self.tokenizer(*texts, return_token_type_ids=True, return_tensors="pt")
        output = self.model(**inputs)
        return output.last_hidden_state[0], output.pooler_output[0], inputs.sequence_ids()


def two_class(weight, vector, bias=0.0):
    """W(vector) as the paper's two logits, of which ours is the difference."""
    logit = weight @ vector + bias
    return torch.stack([logit / 2, -logit / 2])


def local_logits(encoder, folder):
    """Equations 1 and 2."""
    stock = Stock(folder)
    return {
        (i, j): two_class(encoder.head.weight[0], stock(PARAGRAPH[i], PARAGRAPH[j])[1], encoder.head.bias[0])
        for i, j in PAIRS
    }


def attend(pooling, vectors):
    """Equation 5."""
    scores = []
    for h in vectors:
        u = h if pooling.project is None else torch.tanh(pooling.project.weight @ h + pooling.project.bias)
        scores.append(math.exp(pooling.score.weight[0] @ u))
    return sum(score / sum(scores) * h for score, h in zip(scores, vectors, strict=True))


def pooled_sentences(encoder, folder, separator=False):
    stock = Stock(folder)
    found = [[] for _ in PARAGRAPH]
    for i, j in PAIRS:
        states, _, owners = stock(PARAGRAPH[i], PARAGRAPH[j])
        for side, sentence in enumerate((i, j)):
            span = [at for at, owner in enumerate(owners) if owner == side]
            span += [span[-1] + 1] if separator else []
            found[sentence].append(attend(encoder.pooling.words, [states[at] for at in span]))
    assert all(len(vectors) == 2 * (len(PARAGRAPH) - 1) for vectors in found)
    return [attend(encoder.pooling.pairs, vectors) for vectors in found]


def transformer(layers, xs):
    """Equations 4 and 6: post-norm, ReLU, no positions."""
    for layer in layers:
        attention, size = layer.self_attn, len(xs[0])
        width = size // attention.num_heads
        q, k, v = zip(
            *((attention.in_proj_weight @ x + attention.in_proj_bias).split(size) for x in xs), strict=True
        )
        outputs = []
        for i, x in enumerate(xs):
            heads = []
            for start in range(0, size, width):
                part = slice(start, start + width)
                weights = torch.stack([q[i][part] @ key[part] / math.sqrt(width) for key in k]).softmax(0)
                heads.append(sum(weight * value[part] for weight, value in zip(weights, v, strict=True)))
            middle = layer.norm1(x + attention.out_proj(torch.cat(heads)))
            outputs.append(layer.norm2(middle + layer.linear2(functional.relu(layer.linear1(middle)))))
        xs = outputs
    return xs


def global_logits(encoder, folder, single=False):
    """Equation 7, over the sentence vectors of equation 5 or 8."""
    stock = Stock(folder)
    xs = [stock(sentence)[0][0] for sentence in PARAGRAPH] if single else pooled_sentences(encoder, folder)
    assert len(encoder.context) == 2
    zs = transformer(encoder.context, xs)
    w2, w3 = encoder.context_head.weight
    local = local_logits(encoder, folder)
    return {(i, j): local[i, j] + two_class(w2, zs[i]) + two_class(w3, zs[j]) for i, j in PAIRS}


def single_logits(encoder, folder):
    return global_logits(encoder, folder, single=True)


def assert_matches(encoder, *terms):
    found = encoder([MATE, PARAGRAPH]).logits[1].sigmoid()
    expected = [sum(term[pair] for term in terms).softmax(0)[0].item() for pair in PAIRS]
    assert [found[pair].item() for pair in PAIRS] == pytest.approx(expected, abs=1e-5)
    assert max(expected) - min(expected) > 0.01, "the pairs are too alike for this check to mean anything"


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("bert", local_logits),
        ("albert", local_logits),
        ("bert-global", global_logits),
        ("albert-global", global_logits),
    ],
)
def test_one_backbone(name, reading, tiny_bert, tiny_albert):
    folder = tiny_albert if name.startswith("albert") else tiny_bert
    encoder = create_encoder(name, backbone=folder).eval()
    assert_matches(encoder, reading(encoder, folder))


@pytest.mark.parametrize(
    ("name", "reading"),
    [("ensemble", local_logits), ("ensemble-global", global_logits), ("single-global", single_logits)],
)
def test_ensembles_add_their_logits(name, reading, tiny_bert, tiny_albert):
    folders = [tiny_bert, tiny_albert]
    encoder = create_encoder(name, backbone=folders).eval()
    assert_matches(encoder, *map(reading, encoder.members, folders))


def test_learned_weights_scale_members_of_any_kind(tiny_bert, tiny_albert):
    members = [
        create_encoder("joint", backbone=tiny_bert),
        {"name": "albert", "options": {"backbone": tiny_albert}},
    ]
    encoder = create_encoder("ensemble", members=members, learned_weights=True).eval()
    encoder.weights.copy_(torch.tensor([0.5, -2.0]))
    first, second = (member([PARAGRAPH]).logits for member in encoder.members)
    torch.testing.assert_close(encoder([PARAGRAPH]).logits, 0.5 * first - 2 * second)


def test_vectors_with_the_raw_cls_and_linear_pooling(tiny_bert):
    options = {"pair_vector": "cls", "pool_separator": True, "pair_pooling": "linear"}
    encoder = create_encoder("bert", backbone=tiny_bert, outputs=["pairs", "sentences"], **options).eval()
    encoding = encoder([PARAGRAPH])
    torch.testing.assert_close(encoding.pairs[0, 2, 1], Stock(tiny_bert)(PARAGRAPH[2], PARAGRAPH[1])[0][0])
    torch.testing.assert_close(encoding.sentences[0], torch.stack(pooled_sentences(encoder, tiny_bert, True)))


def joint_means(stock, sentences):
    ids, segments, spans = [stock.tokenizer.cls_token_id], [0], []
    for index, sentence in enumerate(sentences):
        words = stock.tokenizer(sentence, add_special_tokens=False)["input_ids"]
        spans.append(slice(len(ids), len(ids) + len(words)))
        ids += [*words, stock.tokenizer.sep_token_id]
        segments += [index % 2] * (len(words) + 1)
    states = stock.model(torch.tensor([ids]), token_type_ids=torch.tensor([segments])).last_hidden_state[0]
    return [states[span].mean(0) for span in spans]


def test_joint(tiny_albert):
    encoder = create_encoder("joint", backbone=tiny_albert).eval()
    xs = joint_means(Stock(tiny_albert), PARAGRAPH)
    s = [encoder.earliness.weight[0] @ x for x in xs]
    b = [[encoder.left(x) @ encoder.right(y) / math.sqrt(128) for y in xs] for x in xs]
    logits = {(i, j): torch.stack([s[i] - s[j] + b[i][j] - b[j][i], torch.zeros(())]) for i, j in PAIRS}
    assert_matches(encoder, logits)


def test_joint_averages_overlapping_groups_and_cuts_nothing(tiny_bert):
    sentences = [f"{word} rain" for word in ("first", "second", "third", "fourth", "fifth", "sixth")]
    encoder = create_encoder("joint", backbone=tiny_bert, max_length=13, outputs=["sentences"]).eval()
    early, late = (joint_means(Stock(tiny_bert), part) for part in (sentences[:4], sentences[2:]))
    expected = [*early[:2], (early[2] + late[0]) / 2, (early[3] + late[1]) / 2, *late[2:]]
    encoding = encoder([sentences])
    torch.testing.assert_close(encoding.sentences[0], torch.stack(expected))
    assert not encoding.truncated.any()
