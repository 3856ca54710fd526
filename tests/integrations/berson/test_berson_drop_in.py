"""The drop-in parts, inside a stand-in that uses them the way the authors' code does."""

import copy
import json
import random

import pytest
import torch
import transformers
from torch import nn

from pairwise_plugins import PairwiseError
from pairwise_plugins.hosts import load_encoder
from pairwise_plugins.integrations.berson.drop_in import BersonBackbone, BersonTokenizer
from pairwise_plugins.integrations.berson.importer import import_checkpoint

GOLD = ["first rain fell", "second", "third birds sang again today", "fourth we left"]


class StandIn(nn.Module):
    """Pads features with zeros to the batch's most pairs and longest row, and trains a pair head."""

    def __init__(self, size):
        super().__init__()
        self.bert = nn.Identity()
        self.head = nn.Linear(size, 2)

    def forward(self, features):
        pairs, length = (max(one[key] for one in features) for key in ("pairs_num", "max_sample_len"))
        ids, mask, segments = torch.zeros(3, len(features) * pairs, length, dtype=torch.int64)
        labels = torch.full((len(ids),), -100)
        for number, one in enumerate(features):
            for pair, label in enumerate(one["pairwise_labels"]):
                labels[number * pairs + pair] = label
                for table, key in ((ids, "input_ids"), (mask, "masked_ids"), (segments, "token_type_ids")):
                    table[number * pairs + pair, : len(one[key][pair])] = torch.tensor(one[key][pair])
        self.inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": segments}
        self.outputs = self.bert(ids, attention_mask=mask, token_type_ids=segments, head_mask=None)
        return nn.functional.cross_entropy(self.head(self.outputs[1]), labels)


@pytest.fixture(scope="module")
def albert(tmp_path_factory):
    """A tiny model with ALBERT's own kind of tokenizer, which omits segment ids and pads with `<pad>`."""
    folder = tmp_path_factory.mktemp("albert")
    pieces = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]", *(f"▁{word}" for word in " ".join(GOLD).split())]
    transformers.AlbertTokenizer(vocab=[(piece, -1.0) for piece in pieces]).save_pretrained(folder)
    sizes = {"embedding_size": 8, "hidden_size": 16, "intermediate_size": 32, "max_position_embeddings": 32}
    config = transformers.AlbertConfig(
        vocab_size=len(pieces), num_hidden_layers=2, num_attention_heads=2, initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    transformers.AlbertModel(config).save_pretrained(folder)
    return folder


def features(tokenizer, sentences=GOLD, cap=35):
    return tokenizer.encode_plus(
        [" <eos> ".join(sentences), "x"], None, add_special_tokens=True, max_length=cap
    )


def test_the_features_are_those_of_the_authors_tokenizer(albert):
    found = features(BersonTokenizer.from_pretrained(albert, seed=3), cap=4)
    assert json.loads(json.dumps(found)) == found
    positions = found.pop("shuffled_index")
    assert positions != sorted(positions) == [0, 1, 2, 3]
    pairs = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3], [1, 0], [2, 0], [3, 0], [2, 1], [3, 1], [3, 2]]
    shown = [" ".join(GOLD[position].split()[:4]) for position in positions]
    stock = transformers.AutoTokenizer.from_pretrained(albert)
    rows = stock([shown[i] for i, _ in pairs], [shown[j] for _, j in pairs], return_token_type_ids=True)
    assert all(row[-1] == 1 for row in rows["token_type_ids"])
    assert found == {
        "ground_truth": [positions.index(position) for position in range(4)],
        "pairs_list": pairs,
        "input_ids": rows["input_ids"],
        "masked_ids": rows["attention_mask"],
        "token_type_ids": rows["token_type_ids"],
        "sep_positions": [[at for at, token in enumerate(row) if token == 3] for row in rows["input_ids"]],
        "pairwise_labels": [int(positions[i] < positions[j]) for i, j in pairs],
        "passage_length": 4,
        "pairs_num": 12,
        "max_sample_len": 10,
    }


