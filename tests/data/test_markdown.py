import pytest

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.data.formats.markdown import with_surroundings

PAGE = """\
```sh
make. Then. Go.
```

# Bread

[![Build](b.svg)](https://a.example)

**Mix the dough.**
Let it rise. *Wait. Do not peek.* Run `a. B` now.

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
    ]
    written = "\n\n".join(with_surroundings(one.sentences, one.annotations) for one in found)
    assert written.split() == (front + PAGE).replace("We\n> ", "> We ").split()
    assert written.startswith(front + PAGE.partition("**Mix")[0])
    assert (written + "\n").endswith(PAGE.partition("well.")[2])


def test_a_table_of_sentences_and_numbered_headings_are_still_units(read):
    assert read("# Stories\n\n| s1 | s2 |\n|---|---|\n| Go. | Run. |")[0].sentences == ("Go.", "Run.")
    assert read("### 1. Go.\n### 2. Run.", "list.txt")[0].sentences == ("### 1. Go.", "### 2. Run.")
