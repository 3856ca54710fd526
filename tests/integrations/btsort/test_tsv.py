"""Reading B-TSort's files as people hold them."""

import gzip

import pytest

from pairwise_plugins.errors import InputError
from pairwise_plugins.integrations.btsort.tsv import holds_pairs, read_documents

ROWS = [
    '1-3-3\t"Said ""é"" ."\tA well-known b .\t1\t0\t1\t-1.5\t2\t1',
    '1-3-3\t[CLS] c c c\t"Said ""é"". [SEP]"\t0\t2\t0\t1e-3\t-1\t0',
    "1-3-3\t[CLS] A well - known\tc c\t1\t1\t2\t0.25\t0\t0",
]
TEXT = "\r\n".join(ROWS) + "\r\n"


def read(tmp_path, content):
    path = tmp_path / "results.tsv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_documents(path, verdicts=True)


def changed(column, value):
    cells = ROWS[2].split("\t")
    cells[column] = value
    return "\n".join([*ROWS[:2], "\t".join(cells)])


def test_sentences_are_known_by_index_and_take_their_fullest_spelling(tmp_path):
    (document,) = read(tmp_path, TEXT)
    assert document.sentences == ('Said "é" .', "A well-known b .", "c c c")
    assert [pair.verdict for pair in document.pairs] == [(-1.5, 2, 1), (0.001, -1, 0), (0.25, 0, 0)]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(ROWS),
        "\r".join(ROWS),
        "\r\r\n".join(ROWS),  # what the authors' script writes on Windows
        "\n\t\t\n" + "\t\t\n".join(ROWS),
        "\n".join(reversed(ROWS)),
        changed(4, " 1.0e+00 "),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
    ids=["LF", "CR", "CRCRLF", "empty cells", "reversed", "decimals", "BOM", "UTF-16", "1252", "gzip"],
)
def test_other_ways_of_saving_read_the_same(tmp_path, content):
    assert read(tmp_path, TEXT) == read(tmp_path, content)
    assert holds_pairs(tmp_path / "results.tsv")


def test_a_quoted_field_may_hold_tabs_and_line_breaks(tmp_path):
    row = '1-2-1\t"a\tb\nc"\td\t1\t0\t1\t0\t1\t1\n'
    (document,) = read(tmp_path, row)
    assert (document.pairs[0].text_a, document.sentences) == ("a\tb\nc", ("a b c", "d"))
    with pytest.raises(InputError, match="line 3"):
        read(tmp_path, row + "oops")


@pytest.mark.parametrize(
    ("line", "expected"),
    [("1-2-1,a,b,1,0,1", True), ("dev-1-1\ta\tb\t1", True), ("2020-01-02, a Thursday, was cold.", False)],
)
def test_pair_files_are_told_from_corpora(tmp_path, line, expected):
    (tmp_path / "file").write_text(f"A title\n{line}\n")
    assert holds_pairs(tmp_path / "file") == expected


MISTAKES = {
    "has no rows to use": "\n",
    "line 1: the id 'id' .* remove any header": "id\ta\tb\tlabel\ti\tj\tno\tyes\tanswer\n" + TEXT,
    "line 1: the row has 1 column, .* with tabs": TEXT.replace("\t", ";"),
    "line 1: .* pairwise btsort predict": "1-2-1\ta\tb\t1\t0\t1",
    "line 1: .* give the test file": "train-1-1\ta\tb\t1",
    "line 1: the id '2003-01-03' .* dates": TEXT.replace("1-3-3", "2003-01-03"),
    "line 3: the id '1-3-4'": changed(0, "1-3-4"),
    "line 3: .* quotation mark": changed(1, '"open'),
    "line 3: field larger .* quotation mark": changed(1, '"' + "open " * 30000),
    "line 3: the label is 0": changed(3, "0"),
    "line 3: both gold indices are 2": changed(4, "2"),
    "line 3: column 6, the gold index of B, is '3'; .* 0 to 2": changed(5, "3"),
    "line 3: column 5, the gold index of A, is '-1'": changed(4, "-1"),
    "line 3: column 7, a logit, is '0,25'": changed(6, "0,25"),
    "line 3: column 8, a logit, is 'nan'": changed(7, "nan"),
    "line 3: column 9, the prediction, is '0.7'": changed(8, "0.7"),
    "line 4: sentences 0 and 1 .* on line 1": TEXT + ROWS[0],
    "line 2: document 1-3-3 has no row for sentences 1 and 2": "\n".join(ROWS[:2]),
    "no row for sentences 0 and 2": ROWS[0].replace("1-3-3", "1-100000000-4999999950000000"),
    "line 1: this is not UTF-8.*`encoding`": TEXT.replace("é", "привет").encode("cp1251"),
    "line 1: this row runs into the next": TEXT.replace('."\tA', ".\tA"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_with_its_line(tmp_path, message):
    with pytest.raises(InputError, match=rf"results\.tsv.*{message}"):
        read(tmp_path, MISTAKES[message])
