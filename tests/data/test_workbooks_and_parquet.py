"""What real workbooks and Parquet files hold beside plain cells."""

import io
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from openpyxl.styles import Font
from pyarrow import parquet

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.data.readers import check_file, read_bursts
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import evaluate_orders

A, B = "Mia found a seed.", "She planted it."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def save(book, old=b"", new=b""):
    """`old` is replaced in the XML, to write what openpyxl does not. With lxml, it spells out empty tags."""
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as source, zipfile.ZipFile("book.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<v></v>", b"<v />").replace(old, new))
    return "book.xlsx"


def texts(source, **options):
    return [paragraph.sentences for paragraph in read_paragraphs(source, **options)]


def test_escaped_line_ends_are_line_ends():
    assert texts(save(workbook(a=[["id", "text"], [1, f"{A}_x000D_\n{B}"]]))) == [(A, B)]


def test_a_formula_gives_its_saved_value_and_a_sentence_never_vanishes(caplog):
    book = workbook(a=[["s1", "s2", "s3"], [A, "=X1", B]])
    with pytest.raises(InputError, match="row 2: a formula has no saved value"):
        texts(save(book))
    assert texts(save(book), columns="1,3") == [(A, B)] and "'s2' is left empty" in caplog.text
    for value, expected in ((b"Rain fell.", (A, "Rain fell.", B)), (b"", (A, B))):
        saved = b'<c r="B2" t="str"><f>X1</f><v>' + value + b"</v>"
        assert texts(save(book, b'<c r="B2"><f>X1</f><v />', saved)) == [expected]


def test_a_strict_workbook_is_refused_by_name():
    namespaces = b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"
    with pytest.raises(InputError, match="Strict Open XML"):
        texts(save(workbook(a=[["s1", "s2"], [A, B]]), *namespaces))


def test_the_sheet_with_the_data_is_found_or_named(caplog):
    notes = [["Column", "Meaning"], ["s1", "The first sentence."], ["s2", "The second."]]
    save(workbook(Notes=notes, Old=[["s1", "s2"], [A, B]], New=[["s1", "s2"], [B, A]]))
    assert texts("book.xlsx") == [(A, B)] and "'Old'; name another as FILE:SHEET" in caplog.text
    assert (texts("book.xlsx:new"), check_file("book.xlsx:New")) == ([(B, A)], 1)
    with pytest.raises(InputError, match="no such sheet; the workbook has 'Notes', 'Old', 'New'"):
        texts("book.xlsx:Other")


def test_rows_that_are_only_formatted_are_no_rows():
    book = workbook(a=[["s1", "s2"], [A, B]])
    book["a"]["A1000000"].font = Font(bold=True)
    with read_bursts(save(book), keep_empty=True) as runs:
        assert [paragraph.sentences for run in runs for paragraph in run] == [(A, B)]
    book["a"]["A1000000"] = A
    with pytest.raises(InputError, match=r"row 1000000: .*limit of 100,000 empty rows"):
        texts(save(book))


def test_answers_come_through_the_same_readers():
    items = [{"id": 7, "sentences": [B, A], "key": [1, 0]}]
    parquet.write_table(pa.table({"id": [7], "prediction": [[1, 0]]}), "answers.parquet")
    save(workbook(Notes=[["Marked on Friday."]], Right=[["id", "answer"], [7, "BA"]], Wrong=[[7, "AB"]]))
    sources = ("answers.parquet", "book.xlsx", "book.xlsx:Wrong")
    assert [evaluate_orders(source, items)["tau"] for source in sources] == [1, 1, -1]


def test_times_that_python_cannot_hold_come_as_text_without_pandas():
    moment = pa.array([1_000_000_001], pa.timestamp("ns"))
    table = {"sentences": [[A, B]], "at": moment, "meta": pa.StructArray.from_arrays([moment], ["at"])}
    parquet.write_table(pa.table(table), "times.parquet")
    Path("pandas.py").write_text("raise ImportError")
    program = (
        "from pairwise_plugins.data import read_paragraphs; "
        "print(next(read_paragraphs('times.parquet')).annotations)"
    )
    done = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True)
    text = "1970-01-01 00:00:01.000000001"
    assert done.stdout.strip() == str({"at": text, "meta": {"at": text}})


@pytest.mark.parametrize("is_nested", [False, True])
def test_parquet_is_refused_by_its_size_before_it_expands(is_nested):
    def write(rows):
        column = pa.DictionaryArray.from_arrays(pa.array([0] * rows), pa.array(["x" * 500_000]))
        column = pa.ListArray.from_arrays(range(rows + 1), column) if is_nested else column
        table = pa.table({"sentences": [[A, B]] * rows, "note": column})
        parquet.write_table(table, "big.parquet", compression="zstd", store_schema=False)
        return "big.parquet"

    assert texts(write(3)) == [(A, B)] * 3
    with pytest.raises(InputError, match="expands to more than the limit of 256 MiB"):
        texts(write(600))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (pa.binary(10_000), {}),
        (pa.binary(), {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}),
    ],
)
def test_repeated_bytes_count_in_full_however_they_are_stored(monkeypatch, kind, options):
    def write(rows):
        table = pa.table({"sentences": [[A, B]] * rows, "note": pa.array([b"x" * 10_000] * rows, kind)})
        parquet.write_table(table, "big.parquet", compression="zstd", write_statistics=False, **options)
        return "big.parquet"

    monkeypatch.setattr("pairwise_plugins.data.formats.parquet.MIN_PARQUET_GROUP_BYTES", 2**21)
    assert texts(write(150)) == [(A, B)] * 150
    with pytest.raises(InputError, match="expands to more than the limit of 2 MiB"):
        texts(write(400))


def test_cells_that_are_only_formatted_cost_nothing_however_far_out():
    book = workbook(a=[["s1", "s2"], [A, B]])
    for row in range(1, 1000):
        book["a"].cell(row, 16_384).number_format = "0.00"
    name, start = save(book), time.process_time()
    assert texts(name) == [(A, B)] and time.process_time() - start < 3
    book["a"].cell(2, 16_384, A)
    with pytest.raises(InputError, match=r"row 2: .*limit of 2,000 columns"):
        texts(save(book))
