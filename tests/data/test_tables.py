"""Workbooks, Parquet, answer keys, and which rows belong together."""

import gzip
import io
import json
from datetime import date, datetime
from itertools import permutations

import pytest

from pairwise_plugins.data import Paragraph, read_paragraphs
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError
from pairwise_plugins.views.terminal import json_line, printable

STORY = ("Ann trained.", "She ran.", "She won.", "She slept.")


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_corpus(tmp_path / "input", split="test", **options)

    return run


def workbook(*sheets):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_a_workbook_is_read_like_any_table(read, caplog):
    rows = [
        ["My stories"],
        [],
        ["s1", "s2", "year"],
        ['"Go," I said.', "Run\nnow.", 1999],
        [],
        ["Sit.", "Eat."],
    ]
    assert read(workbook([["Notes"]], rows)) == [
        Paragraph(('"Go," I said.', "Run\nnow."), "1", {"year": "1999"}),
        Paragraph(("Sit.", "Eat."), "3", {"year": ""}),
    ]
    assert "only one of 2 sheets" in caplog.text
    assert read(workbook([["Go, now."], ["Run."]]))[0].sentences == ("Go, now.", "Run.")
    assert read(workbook()) == []
    with pytest.raises(InputError, match="input, row 3: the row has 3 cells"):
        read(workbook([["s1", "s2"], ["Go.", "Run."], ["Go.", "Run.", "Sit."]]))
    with pytest.raises(InputError, match="not a readable Word document or Excel workbook"):
        read(workbook(rows)[:-200])


def test_parquet_and_the_json_of_its_other_values(read):
    from pyarrow import Table, parquet

    row = {"sentences": STORY, "day": date(2020, 1, 2), "raw": b"hi", "x": [float("nan"), float("inf"), 0.5]}
    parquet.write_table(Table.from_pylist([row]), file := io.BytesIO())
    (found,) = read(gzip.compress(file.getvalue()))
    assert found.sentences == STORY
    assert json.loads(json_line(found.annotations)) == {
        "day": "2020-01-02",
        "raw": "aGk=",
        "x": [None, None, 0.5],
    }
    with pytest.raises(InputError, match="not a readable Parquet file"):
        read(file.getvalue()[:-20])


def test_an_id_with_a_lone_surrogate_can_be_printed(read):
    assert printable(read('{"id": "a\\ud83d", "sentences": []}')[0].id).encode() == b"a\\ud83d"


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("answer_0,answer_1,answer_2,answer_3", lambda key: ",".join(map(str, key))),
        ("key1,key2,key3,key4", lambda key: ",".join(f"{number:.2E}" for number in key)),
        ("Correct order", lambda key: "-".join(str(number + 1) for number in key)),
        ("key", lambda key: "".join("PQRS"[number] for number in key)),
        ("Answer", lambda key: "".join(str(number + 1) for number in key)),
    ],
)
def test_an_answer_key_gives_the_true_order(read, caplog, header, spell):
    def table(key_of):
        rows = (",".join([*one, spell(key_of(one))]) for one in permutations(STORY))
        return "\n".join([f"s1,s2,s3,s4,{header}", *rows])

    indices, ranks = table(lambda one: map(one.index, STORY)), table(lambda one: map(STORY.index, one))
    for found in (read(indices, order_by="indices"), read(ranks, order_by="ranks")):
        assert [paragraph.sentences for paragraph in found] == [STORY] * 24
    assert [paragraph.sentences for paragraph in read(ranks, order_by="none")] == list(permutations(STORY))
    assert not caplog.messages
    assert {paragraph.sentences for paragraph in read(indices)} == {STORY}
    assert (":ranks' if" in caplog.text) == (header != "key")  # letters are never ranks by default


