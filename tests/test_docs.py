import argparse
import doctest
import gzip
import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from pairwise_plugins import list_decoders, list_models
from pairwise_plugins.cli.program import build_parser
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
    shutil.copytree(ROOT / "examples", "examples")
    Path("test.jsonl.gz").write_bytes(gzip.compress(b'{"sentences": ["Tom baked a cake.", "He ate it."]}\n'))
    exec("\n".join(python_blocks(page)), {"__name__": "example"})


FIGURE = re.compile(r"(-?\d\.\d+)|[<>]?(\d+)%")
# Results in 8-bit integers differ slightly between CPUs.
TOLERANCE = 0.03


def figures(text):
    """The decimals and percentages in `text`, as fractions."""
    return [float(decimal) if decimal else int(percent) / 100 for decimal, percent in FIGURE.findall(text)]


def wording(text):
    """The words of each line, without its figures and the bars that draw them."""
    return [re.sub("[█░]", "", FIGURE.sub("#", line)).split() for line in text.splitlines()]


def shown_outputs(page):
    """(command, output, whether on a terminal) for each block that shows figures, and every recipe.

    A `console` block has its commands after `$`. A `text` block is what a terminal shows for the last
    command that was quoted before it.
    """
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"(?ms)^```(console|text)\n(.*?)^```", text):
        kind, content = block.groups()
        if kind == "console":
            for command, shown in re.findall(r"(?m)^\$ pairwise (.*)\n((?:(?!\$ ).*\n)*)", content):
                if figures(shown) or page.name == "jobs.md":
                    yield command, shown, False
        elif figures(content):
            commands = re.findall(r"`pairwise ([^`]+)`", text[: block.start()])
            assert commands, f"{page.name} shows figures without their command"
            yield commands[-1], content, True


@pytest.mark.hub
def test_the_recipes_print_what_the_manual_shows(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "120")
    shutil.copytree(ROOT / "examples", "examples")
    # The API reference's text blocks are signatures.
    outputs = [(page.name, *one) for page in PAGES if page.name != "api.md" for one in shown_outputs(page)]
    assert {page for page, _, shown, _ in outputs if figures(shown)} >= {"jobs.md", "ordering.md"}
    for page, command, shown, on_terminal in outputs:
        with mock.patch("sys.stdout.isatty", return_value=on_terminal):
            code, out, _ = cli(*command.split())
        message = f"{page}: pairwise {command} prints\n{out}"
        assert (code, wording(out)) == (0, wording(shown)), message
        assert figures(out) == pytest.approx(figures(shown), abs=TOLERANCE), message
    assert "We ate the whole loaf before it had cooled.\n\n| Flour" in Path("revised.md").read_text()
    assert "The river Aller burst" in Path("summaries.csv").read_text(encoding="utf-8").splitlines()[1]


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


def test_the_worked_example_shows_its_config_and_plans_two_trainings(root, cli, tmp_path):
    config = root / "examples" / "comparison" / "table.toml"
    assert config.read_text() in (root / "docs" / "comparing.md").read_text()
    assert "models to train: 2" in cli("reproduce", "--config", config, "--output", tmp_path, "--dry-run")[1]


def anchors(page):
    """GitHub's ids of a page's headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    slugs = [
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        for title in re.findall(r"(?m)^#+ (.*)", prose)
    ]
    return {slug + (f"-{n}" if (n := slugs[:at].count(slug)) else "") for at, slug in enumerate(slugs)}


def broken_links(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    return [
        f"{target.name}#{anchor}"
        for target, anchor in targets
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_links_lead_to_a_file_and_a_heading(root, tmp_path):
    pages = [
        root / "README.md",
        *(root / "docs").rglob("*.md"),
        *(m.folder / "README.md" for m in list_models()),
    ]
    assert {page.name: broken_links(page) for page in pages if broken_links(page)} == {}
    (page := tmp_path / "a.md").write_text("## The `x` flag\n[a](#the-x-flag) [b](a.md#gone) [c](b.md)")
    assert broken_links(page) == ["a.md#gone", "b.md#"]


def test_the_readme_lists_every_page(root):
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def command_flags(parser, command=()):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                yield from command_flags(child, (*command, name))
        elif command and action.option_strings and action.dest != "help":
            yield command[0], action.option_strings[0]


def flags_in(*pages):
    return {flag for page in pages for flag in re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", page.read_text())}


def test_every_flag_is_documented_by_its_whole_name(root):
    flags = set(command_flags(build_parser()))
    assert sorted(pair for pair in flags if pair[1] not in flags_in(*PAGES)) == []
    training, listed = {flag for command, flag in flags if command == "train"}, root / "docs" / "training.md"
    assert sorted(training - flags_in(listed)) == []


def test_every_flag_in_the_training_pages_table_exists(root):
    table = "\n".join(
        re.findall(r"(?m)^\| \w[^|]* \| (`--[^|]*)", (root / "docs" / "training.md").read_text())
    )
    listed = set(re.findall(r"`(--[a-z0-9-]+)`", table))
    assert listed and listed <= {
        flag for command, flag in command_flags(build_parser()) if command == "train"
    }


def test_every_decoder_is_documented(root):
    assert [
        name for name in list_decoders() if f"`{name}`" not in (root / "docs/decoders.md").read_text()
    ] == []


@pytest.fixture(scope="module")
def api(root):
    return runpy.run_path(root / "scripts" / "api_reference.py")


def test_the_api_reference_is_current(api):
    assert api["PAGE"].read_text() == api["reference"](), "run python scripts/api_reference.py"


@pytest.mark.hub
def test_the_api_references_examples_run(api, tmp_path, monkeypatch, scratch_registry):
    monkeypatch.chdir(tmp_path)
    names = {name: value for _, name, value in api["public_objects"]()}
    examples = re.findall(r"(?ms)^```pycon\n(.*?)^```", api["reference"]())
    runner = doctest.DocTestRunner()
    for example in examples:
        runner.run(doctest.DocTestParser().get_doctest(example, dict(names), "api.md", None, 0))
    assert runner.failures == 0 and len(examples) > 10
