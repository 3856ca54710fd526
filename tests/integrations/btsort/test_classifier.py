"""`pairwise btsort import`, against a stock `BertForSequenceClassification`."""

import csv
import json
import shutil
import tempfile
from itertools import permutations
from pathlib import Path

import pytest
import torch
import transformers

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.hosts import load_encoder
from pairwise_plugins.integrations.btsort import classifier

SENTENCES = [
    "First rain fell.",
    "second birds sang " * 9,
    "third we left",
    "fourth home " * 40,
    "fifth " * 80,
]


@pytest.fixture(scope="module")
def stock(tiny_bert):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = transformers.BertForSequenceClassification(transformers.BertConfig.from_pretrained(tiny_bert))
        torch.nn.init.normal_(model.classifier.bias)
    return model.eval()


@pytest.fixture
def source(tmp_path, stock):
    """A folder as the authors' code leaves it: an early config, a pickle and no tokenizer."""
    folder = tmp_path / "checkpoint-2000"
    folder.mkdir()
    config = {key: value for key, value in stock.config.to_diff_dict().items() if key != "model_type"}
    (folder / "config.json").write_text(json.dumps(config | {"num_labels": 2, "finetuning_task": None}))
    weights = stock.state_dict() | {"bert.embeddings.position_ids": torch.arange(128)[None]}
    torch.save(weights, folder / "pytorch_model.bin")
    return folder


@pytest.fixture
def convert(cli, source, tiny_bert, tmp_path):
    def run(*options):
        return cli(
            "btsort", "import", source, "--output", tmp_path / "model", "--tokenizer", tiny_bert, *options
        )

    return run


def stock_probability(stock, tokenizer, first, second, max_length=105):
    inputs = tokenizer(first, second, truncation=True, max_length=max_length, return_tensors="pt")
    with torch.no_grad():
        return stock(**inputs).logits.softmax(-1)[0, 1].item()


@pytest.mark.filterwarnings("ignore::pairwise_plugins.errors.TruncationWarning")
@pytest.mark.parametrize(("safetensors", "max_length"), [(False, 105), (True, 20)])
def test_probabilities_are_the_stock_models(
    convert, stock, source, tiny_bert, tmp_path, safetensors, max_length
):
    if safetensors:
        shutil.rmtree(source)
        stock.save_pretrained(source)
    assert convert(*["--max-seq-length", max_length] * safetensors)[0] == 0
    shutil.rmtree(source)
    matrix = Orderer.from_pretrained(tmp_path / "model", local_files_only=True).pair_probabilities(SENTENCES)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    for i, j in permutations(range(len(SENTENCES)), 2):
        expected = stock_probability(stock, tokenizer, SENTENCES[i], SENTENCES[j], max_length)
        assert matrix[i, j] == pytest.approx(expected, abs=1e-5)


def test_one_way_predictions_are_the_stock_models(cli, convert, stock, tiny_bert, tmp_path, write_corpus):
    convert()
    corpus, results = write_corpus(tmp_path / "c.jsonl", [SENTENCES[:4]]), tmp_path / "results.tsv"
    _, _, err = cli(
        "btsort", "predict", corpus, "--model", tmp_path / "model", "--output", results, "--one-way"
    )
    assert "truncated" in err
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    rows = list(csv.reader(results.read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 6
    for row in rows:
        expected = stock_probability(stock, tokenizer, row[1], row[2])
        assert torch.tensor([float(row[6]), float(row[7])]).softmax(0)[1] == pytest.approx(expected, abs=1e-5)
        assert int(row[8]) == (expected > 0.5)


def test_the_result_names_no_folder(convert, tmp_path):
    convert()
    texts = [path.read_text() for path in (tmp_path / "model").rglob("*") if path.suffix in (".json", ".md")]
    assert len(texts) >= 4
    assert not [text for text in texts if tempfile.gettempdir() in text or str(tmp_path.parent) in text]


def test_the_default_tokenizer_is_the_folders_own_or_else_the_authors(
    cli, source, tiny_bert, tmp_path, monkeypatch
):
    assert classifier.BERT == "google-bert/bert-base-uncased"
    monkeypatch.setattr(classifier, "BERT", str(tmp_path / "the-authors"))
    command = "btsort", "import", source, "--output", tmp_path / "model", "--local-files-only"
    code, _, err = cli(*command)
    assert (code, "the-authors" in err, "--tokenizer" in err) == (2, True, True)
    vocabulary = transformers.AutoTokenizer.from_pretrained(tiny_bert).get_vocab()
    (source / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)) + "\n")
    assert cli(*command)[0] == 0
    tokenizer = Orderer.from_pretrained(tmp_path / "model").host.encoder.backbone.tokenizer
    assert tokenizer.tokenize("First RAIN") == ["first", "rain"]


def write_vocabulary(folder, tiny_bert, change=list):
    vocabulary = transformers.AutoTokenizer.from_pretrained(tiny_bert).get_vocab()
    pieces = change(sorted(vocabulary, key=vocabulary.get))
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    return pieces


