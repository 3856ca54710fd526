import pytest

from pairwise_plugins.data import read_paragraphs

PAGE = """\
```sh
make. Then. Go.
```

# Bread

[![Build](b.svg)](https://a.example)

**Mix the dough.** Let it
rise. *Wait. Do not peek.* Run `a. B` now.

> Ann baked it. We
> ate it.

1. Cut it.
2. Butter it
   well.

- Nested
  - lists stay.

***

    indented. Code.
"""


@pytest.fixture
def read(tmp_path):
    def run(content, name="page.md"):
        (tmp_path / name).write_text(content)
        return list(read_paragraphs(tmp_path / name))

    return run


@pytest.mark.parametrize("name", ["page.md", "page"])
@pytest.mark.parametrize("front", ["", "---\ntitle: One. Two.\n---\n\n"])
def test_only_prose_moves_and_the_rest_comes_back_as_it_was(read, front, name):
    found = read(front + PAGE, name)
    assert [paragraph.sentences for paragraph in found] == [
        ("**Mix the dough.**", "Let it rise.", "*Wait. Do not peek.*", "Run `a. B` now."),
        ("Ann baked it.", "We ate it."),
        ("1. Cut it.", "2. Butter it well."),
        ("- Nested",),
    ]
    assert "".join(one.document.source for one in found) == front + PAGE


def test_a_table_of_sentences_and_numbered_headings_are_still_units(read):
    assert read("# Stories\n\n| s1 | s2 |\n|---|---|\n| Go. | Run. |")[0].sentences == ("Go.", "Run.")
    assert read("### 1. Go.\n### 2. Run.", "list.txt")[0].sentences == ("### 1. Go.", "### 2. Run.")


@pytest.mark.parametrize(
    "lines",
    [
        ["boil the water", "add pasta", "drain it"],
        ["He ran home", "Mr. Li waved."],
        ["**A.** He ate it.", "**B.** Tom baked a cake.", "**C.** He felt full."],
        ["Tom baked a cake, and then he let it cool for an hour or two on the sill.\\", "He ate it."],
    ],
)
def test_a_unit_on_each_line_stays_one(read, lines):
    (found,) = read("\n".join(["# Steps", *lines]), "steps.txt")
    assert list(found.sentences) == [line.rstrip("\\") for line in lines]


@pytest.mark.parametrize(("name", "rule"), [("a.txt", "~~~"), ("a.md", "---")])
def test_a_rule_between_stories_hides_none_of_them(read, name, rule):
    text = f"Tom baked.\nHe ate.\n{rule}\nAna ran. \nShe fell.\n{rule}\nIvo sat.\nHe read."
    found = read(text, name)
    assert [one.sentences[0].strip() for one in found] == ["Tom baked.", "Ana ran.", "Ivo sat."]


def test_a_page_with_nothing_to_order_says_so(read, caplog):
    [found] = read("Title\n---\n\n$$\nx = 1\n$$\n\n[^1]: A note. And more.")
    assert found.sentences == ()
    assert "format='text'" in caplog.text
