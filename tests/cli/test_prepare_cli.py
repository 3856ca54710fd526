import gzip
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from pairwise_plugins.data import preparation, read_paragraphs
from pairwise_plugins.text.paragraph import Paragraph

SPRING, WINTER = "ROCStories__spring2016 - ROCStories_spring2016.csv", "ROCStories_winter2017 - x.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(field="id"):
    found = {split: read_paragraphs(f"out/{split}.jsonl.gz") for split in ("train", "validation", "test")}
    return {split: [getattr(one, field) for one in paragraphs] for split, paragraphs in found.items()}


def write_rocstories():
    for name, numbers in ((SPRING, range(40)), (WINTER, range(40, 92))):
        rows = "".join(f'{n},Title,"Story {n}, part one.",B.,C.,D.,E.\n' for n in numbers)
        Path(name).write_text(
            "storyid,storytitle," + ",".join(f"sentence{n}" for n in range(1, 6)) + "\n" + rows
        )


@pytest.mark.parametrize("sources", [["."], [WINTER, SPRING], [SPRING, WINTER, SPRING]])
def test_rocstories_gets_the_papers_split(cli, sources):
    write_rocstories()
    code, out, err = cli("prepare", "rocstories", *sources, "--output", "out")
    # scikit-learn's splitter takes the test part from the front of a seeded permutation.
    first = np.random.RandomState(420).permutation(92)
    second = first[10:][np.random.RandomState(420).permutation(82)]
    expected = {"train": second[9:], "validation": second[:9], "test": first[:10]}
    assert written() == {split: list(map(str, numbers)) for split, numbers in expected.items()}
    assert written("sentences")["test"][0] == (f"Story {first[0]}, part one.", "B.", "C.", "D.", "E.")
    assert (code, "78,529" in out, err.count("\n")) == (0, True, 1)
    assert "73 / 9 / 10 paragraphs and the paper's 78,529 / 9,816 / 9,817" in err


def test_the_whole_of_rocstories_gives_the_papers_sizes(monkeypatch):
    monkeypatch.setattr(preparation, "load_corpus", lambda *_, **__: [Paragraph(["a"])] * 98_162)
    splits = preparation._rocstories([Path(SPRING)], {})
    assert [len(splits[split]) for split in preparation.SPLITS] == [78_529, 9_816, 9_817]


@pytest.mark.parametrize(("size", "warns"), [(98_162, False), (98_161, False), (98_160, True)])
def test_the_reported_size_of_the_download_gets_no_warning(monkeypatch, caplog, size, warns):
    monkeypatch.setattr(preparation, "load_corpus", lambda *_, **__: [Paragraph(["a"])] * size)
    preparation._warn_of_sizes("rocstories", preparation._rocstories([Path(SPRING)], {}))
    assert ("will not compare" in caplog.text) == warns


def test_sind_with_an_overlap(cli, monkeypatch):
    monkeypatch.setitem(preparation.PAPER_SIZES, "sind", {"train": 1, "validation": 1, "test": 1})
    Path("sis").mkdir()
    for name, story in (("train", ["We met.", "Bye."]), ("val", ["A.", "B."]), ("test", ["we met .", "bye"])):
        items = [
            [{"story_id": name, "worker_arranged_photo_order": n, "original_text": story[n], "text": "x"}]
            for n in (1, 0)
        ]
        Path(f"sis/{name}.story-in-sequence.json").write_text(json.dumps({"annotations": items}))
    code, _, err = cli("prepare", "sind", ".", "--output", "out")
    assert (code, err) == (
        0,
        "pairwise: warning: test paragraphs whose text is also in train: 1, such as 'test'\n",
    )
    record = json.loads(gzip.decompress(Path("out/train.jsonl.gz").read_bytes()))
    assert record == {"id": "train", "sentences": ["We met.", "Bye."]}


def write_folder(lists, pattern):
    for name in ("split", "txt_tokenized"):
        Path("in", name).mkdir(parents=True)
    for number, name in enumerate(lists):
        Path("in/split", name).write_text(f"p{number}\r\n\r\n")
        Path("in/txt_tokenized", pattern.format(f"p{number}")).write_text(f"paper {number} .\n\nthe end .\n")


@pytest.mark.parametrize(
    ("corpus", "lists", "pattern"),
    [
        ("acl", ["train", "valid", "test"], "{}"),
        ("nips", ["2013le_papers", "2014_papers", "2015_papers"], "a{}.txt"),
    ],
)
def test_logeswarans_folders(cli, corpus, lists, pattern):
    write_folder(lists, pattern)
    assert cli("prepare", corpus, "in", "--output", "out")[0] == 0
    assert written() == {"train": ["p0"], "validation": ["p1"], "test": ["p2"]}
    for source, number in (("in", 2), ("in:train", 0), (f"in/split/{lists[1]}", 1)):
        assert [one.sentences for one in read_paragraphs(source)] == [(f"paper {number} .", "the end .")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("acl in --output out", "pass --overwrite"),
        ("acl in --output out --overwrite", "test, line 2: "),
        ("acl out --output new", "split/ and txt_tokenized/"),
        ("sind in --output new", "train.story-in-sequence.json"),
        ("sind absent --output new", "cannot read absent"),
        ("rocstories in --output new", "pip install scikit-learn"),
    ],
)
def test_a_mistake_is_one_line_and_spoils_nothing(cli, monkeypatch, arguments, message):
    write_folder(["train", "valid", "test"], "{}")
    cli("prepare", "acl", "in", "--output", "out")
    Path("in/split/test").write_text("p2\n../split/train\n")
    monkeypatch.setitem(sys.modules, "sklearn.model_selection", None)
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    code, out, err = cli("prepare", *arguments.split())
    assert (code, out, err.count("\n"), message in err) == (2, "", 1, True)
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before