def test_shuffles_vary_and_follow_the_global_seed(albert):
    tokenizer, runs = BersonTokenizer.from_pretrained(albert), []
    for _ in range(2):
        random.seed(1)
        runs.append([tuple(features(tokenizer)["shuffled_index"]) for _ in range(10)])
    assert runs[0] == runs[1]
    assert len(set(runs[0])) > 5


@pytest.mark.parametrize("count", [1, 2, 61])
def test_paragraph_lengths(albert, count):
    found = features(BersonTokenizer.from_pretrained(albert), ["rain"] * count)
    assert (found["passage_length"], found["pairs_num"]) == (count, count * (count - 1))


@pytest.mark.parametrize("config", ['{"hidden_size": 16}', '{"model_type": "bert"}'])
def test_the_tokenizer_saves_over_the_authors_and_beside_their_config(albert, tmp_path, config):
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n")
    (tmp_path / "special_tokens_map.json").write_text('{"pad_token": "[PAD]", "unk_token": "[UNK]"}')
    (tmp_path / "added_tokens.json").write_text('{"ain": 4}')
    tokenizer = BersonTokenizer.from_pretrained(albert, seed=0)
    tokenizer.save_pretrained(str(tmp_path))
    loaded = BersonTokenizer.from_pretrained(str(tmp_path), seed=0, do_lower_case=True)
    assert features(loaded) == features(tokenizer)
    assert (loaded.pad_token, loaded.convert_tokens_to_ids([loaded.pad_token])) == ("<pad>", [0])
    assert (tmp_path / "config.json").read_text() == config


@pytest.mark.parametrize("backbone", ["albert", "tiny_bert"])
def test_a_host_trains_around_the_backbone(request, backbone):
    name = request.getfixturevalue(backbone)
    tokenizer, model = BersonTokenizer.from_pretrained(name, seed=0), StandIn(16)
    model.bert = BersonBackbone.from_pretrained(name)
    assert model.bert.config.hidden_size == 16
    model([features(tokenizer), features(tokenizer, GOLD[:2])]).backward()
    states, first = model.outputs
    real = model.inputs["attention_mask"].bool()
    assert not real[-1].any() and states.isfinite().all()
    assert torch.equal(first, states[:, 0])
    stock = transformers.AutoModel.from_pretrained(name)(**model.inputs).last_hidden_state
    torch.testing.assert_close(states[real], stock[real], atol=1e-4, rtol=0)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_the_tokenizer_reads_an_authors_checkpoint(authors_weights, authors_folder):
    folder = authors_folder(*authors_weights())
    tokenizer = BersonTokenizer.from_pretrained(folder)
    assert sorted(features(tokenizer, ["Rain", "fell"])["input_ids"]) == [[2, 6, 3, 7, 3], [2, 7, 3, 6, 3]]
    (folder / "vocab.txt").unlink()
    with pytest.raises(PairwiseError, match=r"needs a tokenizer\.json, or a BERT's vocab\.txt$"):
        BersonTokenizer.from_pretrained(folder)


def load_recursively(module, state, prefix=""):
    """As early releases of transformers load, without `load_state_dict`."""
    faults = []
    module._load_from_state_dict(state, prefix, {}, True, faults, faults, faults)
    assert not faults
    for name, child in module._modules.items():
        if child is not None:
            load_recursively(child, state, f"{prefix}{name}.")


@pytest.mark.parametrize("backbone", ["albert", "tiny_bert"])
@pytest.mark.parametrize("load", [nn.Module.load_state_dict, load_recursively])
def test_weights_save_and_load_under_the_stock_names(request, backbone, load):
    name, model, ids = request.getfixturevalue(backbone), StandIn(16), torch.tensor([[2, 5, 3]])
    model.bert, stock = BersonBackbone.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    with torch.no_grad():
        for parameter in stock.parameters():
            parameter.mul_(1.5)
    state = {f"bert.{key}": t for key, t in stock.state_dict().items() if not key.startswith("pooler.")}
    assert {key for key in model.state_dict() if key.startswith("bert.")} == set(state)
    load(model, model.state_dict() | state)
    torch.testing.assert_close(model.bert(ids)[0], stock(ids)[0], atol=1e-4, rtol=0)


