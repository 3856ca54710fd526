import re
from dataclasses import fields

import pytest

from pairwise_plugins import list_decoders
from pairwise_plugins.training import TrainingConfig


def python_blocks(path):
    return re.findall(r"^```python\n(.*?)^```", path.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.hub
@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{name}.md" for name in ("ordering", "encoders", "training", "decoders"))]
)
def test_the_examples_run(page, root, tmp_path, monkeypatch, scratch_registry):
    monkeypatch.chdir(tmp_path)
    blocks = python_blocks(root / page)
    assert blocks
    exec("\n".join(blocks), {"__name__": "example"})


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