@pytest.mark.parametrize("place", ["own", "folder", "hub"])
def test_a_cased_vocabulary_stays_cased(cli, source, tiny_bert, tmp_path, monkeypatch, place):
    cached = tmp_path / "cache" / "models--some--bert" / "snapshots" / ("0" * 40)
    cached.mkdir(parents=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    pieces = write_vocabulary(
        source if place == "own" else cached, tiny_bert, lambda old: [*old[:-1], "Rain"]
    )
    options = {
        "own": [],
        "folder": ["--tokenizer", cached],
        "hub": ["--tokenizer", f"some/bert@{cached.name}"],
    }
    command = "btsort", "import", source, "--output", tmp_path / "model", "--local-files-only"
    assert cli(*command, *options[place])[0] == 0
    rows = load_encoder(tmp_path / "model").backbone.rows
    assert rows.tokenize(["Rain rain"]) == [[pieces.index("Rain"), pieces.index("rain")]]


def test_two_imports_survive_saving_in_one_ensemble(cli, source, tiny_bert, tmp_path):
    members = []
    for name, change in (("one", list), ("other", lambda old: [*old[:5], *reversed(old[5:])])):
        write_vocabulary(source, tiny_bert, change)
        cli("btsort", "import", source, "--output", tmp_path / name)
        members.append(load_encoder(tmp_path / name))
    orderer = Orderer(create_host("pairwise", encoder=create_encoder("ensemble", members=members)))
    orderer.save_pretrained(tmp_path / "both")
    expected = orderer.pair_probabilities(SENTENCES[:3])
    assert Orderer.from_pretrained(tmp_path / "both").pair_probabilities(SENTENCES[:3]) == pytest.approx(
        expected
    )


def test_old_names_prefixes_and_ways_of_calling(convert, stock, source, tmp_path):
    convert()
    expected = Orderer.from_pretrained(tmp_path / "model").pair_probabilities(SENTENCES[:3])
    old = {
        "module." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in stock.state_dict().items()
    }
    torch.save(old, source / "pytorch_model.bin")
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(json.dumps(config | {"return_dict": False, "torchscript": True}))
    assert convert("--overwrite")[0] == 0
    assert Orderer.from_pretrained(tmp_path / "model").pair_probabilities(SENTENCES[:3]) == pytest.approx(
        expected
    )


def test_a_tokenizer_of_another_size_is_noticed(convert, tiny_albert, tiny_bert, tmp_path):
    larger = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    larger.add_tokens(["surplus"])
    larger.save_pretrained(tmp_path / "larger")
    code, _, err = convert("--tokenizer", tmp_path / "larger")
    assert (code, f"has {len(larger)} tokens" in err) == (2, True)
    code, _, err = convert("--tokenizer", tiny_albert)
    assert (code, "warning: the tokenizer" in err) == (0, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bert.pooler.dense.bias": None}, "lacks the weight bert.pooler.dense.bias"),
        (
            {"classifier.bias": None, "head.bias": torch.zeros(2)},
            "classifier.bias, and has the surplus weight head.bias",
        ),
        ({"classifier.bias": torch.full([2], torch.nan)}, "classifier.bias is not finite"),
        ({"cls.predictions.bias": torch.zeros(1)}, "surplus weight cls.predictions.bias"),
        ({"classifier.weight": torch.zeros(3, 16)}, "classifier.weight has shape [3, 16], not [2, 16]"),
        ({"step": 3}, "more than named tensors"),
        ({"object": Path("needs a full unpickler")}, "more than named tensors"),
    ],
)
def test_wrong_weights_are_named(convert, stock, source, tmp_path, changes, message):
    weights = {name: value for name, value in (stock.state_dict() | changes).items() if value is not None}
    torch.save(weights, source / "pytorch_model.bin")
    code, _, err = convert()
    assert (code, err.count("\n"), (tmp_path / "model").exists()) == (2, 1, False)
    assert message in err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", None, "config.json is missing"),
        ("config.json", "{", "config.json is damaged"),
        ("config.json", '{"model_type": "roberta", "hidden_size": 16}', "only BERT checkpoints"),
        ("config.json", '{"num_attention_heads": 3}', "config.json describes no usable BERT"),
        ("pytorch_model.bin", None, "has no model.safetensors or pytorch_model.bin"),
        ("pytorch_model.bin", "", "is damaged"),
        ("model.safetensors", "", "damaged"),
    ],
)
def test_a_damaged_folder_is_refused(convert, source, name, content, message):
    (source / name).unlink(missing_ok=True)
    if content is not None:
        (source / name).write_text(content)
    code, _, err = convert()
    assert (code, err.count("\n")) == (2, 1)
    assert message in err


def test_nothing_is_overwritten_unasked(convert, source):
    assert convert()[0] == 0
    assert "pass --overwrite" in convert()[2]
    assert convert("--overwrite")[0] == 0
    assert "name another output folder" in convert("--overwrite", "--output", source)[2]