def test_a_broken_key_is_a_bad_record_and_another_answer_is_no_key(read, caplog):
    with pytest.raises(InputError, match="line 2: the answer key in 'order' must name each"):
        read("s1,s2,order\nGo.,Run.,1 1")
    found = read("s1,s2,answer\nGo.,Run.,no\nGo.,Run.,2\nGo.,Run.,He left.")
    assert {paragraph.sentences for paragraph in found} == {("Go.", "Run.")}
    assert "found no order in 'answer'" in caplog.text


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("rank", "12 21 3"),
        ("order", "10 11 12"),
        ("answer", "no on no"),
        ("answer", "76 3.5 1/4"),
        ("key", "A-1 A-2"),
        ("key", "2020-01 2020-02"),
    ],
)
def test_an_ordinary_column_with_the_name_of_a_key_changes_nothing(read, caplog, name, values):
    found = read("\n".join([f"{name},text", *(f"{value},Tom baked. He ate." for value in values.split())]))
    assert [one.sentences for one in found] == [("Tom baked.", "He ate.")] * len(values.split())
    assert [f"found no order in '{name}'" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("numbers", ["1 1 1 1", "1 1 2 2 1 1 2 2"])
def test_paragraph_numbers_that_start_again(read, caplog, numbers):
    numbers = numbers.split()
    rows = [f"{'ab'[2 * at // len(numbers)]},{number},Go {at}." for at, number in enumerate(numbers)]
    content = "\n".join(["book,paragraph,sentence", *rows])
    found = read(content, group_by="book,paragraph")
    assert [len(paragraph) for paragraph in found] == [2] * (len(numbers) // 2)
    assert (found[0].id, caplog.messages) == ("a/1", [])
    read(content)
    assert "group_by='book,paragraph'" in caplog.text


@pytest.mark.parametrize("cell", ["NaN", "#REF!", "#N/A"])
def test_a_failed_formula_names_no_paragraph(read, cell):
    with pytest.raises(InputError, match="line 4: 'doc' has no value"):
        read(f"doc,sentence\n1,Go.\n1,Run.\n{cell},Sit.")


def test_pairs_whose_numbers_went_through_a_data_frame(read):
    assert read("1-2-1\tRun.\tGo.\t0.0\t1.0\t0.0")[0].sentences == ("Go.", "Run.")


def test_an_id_is_the_number_of_the_row(read):
    found = read("url,paragraph\na,Go on. Run.\nb,\n,\n\nd,Sit down. Eat.")
    assert [(paragraph.id, paragraph.annotations["url"]) for paragraph in found] == [("1", "a"), ("4", "d")]


def test_each_sentence_keeps_its_own_columns(read):
    (found,) = read("doc,sentence,label,by\n1,Run.,second,Ann\n1,Go.,first,Ann")
    assert found.items == (
        {"text": "Run.", "label": "second", "by": "Ann"},
        {"text": "Go.", "label": "first", "by": "Ann"},
    )


def test_literal_tsv_keeps_quotation_marks(read):
    assert read('"Go."\t"Run\n', format="tsv-literal", header=False)[0].sentences == ('"Go."', '"Run')
    assert read('"""Go."""\tRun now.\n', format="tsv")[0].sentences == ('"Go."', "Run now.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"id": {"0": "a"}, "sentences": {"0": ["Go."]}}', 'orient="records"'),
        ('{"0": {"s1": "Go.", "s2": "Run."}}', 'orient="records"'),
        ('{"columns": ["id", "s1"], "index": [0], "data": [["a", "Go."]]}', 'orient="records"'),
        ("1 0 2|||0 1 2\n0 1|||1 0\n", "output_order.txt"),
    ],
)
def test_other_programs_files_are_refused_by_name(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "warning"),
    [('["Go on. Run now.", "Sit down. Eat up."]', "several sentences"), ("1 0 2\n0 1", "no letters")],
)
def test_units_that_are_no_sentences_get_a_warning(read, caplog, content, warning):
    assert len(read(content)[0]) == 2
    assert warning in caplog.text


def test_bytes_and_dates_in_grouped_rows_are_written_as_in_any_other():
    fields = {"raw": b"\xff", "when": datetime(2020, 1, 2, 3, 4)}
    (found,) = read_paragraphs([{"doc_id": 1, "sentence": text} | fields for text in ("Go.", "Run.")])
    assert found.annotations == {"raw": "/w==", "when": "2020-01-02T03:04:00"}


def test_chunks_can_be_ordered_whole(read, caplog):
    chunks = [{"text": "She won. She slept.", "page": 9}, {"text": "Ann trained. She ran.", "page": 4}]
    assert [len(paragraph) for paragraph in read(json.dumps(chunks), columns="text")] == [2, 2]
    (grouped,) = read(json.dumps(chunks), group_by="none")
    (listed,) = read(json.dumps({"query": "Who won?", "docs": chunks}, indent=1), columns="docs")
    assert list(grouped.items) == list(listed.items) == chunks
    assert (listed.annotations, caplog.messages) == ({"query": "Who won?"}, [])
    read(json.dumps(chunks))
    assert "group_by='none'" in caplog.text
