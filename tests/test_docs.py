import gzip
import re
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import pytest

from pairwise_plugins import list_decoders
from pairwise_plugins.errors import RetrainingWarning
from pairwise_plugins.training import TrainingConfig, train


def python_blocks(path):
    return re.findall(r"^```python\n(.*?)^```", path.read_text(), re.MULTILINE | re.DOTALL)


ROOT = Path(__file__).parent.parent
# These need a user's own models or code, and have tests of their own.
TESTED_ELSEWHERE = {"berson.md", "own-model.md", "plugins.md"}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.hub
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if python_blocks(page) and page.name not in TESTED_ELSEWHERE],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, scratch_registry):
    monkeypatch.chdir(tmp_path)
    Path("test.jsonl.gz").write_bytes(gzip.compress(b'{"sentences": ["Tom baked a cake.", "He ate it."]}\n'))
    exec("\n".join(python_blocks(page)), {"__name__": "example"})


def test_the_berson_pages_examples_run(tiny_albert, make_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for output, host in (("al-berson", "berson"), ("albert-pair", "pairwise")):
        options = {"host": host, "encoder": "albert", "backbone": tiny_albert, "max_steps": 1, "cpu": True}
        train(TrainingConfig(train=make_corpus(2), output=output, **options))
    code = "\n".join(python_blocks(ROOT / "docs" / "berson.md")).replace("albert/albert-base-v2", tiny_albert)
    theirs = SimpleNamespace()
    with pytest.warns(RetrainingWarning):
        exec(code, {"model": theirs})
    assert theirs.bert.config.model_type == "albert"


def test_the_plugin_page_shows_the_tested_plugin(root):
    assert (root / "examples" / "plugin" / "layer_mix.py").read_text() in python_blocks(
        root / "docs" / "plugins.md"
    )


def test_links_lead_somewhere_and_the_readme_lists_every_page(root):
    pages = sorted((root / "docs").glob("*.md"))
    for page in [root / "README.md", *pages]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert [
        page.name for page in pages if f"(docs/{page.name})" not in (root / "README.md").read_text()
    ] == []


def test_every_training_option_and_decoder_is_documented(root):
    training, decoders = ((root / "docs" / name).read_text() for name in ("training.md", "decoders.md"))
    flags = [
        "--" + option.name.replace("_", "-").replace("options", "option") for option in fields(TrainingConfig)
    ]
    assert [flag for flag in flags if flag not in training] == []
    assert [name for name in list_decoders() if f"`{name}`" not in decoders] == []
