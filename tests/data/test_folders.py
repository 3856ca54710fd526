import pytest

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.data.data_sets import name_and_parts
from pairwise_plugins.data.readers import check_file
from pairwise_plugins.errors import InputError


@pytest.fixture
def folder(tmp_path):
    def make(files, encoding="utf-8"):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content, encoding)
        return tmp_path

    return make


def firsts(source, **options):
    return [paragraph.sentences[0] for paragraph in read_paragraphs(source, **options)]


def test_each_file_is_read_as_it_would_be_alone_in_name_order(folder):
    files = {"the-train.txt": "Go on. Run now.", "a.csv": "s1,s2\nSit.,Eat.", "more/b.txt": "Hop.\n---\nNap."}
    path = folder(files | {"README.md": "Notes.", ".hidden": "No."})
    assert [(paragraph.id, *paragraph.sentences) for paragraph in read_paragraphs(path)] == [
        ("a.csv:1", "Sit.", "Eat."),
        ("more/b.txt:1", "Hop."),
        ("more/b.txt:2", "Nap."),
        ("the-train.txt:1", "Go on.", "Run now."),
    ]
    assert check_file(path) == 4


def test_options_apply_to_each_file_and_errors_name_it(folder):
    path = folder({"a.dat": "Иди домой.#Спи.", "b.dat": "Беги.#Ешь."}, "cp1251")
    assert firsts(path, format="csv", encoding="cp1251", delimiter="#", header=False) == [
        "Иди домой.",
        "Беги.",
    ]
    with pytest.raises(InputError, match=r"a\.dat, line 1: .*UTF-8"):
        check_file(path, encoding="utf-8")


def test_files_named_for_splits_are_never_mixed(folder):
    path = folder(
        {"train-0.txt": "A.\nZ.\n\nB.\nZ.", "train-1.txt": "C.", "dev.txt": "D.", "test/x.txt": "E."}
    )
    assert (firsts(path), firsts(path, split="validation")) == (["E."], ["D."])
    assert (firsts(f"{path}:train"), firsts(f"{path}:train[1:2]")) == (["A.", "B.", "C."], ["B."])
    with pytest.raises(InputError, match="no 'tset' split; it has 'train', 'validation', 'test'"):
        firsts(f"{path}:tset")


def test_an_empty_folder_and_a_training_set_alone_are_no_test_set(folder):
    with pytest.raises(InputError, match="no files"):
        firsts(folder({}))
    with pytest.raises(InputError, match="no 'test' split"):
        firsts(folder({"train.txt": "Go."}))


@pytest.mark.parametrize(
    "pieces",
    [
        (r"C:\data\aan", "train"),
        ("C:/data/aan",),
        ("runs/10:30/aan", "test"),
        ("owner/name", "train[:100]"),
        ("owner/name", "short", "train[5:9]+test[:10%]"),
    ],
)
def test_a_name_is_divided_at_the_right_colons(pieces):
    assert name_and_parts(":".join(pieces)) == (pieces[0], list(pieces[1:]))


def test_files_outside_every_split_are_not_dropped_silently(folder, caplog):
    path = folder({"the-train.txt": "A.", "the-test.txt": "B."})
    assert (firsts(path), caplog.messages) == (["B."], [])
    assert firsts(folder({"cake.txt": "C."})) == ["B."]
    assert "1 belong to no split and were left out, such as 'cake.txt'" in caplog.text
