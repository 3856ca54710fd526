import gzip
import json
import random
from collections import Counter

import numpy as np
import pytest

from pairwise_plugins.data import Paragraph, read_paragraphs
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.files import atomic_text
from pairwise_plugins.text.paragraph import as_paragraph

PARAGRAPHS = [["Zoë left.", '"Why?" he asked.'], ["[1] One.", "{Two}.", "Three\u2028still three."]]
FORMS = {
    "jsonl": "".join(json.dumps({"sentences": p}, ensure_ascii=False) + "\n\n" for p in PARAGRAPHS),
    "text": "\n \n\n".join("\n".join(p) for p in PARAGRAPHS),
    "eos": "".join("  <eos> ".join(p) + " \n" for p in PARAGRAPHS),
}


def read(tmp_path, content, name="input", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_paragraphs(tmp_path / name, **options))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_way_of_saving_reads_the_same(tmp_path, form, encoding, newline, pack):
    found = read(tmp_path, pack(("\n" + FORMS[form]).replace("\n", newline).encode(encoding)))
    assert [list(paragraph.sentences) for paragraph in found] == PARAGRAPHS
    assert [paragraph.id for paragraph in found] == ["1", "2"]


def test_any_sentences_survive_json_lines(tmp_path):
    rng = random.Random(0)
    pieces = ['"', "\\", "\n", "\r", " ", "é", "😀", "\u2028", "\x85", "\0", "<eos>", "{", "a"]
    corpus = [
        ["".join(rng.choices(pieces, k=rng.randint(0, 6))) for _ in range(rng.randint(0, 4))]
        for _ in range(200)
    ]
    lines = [json.dumps({"sentences": p}, ensure_ascii=rng.random() < 0.5) for p in corpus]
    assert [list(paragraph.sentences) for paragraph in read(tmp_path, "\n".join(lines))] == corpus


def test_ids_and_other_fields_are_kept(tmp_path):
    assert read(tmp_path, '{"id": 0, "sentences": ["a"], "year": 1999}') == [
        Paragraph(("a",), 0, {"year": 1999})
    ]


@pytest.mark.parametrize(
    "line", ["[1] See below.", "{x} is a set.", '["Quoted"] he wrote.', '"Go," she said.']
)
def test_text_that_starts_like_json_is_text(tmp_path, line):
    assert read(tmp_path, f"{line}\nNext.")[0].sentences == (line, "Next.")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"sentences": ["a"', "not valid JSON"),
        (b'["a", "b"]', "one object"),
        (b'{"text": "a"}', "no \"sentences\" field.*'text'"),
        (b'{"sentences": "One. Two."}', "one string"),
        (b'{"sentences": null}', "got null"),
        (b'{"sentences": ["a", 2]}', "sentence 2 is of type int"),
        (b'{"sentences": ["\\ud83d"]}', "surrogate"),
        (b'{"id": [], "sentences": []}', '"id"'),
        (b'{"sentences": ["caf\x81"]}', "not UTF-8"),
        pytest.param(b"[" * 100_000, "JSON", id="nesting"),
    ],
)
def test_a_bad_record_names_file_line_and_cause(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"input, line 3: .*{cause}"):
        read(tmp_path, b'{"sentences": ["a"]}\n\n' + line)


def test_files_that_would_be_misread_as_text_are_refused(tmp_path):
    for content in ('My stories\n{"sentences": ["a"]}', '["a", "b"', "{'sentences': ['a']}"):
        with pytest.raises(InputError, match="line 1"):
            read(tmp_path, content)
    with pytest.raises(InputError, match="format='text'"):
        read(tmp_path, "a,b\nc,d", "table.csv")
    assert read(tmp_path, "a,b\nc,d", "table.csv", format="text")[0].sentences == ("a,b", "c,d")


def test_unreadable_files(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, gzip.compress(FORMS["jsonl"].encode())[:-12])
    with pytest.raises(InputError, match=r"cannot read .*absent\.jsonl: No such file"):
        load_corpus(tmp_path / "absent.jsonl", split="train")


