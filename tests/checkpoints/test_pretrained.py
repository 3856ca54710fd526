import gzip
import json
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from pairwise_plugins import Orderer, list_models
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.catalog import PretrainedModel
from pairwise_plugins.checkpoints.writing import save_calibration
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.config import read_config_file
from pairwise_plugins.training.corpora import load_split
from pairwise_plugins.training.mixture import corpus_entry

CAKE = ["He ate it.", "Tom baked a cake."]


def split_of(name):
    return Path(name).name.partition(".")[0]


@pytest.fixture(scope="module")
def orderer():
    return Orderer.from_pretrained()


@pytest.fixture(scope="module")
def build(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(root / "scripts")
        return runpy.run_path(root / "scripts" / "build_model.py")


@pytest.fixture(params=list_models(), ids=lambda model: model.name)
def model(request):
    return request.param


def test_it_is_light_pinned_and_calibrated_on_validation(model):
    checkpoint = open_checkpoint(model.name)
    [backbone] = checkpoint.backbones
    assert checkpoint.light and re.fullmatch(f"{model.backbone}@[0-9a-f]{{40}}", backbone["source"])
    assert (model.folder / "model.safetensors").stat().st_size < 15e6
    assert {split_of(corpus["name"]) for corpus in checkpoint.calibration.data} == {"validation"}


def test_each_shipped_stage_was_trained_with_exactly_its_recipe(model, build):
    card = (model.folder / "README.md").read_text(encoding="utf-8")
    history = open_checkpoint(model.name).history
    assert history
    for run, path in zip(history, build["stages"](model.name)[: len(history)], strict=True):
        recipe = TrainingConfig(**read_config_file(path), output="unused")
        trained = TrainingConfig(**run["options"], train="unread", output="unused")
        assert trained.recipe() == recipe.recipe()
        entries = [corpus_entry(given) for given in recipe.train]
        keys = "name", "weight", "derive", "languages", "context"
        assert [{key: corpus[key] for key in keys if key in corpus} for corpus in run["train"]] == [
            {"name": entry.corpus, **entry.settings()} for entry in entries
        ]
        assert recipe.notes.strip() in card


def test_the_card_of_a_calibrated_copy_loads_the_copy(model, tmp_path):
    save_calibration(model.folder, open_checkpoint(model.name).calibration, tmp_path / "copy")
    cards = (
        (folder / "README.md").read_text(encoding="utf-8") for folder in (model.folder, tmp_path / "copy")
    )
    assert [re.findall(r'from_pretrained\("(.*)"', card) for card in cards] == [[model.name], ["this/folder"]]


def test_the_readme_repeats_the_cards_figures(model, root):
    card = (model.folder / "README.md").read_text(encoding="utf-8")
    section = (root / "README.md").read_text().split("## The pretrained models")[1].split("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if re.match(r"\|.*\d \|$", line)]
    # The English models share a table, in pairs of columns.
    width, tau, exact = {"default": (6, 2, 4), "large": (6, 3, 5), "multilingual": (4, 2, 3)}[model.name]
    rows = [row for row in rows if len(row) == width]
    assert len(rows) >= 4 and "each **test** split" in card
    for row in rows:
        text = "Mean" if row[0].startswith("Mean") else re.escape(row[0])
        assert re.search(rf"\| {text} \| {row[1]} \| {row[tau]} \(.*?\) \| {row[exact]} \|", card), text


def test_the_share_of_misses_that_the_page_shows_is_the_measured_one(model, root):
    manual = (root / "docs" / "answers.md").read_text(encoding="utf-8")
    [missed] = re.findall(rf"(?m)^\| `{model.name}`: all passages \|.*\| (\d+) \|$", manual)
    assert model.misses == int(missed) / 100


def test_no_test_split_and_no_held_out_source_is_trained_on(model, root):
    trained = {corpus["name"] for run in open_checkpoint(model.name).history for corpus in run["train"]}
    assert set(map(split_of, trained)) == {"train"}
    assert model.name == "default" or all(name.startswith(("open/", "everyday/")) for name in trained)
    tables = tomllib.loads((root / "recipes" / model.name / "card.toml").read_text())["tables"]
    [held_out] = [table["rows"] for table in tables if "never trained on" in table["title"]]
    assert not trained & {f"{row['corpus']}/train.jsonl.gz" for row in held_out}


@pytest.mark.slow
def test_the_catalog_lists_the_languages_of_the_training_text(model, build, shared, root, monkeypatch):
    monkeypatch.chdir(root)
    recipe = read_config_file(build["stages"](model.name)[-1])
    config = TrainingConfig(**recipe, data_dir=shared / "corpora", output="unused")
    drawn = load_split(config, "train").draw(0, config.seed)
    assert sorted({text.annotations.get("language", "en") for text in drawn}) == list(model.languages)


def test_the_build_trains_calibrates_and_writes_a_card(build, tiny_bert, make_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAIRWISE_CACHE", str(tmp_path / "cache"))
    for folder in ("recipes/default", "corpora/toy"):
        Path(folder).mkdir(parents=True)
    for seed, split in enumerate(("train", "validation", "test")):
        lines = (json.dumps({"sentences": text, "language": "en"}) for text in make_corpus(9 - seed, seed))
        Path(f"corpora/toy/{split}.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    common = 'train = "toy/train.jsonl.gz"\nlora_rank = 2\nlight = true\nmax_steps = 1\nnotes = "Credit."\n'
    common += "learning_rate = 0.01\nwarmup = 0\n"
    Path("recipes/default/1.toml").write_text(f"{common}backbone = {json.dumps(tiny_bert)}")
    Path("recipes/default/2.toml").write_text(f'{common}init = "runs/default/1"')
    rows = '[{ name = "Toy", corpus = "toy", validation = 9, test = 9 }]'
    card = f'description = "About."\nby_language = true\n[[tables]]\ntitle = "T"\nrows = {rows}'
    Path("recipes/default/card.toml").write_text(f"merge.2.average = [1, 2]\n{card}")
    monkeypatch.setitem(build["main"].__globals__, "RECIPES", tmp_path / "recipes")
    monkeypatch.setattr(PretrainedModel, "folder", tmp_path / "shipped")
    monkeypatch.setattr(sys, "argv", ["build_model.py", "default", "corpora", "--split", "test"])
    build["main"]()
    built = Orderer.from_pretrained("default")
    report = evaluate(built, load_corpus("corpora/toy/test.jsonl.gz", split="test"))
    assert [corpus["paragraphs"] for corpus in built.calibration.data] == [8] and len(built.host.history) == 2
    for row in ("Toy", "en"):
        assert f"| {row} | 7 | {report['tau']:.3f} (" in Path("shipped/README.md").read_text()

    first, second = (Orderer.from_pretrained(f"runs/default/{n}").host.state_dict() for n in (1, 2))
    for name, weight in built.host.state_dict().items():
        torch.testing.assert_close(weight, (first[name] + second[name]) / 2, atol=1e-4, rtol=1e-3)
    assert any((first[name] - second[name]).abs().max() > 1e-3 for name in first if ".backbone." in name)
    with pytest.raises(SystemExit, match="was not trained from"):
        build["merge"](Path("runs/default/2"), average=[2, 1])

    Path("recipes/default/card.toml").write_text(f"merge.2.rank = 3\n{card}")
    build["main"]()
    whole, cut = (load_file(f"{folder}/model.safetensors") for folder in ("runs/default/2", "shipped"))
    assert {len(cut[key]) for key in cut if key.endswith(".lora_down")} == {3}
    for key in whole:
        if key.endswith(".lora_down"):
            up = key.replace(".lora_down", ".lora_up")
            left, values, right = torch.linalg.svd(whole[up].double() @ whole[key].double())
            nearest = left[:, :3] * values[:3] @ right[:3]
            assert (cut[up].double() @ cut[key].double() - nearest).norm() <= 2e-3 * nearest.norm()
        elif not key.endswith(".lora_up"):
            assert torch.equal(cut[key], whole[key])

    Path("recipes/default/3.toml").write_text(f'{common}init = "runs/default/2-merged"')
    # The second build writes the merged folder again, and stage 3 must still resume from it.
    for _ in range(2):
        build["main"]()
    further = load_file("shipped/model.safetensors")
    for key in cut:
        if key.endswith(".lora_down"):
            assert len(further[key]) == 5 and torch.equal(further[key][:3], cut[key])


def test_the_mean_of_stages_keeps_a_head_that_the_last_one_added(build, tmp_path):
    stages = {"1": {"ends": [1.0, 2.0]}, "2": {"ends": [3.0, 6.0], "unrelated": [5.0]}}
    for name, weights in stages.items():
        (tmp_path / name).mkdir()
        save_file({key: torch.tensor(weights[key]) for key in weights}, tmp_path / name / "model.safetensors")
    mean = build["merge"].__globals__["mean_weights"]([tmp_path / name for name in stages])
    assert {key: mean[key].tolist() for key in mean} == {"ends": [2, 4], "unrelated": [5]}


@pytest.mark.hub
def test_no_sentence_of_a_text_past_512_tokens_is_dropped(orderer):
    text = [
        f"On day {day} of the voyage, the crew mended the sails and wrote up the log." for day in range(32)
    ]
    result = orderer.order(text)
    assert sorted(result.indices) == list(range(32)) and result.truncated == 0


@pytest.mark.hub
def test_the_demo_and_the_readme_agree(orderer, root):
    result = orderer.order((root / "examples" / "story.txt").read_text().splitlines())
    assert result.indices == [2, 0, 4, 3, 1]
    assert "\n".join(result.sentences) in (root / "README.md").read_text()
    assert orderer.order(CAKE).indices == [1, 0]


@pytest.mark.hub
def test_it_orders_validation_stories(orderer, shared):
    stories = load_corpus(
        shared / "corpora" / "rocstories" / "validation.jsonl.gz", split="validation", limit=40
    )
    assert evaluate(orderer, stories)["tau"] > 0.75


@pytest.mark.hub
def test_a_saved_copy_loads_with_no_network_no_cache_and_no_peft(orderer, tmp_path):
    orderer.save_pretrained(tmp_path / "copy")
    program = f"""
import os, sys
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME="empty", HF_HUB_CACHE="empty")
from pairwise_plugins import Orderer, PairwiseError
print(Orderer.from_pretrained("copy").pair_probabilities({CAKE})[1, 0])
assert "peft" not in sys.modules
try:
    Orderer.from_pretrained(backend="torch")
except PairwiseError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    probability, refusal = result.stdout.splitlines()
    assert float(probability) == pytest.approx(orderer.pair_probabilities(CAKE)[1, 0], abs=1e-5)
    assert "that the hub is reachable" in refusal


@pytest.mark.hub
def test_it_can_be_fine_tuned(orderer, tmp_path):
    train(TrainingConfig(train=[CAKE], output=tmp_path, init="default", lora_rank=2, light=True, max_steps=2))
    before, after = (
        model.pair_probabilities(CAKE)[0, 1] for model in (orderer, Orderer.from_pretrained(tmp_path))
    )
    assert after > before


@pytest.mark.hub
@pytest.mark.slow
def test_the_multilingual_model_orders_german_and_can_be_fine_tuned(cli, root, tmp_path):
    example = root / "examples" / "news-de.txt"
    code, ordered, errors = cli("order", example, "--model", "multilingual")
    assert (code, "warning" in errors) == (0, False) and ordered.startswith("In Freiburg")
    options = {"lora_rank": 2, "lora_layers": 1, "light": True, "max_steps": 1}
    train(TrainingConfig(train=[CAKE], output=tmp_path, init="multilingual", **options))
    assert len(open_checkpoint(tmp_path).history) == len(open_checkpoint("multilingual").history) + 1


def test_the_everyday_sequences_are_held_out_by_topic(root):
    splits = [
        load_corpus(root / "corpora" / "everyday" / f"{split}.jsonl", split=split)
        for split in ("train", "validation", "test")
    ]
    topics = [{text.annotations["document"] for text in split} for split in splits]
    assert sum(map(len, topics)) == len(set.union(*topics))
    assert len({text.sentences for split in splits for text in split}) == sum(map(len, splits))
    described = (root / "corpora" / "everyday" / "README.md").read_text()
    for split, its_topics in zip(splits, topics, strict=True):
        assert f"| {len(split):,} | {len(its_topics)} |" in described


@pytest.mark.hub
@pytest.mark.slow
def test_the_large_model_orders_the_examples_and_then_needs_no_torch_and_no_network(cli, root, tmp_path):
    openings = {"story.txt": "Nora She After By In", "recipe.txt": "Bring Add Drain Toss Serve"}
    for name, words in openings.items():
        code, ordered, _ = cli("order", root / "examples" / name, "--model", "large")
        assert code == 0
        assert [line.split()[0] for line in ordered.splitlines()] == words.split()
    program = f"""
import os, sys
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME="empty", HF_HUB_CACHE="empty")
from pairwise_plugins import Orderer
print(Orderer.from_pretrained("large").order({CAKE}).indices, "torch" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "[1, 0] False\n", result.stderr