def test_copies_and_replicas_run_on_their_own_parts(tiny_bert):
    backbone, ids = BersonBackbone.from_pretrained(tiny_bert), torch.tensor([[2, 5, 3]])
    expected = backbone(ids)[0]
    replica = backbone._replicate_for_data_parallel()
    replica._modules |= {name: copy.deepcopy(child) for name, child in backbone.named_children()}
    for other in (copy.deepcopy(backbone), replica):
        torch.testing.assert_close(other.double()(ids)[0], expected.double(), atol=1e-4, rtol=0)
        assert not torch.equal(other.train()(ids)[0], other(ids)[0])
    assert torch.equal(backbone(ids)[0], expected)


def test_a_drop_ins_checkpoint_is_imported(albert, tiny_bert, authors_weights, authors_folder, tmp_path, cli):
    heads = {key: t for key, t in authors_weights()[0].items() if not key.startswith("bert.")}

    def save(name, config):
        trained = BersonBackbone.from_pretrained(name)
        for parameter in trained.parameters():
            parameter.data.mul_(1.5)
        folder = authors_folder(heads | trained.state_dict(prefix="bert."), config)
        (folder / "vocab.txt").unlink()
        BersonTokenizer.from_pretrained(name).save_pretrained(folder)
        return folder, trained

    folder, trained = save(albert, authors_weights()[1])
    command = ["berson", "import", folder, "--output", tmp_path / "al"]
    assert "name its --backbone" in cli(*command)[2]
    assert "must be the backbone that it was trained with" in cli(*command, "--backbone", tiny_bert)[2]
    assert "drop --lower-case" in cli(*command, "--backbone", albert, "--lower-case")[2]
    assert cli(*command, "--backbone", albert)[0] == 0
    theirs = features(BersonTokenizer.from_pretrained(folder, seed=0))
    ours = load_encoder(tmp_path / "al", outputs=["pairs", "sentences"])
    logits = ours([[GOLD[at] for at in theirs["shuffled_index"]]]).logits[0]
    weight, bias = (heads[f"two_level_encoder.pairwise_relationship.{part}"] for part in ("weight", "bias"))
    for (i, j), ids, segments in zip(
        *map(theirs.get, ("pairs_list", "input_ids", "token_type_ids")), strict=True
    ):
        classes = weight @ trained(torch.tensor([ids]), None, torch.tensor([segments]))[1][0] + bias
        torch.testing.assert_close(logits[i, j], classes[1] - classes[0], atol=1e-4, rtol=0)
    assert ours.spec["name"] == "albert"

    import_checkpoint(save(tiny_bert, {"num_attention_heads": 2})[0], tmp_path / "ours")
    assert load_encoder(tmp_path / "ours").backbone.tokenizer.tokenize("First rain") == ["first", "rain"]


def test_mistakes_are_explained(albert, tmp_path):
    backbone, tokenizer = BersonBackbone.from_pretrained(albert), BersonTokenizer.from_pretrained(albert)
    ids = torch.ones(1, 40, dtype=torch.int64)
    mistakes = {
        "lower max_seq_length": lambda: backbone(ids),
        "head_mask=None": lambda: backbone(ids, head_mask=ids),
        "takes one backbone": lambda: BersonBackbone.from_pretrained([albert, albert]),
        "suits one backbone": lambda: BersonTokenizer.from_pretrained([albert, albert]),
        "tokenizer": lambda: BersonTokenizer.from_pretrained(tmp_path),
        "no sentences": lambda: features(tokenizer, ["", " "]),
        "one paragraph": lambda: tokenizer.encode_plus("rain", "fell"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(PairwiseError, match=message):
            mistake()