@pytest.mark.parametrize("name", ["berson-dev.tsv", "naon-sind-dev.tsv", "nseg-val.lower"])
def test_real_eos_files(shared, name):
    lines = (shared / "samples" / name).read_text(encoding="utf-8").strip().split("\n")
    found = list(read_paragraphs(shared / "samples" / name))
    assert [len(paragraph) for paragraph in found] == [line.count("<eos>") + 1 for line in lines]


def test_a_real_corpus(shared):
    found = read_paragraphs(shared / "corpora" / "rocstories" / "validation.jsonl.gz")
    assert Counter(map(len, found)) == {5: 9816}


def test_data_sets_in_memory_in_a_folder_and_by_hub_name(tmp_path, monkeypatch, write_corpus):
    import datasets

    def sentences(source, **options):
        return [list(paragraph.sentences) for paragraph in load_corpus(source, split="train", **options)]

    rows = datasets.Dataset.from_dict({"sentences": PARAGRAPHS})
    assert sentences(rows) == sentences(datasets.DatasetDict(train=rows)) == PARAGRAPHS
    assert sentences(rows.to_iterable_dataset(), limit=1) == PARAGRAPHS[:1]
    with pytest.raises(InputError, match='row 0: the record has no "sentences"'):
        sentences(rows.rename_column("sentences", "text"))

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    (tmp_path / "set").mkdir()
    write_corpus(tmp_path / "set" / "train.jsonl", PARAGRAPHS)
    assert sentences(tmp_path / "set") == PARAGRAPHS

    calls = []
    monkeypatch.setattr(datasets, "load_dataset", lambda *names, split: calls.append((*names, split)) or rows)
    for name in ("someone/stories", "someone/stories:dev", "someone/stories:short:dev", "a/b:dev[:9]"):
        assert sentences(name) == PARAGRAPHS
    assert [call[1:] for call in calls] == [
        (None, "train"),
        (None, "dev"),
        ("short", "dev"),
        (None, "dev[:9]"),
    ]


@pytest.mark.parametrize(
    "content", ["One.\nWe call it <eos> here.\nThree.", "id\ttext\n1\ta <eos> b\n2\tc <eos> d"]
)
def test_a_doubtful_eos_marker_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"line 2: .*format='eos'"):
        read(tmp_path, content)


def test_a_home_folder_and_gzipped_output(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with atomic_text(tmp_path / "out.txt.gz") as stream:
        stream.write("é\nb")
    assert gzip.decompress((tmp_path / "out.txt.gz").read_bytes()) == "é\nb".encode()
    assert load_corpus("~/out.txt.gz", split="train")[0].sentences == ("é", "b")


def test_a_numpy_id_becomes_a_plain_number():
    assert json.dumps(as_paragraph({"id": np.int64(7), "sentences": []}).id) == "7"


@pytest.mark.parametrize(
    "first",
    [
        ["Tom said this:", "I baked a cake.", "Then he ate it."],
        ["Sort the lines by date.", "Save the file.", "Close it."],
        ["Dear Ana,", "I baked a cake.", "Best wishes,", "Tom"],
    ],
)
@pytest.mark.parametrize("others", [[], [["Ana climbed a tree.", "She shook it.", "An apple fell."]]])
def test_gold_with_a_sentence_a_line_keeps_every_line(tmp_path, caplog, first, others):
    (tmp_path / "gold").write_text("\n\n".join(map("\n".join, [first, *others])) + "\n")
    assert [list(one.sentences) for one in load_corpus(tmp_path / "gold", split="test")] == [first, *others]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("Tom said this:\nI baked a cake. Then I ate it.\n", "1, the first 'Tom said this:'"),
        ("I baked a cake. Then I ate it.\n\nBest wishes,\nTom", "2, the first 'Best wishes,'"),
        ("Step 1: Bake a cake.\nStep 2: Eat it.\n", None),
    ],
)
def test_gold_warns_of_the_running_text_that_it_leaves_out(tmp_path, caplog, text, left_out):
    (tmp_path / "gold").write_text(text)
    for source in (tmp_path / "gold", [{"text": text}]):
        caplog.clear()
        assert [len(one) for one in load_corpus(source, split="test")] == [2]
        assert [str(left_out) in message for message in caplog.messages] == ([True] if left_out else [])
