import json

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from pairwise_plugins.checkpoints.model_card import render_model_card, with_calibration

CALIBRATION = {"lengths": [2, 9], "temperatures": [1.5, 0.5], "data": [{"name": "dev.jsonl"}]}


@pytest.fixture
def config(root):
    return json.loads((root / "tests" / "saved" / "v1" / "run" / "config.json").read_text())


def test_the_header_names_what_is_known(config):
    header = ModelCard(render_model_card(config)).data
    assert header.to_dict() == {
        "library_name": "pairwise-plugins",
        "tags": ["sentence-ordering"],
        "license": "unknown",
    }
    config["backbones"][0]["source"] = "owner/name@" + "a" * 40
    config["history"][0]["train"][0]["languages"] = ["no", "de"]
    header = ModelCard(render_model_card(config)).data
    assert (header.base_model, header.language) == (["owner/name"], ["de", "no"])
    header = ModelCard(render_model_card(config, language=["en"], license="mit")).data
    assert (header.language, header.license) == (["en"], "mit")


def test_the_last_training_gives_the_licence_and_rounded_scores(config):
    scores = {"tau": 2 / 3, "pmr": 1 / 7, "pair_accuracy": None, "signature": "a|b"}
    last = {"license": "mit", "validation": [{"name": "/data/my dev.jsonl"}], "validation_scores": scores}
    config["history"].append(last | {"options": {"learning_rate": 1.25e-05}})
    card = ModelCard(render_model_card(config))
    assert card.data.license == "mit"
    assert [(one.dataset_type, one.metric_type, one.metric_value) for one in card.data.eval_results] == [
        ("my-dev.jsonl", "tau", 0.6667),
        ("my-dev.jsonl", "pmr", 0.1429),
    ]
    assert "`tau = 0.6667`" in card.text and "`learning_rate = 1.25e-05`" in card.text
    assert str(card).partition("\n## Training")[1]
    # Those scores and terms were of other weights.
    config["history"].append({"notes": "Trained further."})
    header = ModelCard(render_model_card(config)).data
    assert (header.license, header.eval_results) == ("unknown", None)


def test_each_corpus_is_one_row_and_its_name_stays_text(config):
    name = "a|b `c`\n<script>{{ 7 * 7 }} [x](y)"
    corpus = {"name": name, "paragraphs": 12, "weight": 0.5, "derive": "dated", "hash": "abc"}
    config["history"] = [{"train": [corpus] * 25, "validation": "a plugin's own", "<b>": {"<i>": name}}]
    card = render_model_card(config)
    page = MarkdownIt().enable("table").render(card)
    shown = "<td><code>a|b `c` &lt;script&gt;{{ 7 * 7 }} [x](y)</code></td>\n<td>12</td>\n<td>0.5</td>"
    assert page.count(shown) == 25 and card.count("\n") < 60
    assert "a plugin's own" in page and not any(tag in page for tag in ("<script", "<b>", "<i>", "<a "))


def test_calibrating_renews_one_paragraph_and_keeps_edits(config):
    plain = render_model_card(config)
    released = f"\n## Calibration\n\n```json\n{json.dumps(CALIBRATION, indent=2)}\n```\n"
    calibrated = render_model_card(config | {"calibration": CALIBRATION})
    assert calibrated.endswith("1.5 up to 2 sentences and 0.5 from 9 on. It was fitted on `dev.jsonl`.\n")
    for before in (plain + released, with_calibration(plain, CALIBRATION | {"lengths": [3, 4]})):
        assert with_calibration(before + "\nMine.\n", CALIBRATION) == calibrated + "\nMine.\n"
