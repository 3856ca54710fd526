import json
import re
import runpy
import subprocess
import sys
from itertools import pairwise

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.checkpoints.locate import DEFAULT_MODEL
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.config import read_config_file

CAKE = ["He ate it.", "Tom baked a cake."]


@pytest.fixture(scope="module")
def orderer():
    return Orderer.from_pretrained()


def test_it_is_small_pinned_and_made_by_the_committed_recipe(root):
    assert sum(path.stat().st_size for path in DEFAULT_MODEL.iterdir()) <= 3_000_000
    config = json.loads((DEFAULT_MODEL / "config.json").read_text())
    assert re.fullmatch("albert/albert-base-v2@[0-9a-f]{40}", config["backbones"][0]["source"])
    [run] = config["history"]
    recipe = TrainingConfig(**read_config_file(root / "recipes" / "default" / "1.toml"), output="unused")
    assert run["options"].items() <= recipe.recipe().items()
    assert [corpus["name"] for corpus in run["train"]] == recipe.train
    assert all("/validation." in corpus["name"] for corpus in config["calibration"]["data"])
    assert recipe.notes.strip() in (DEFAULT_MODEL / "README.md").read_text()


def test_the_readme_repeats_the_cards_scores(root):
    rows = re.findall(r"^\| .* \| ([\d.]+) \| ([\d.]+) \|$", (root / "README.md").read_text(), re.MULTILINE)
    card = re.findall(r"\| ([\d.]+) \(.*\) \| ([\d.]+) \|", (DEFAULT_MODEL / "README.md").read_text())
    assert rows and set(rows) <= set(card)


def test_extracts_keep_their_order_and_have_no_neighbours(root):
    extracts = runpy.run_path(root / "scripts" / "score_default_model.py")["extracts"]
    drawn = extracts([Paragraph(tuple(map(str, range(length)))) for length in range(1, 30)])
    assert {len(extract) for extract in drawn} == set(range(3, 9))
    assert min(int(b) - int(a) for extract in drawn for a, b in pairwise(extract.sentences)) == 2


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
        shared / "corpora" / "rocstories" / "validation.jsonl.gz", split="validation", limit=60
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
    Orderer.from_pretrained()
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
