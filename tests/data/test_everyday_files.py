"""Lists, prose and tables as people type, paste and export them."""

import pytest

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.data.streams import START_BYTES
from pairwise_plugins.errors import InputError

TWO = ["Tom baked.", "He ate, and left."]


@pytest.fixture
def read(tmp_path):
    def run(content, name="input.txt", **options):
        (tmp_path / name).write_bytes(content.encode())
        return [list(paragraph.sentences) for paragraph in read_paragraphs(tmp_path / name, **options)]

    return run


@pytest.mark.parametrize("gap", [" ", "\t"])
@pytest.mark.parametrize(
    "labels",
    ["a.|b.|c.", "A.|B.|C.", "I.|II.|III.", "3|1|2", "o|o|o", "1.1.|1.2.|1.3.", "Step 1.|Step 2.|Step 3."],
)
def test_a_labelled_list_is_a_list(read, caplog, labels, gap):
    lines = [label + gap + text for label, text in zip(labels.split("|"), [*TWO, "He slept."], strict=True)]
    assert (read("\n".join(lines)), caplog.messages) == ([lines], [])


@pytest.mark.parametrize(
    "lines",
    [
        ["Steve walked on the stage", "iPhone sales rose.", "We cheered."],
        ["First, we wash the vegetables;", "then, we cut them into pieces;", "finally, we boil them."],
        ["First,we wash.", "Then,we cut.", "Yes,I know."],
        ["首先,他起床了。", "然后,他吃了早饭。"],
        ["Ann:\tHello there.", "Bob:\tHi, how are you?"],
        ["Tom baked\ta cake.", "He ate\tit all."],
        ["Story, part one", "Tom baked, and left.", "He ate, and slept."],
        ["1. Mix it. Stir it.", "2. Bake it. Let it cool."],
    ],
)
def test_a_plain_list_needs_no_option(read, caplog, lines):
    assert (read("\n".join(lines)), caplog.messages) == ([lines], [])


@pytest.mark.parametrize(
    "lines",
    [
        ["He ran. He fell.", "It hurt. He wept.", "Then he went home."],
        ["Wow! That was close.", "Really? I did not see it."],
    ],
)
def test_a_line_is_a_unit_however_many_sentences_it_has(read, caplog, lines):
    assert (read("\n".join(lines)), caplog.messages) == ([lines], [])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (
            "My Story\nTom baked a cake. He ate it. He slept.",
            {},
            "Tom baked a cake.|He ate it.|He slept.",
        ),
        (
            "Tom baked a cake for the party. It was\nAnn's birthday.",
            {},
            "Tom baked a cake for the party.|It was Ann's birthday.",
        ),
        ("他起床了。他吃了早\n饭。", {"format": "prose"}, "他起床了。|他吃了早饭。"),
        ('id,text\n1,"Tom baked\nHe ate"', {}, "Tom baked|He ate"),
        ("他起床了。,他吃了早饭。", {}, "他起床了。|他吃了早饭。"),
    ],
)
def test_sentences_end_where_a_person_would_end_them(read, content, options, expected):
    assert read(content, **options) == [expected.split("|")]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ('Tom baked.\r\n"He ate, and left."\r\n', ""),
        ("Tom baked.\nHe ate, and left.", ""),
        ("Tom baked.;;\nHe ate, and left.;;", ""),
        (',Tom baked.\n,"He ate, and left."', ""),
        ("Sentences\nTom baked.\nHe ate, and left.", ""),
        ('[{"text": "Tom baked."}, {"text": "He ate, and left."}]', ""),
        ("| s1 | s2 |\n|:---|---|\n| Tom baked. | He ate, and left. |", ""),
        ("Satz\nTom baked.\nHe ate, and left.", "took 'Satz' for a header"),
        ("No;Sentence\n1;Tom baked.\n2;He ate, and left.", "read as one paragraph"),
        ("order;text\n1;Tom baked.\n2;He ate, and left.", "read as one paragraph"),
        ("s1;s2;s3\nTom baked.;He ate, and left.;NA", "took NA for an empty cell"),
        ("s1;s2;ending\nTom baked.;He ate, and left.;He slept.", "'ending' is not ordered"),
    ],
)
def test_a_sheet_with_one_paragraph(read, caplog, content, warning):
    assert read(content, "input.csv") == [TWO]
    assert [warning in message for message in caplog.messages] == [True] * bool(warning)


def test_a_column_of_paragraphs_may_have_short_ones(read):
    rows, expected = "\n1,We try. It works.\n2,We fail.", [["We try.", "It works."], ["We fail."]]
    assert read("id,abstract" + rows) == read("id,text" + rows, columns=["text"]) == expected
    with pytest.raises(InputError, match=r"columns=\['text'\] if each row is a paragraph"):
        read("id,text" + rows)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("s1,s2,s3\nGo.,Run.\nGo, now.,Run.", "line 3: a sentence seems to run over two cells"),
        ('Go on.\tRun.\n"Go on.\tStop."\tHe left.', "line 2: a quotation mark makes one cell of several"),
    ],
)
def test_doubtful_quoting_is_reported(read, caplog, content, warning):
    read(content)
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("['Go.', 'Run.']", "straight double quotation marks"),
        ("[\u201cGo.\u201d, \u201cRun.\u201d]", "straight double quotation marks"),
        ("sentence,sentence.1,sentence.2\nGo.,Run.,Sit.", "not one numbered series"),
        ("1.\tGo on.\tRun.\n2.\tSit down.\tEat.", "column 1 does not look like sentences"),
        ("1\tGo on. Run now.\n2\tSit down. Eat up.", "`columns`"),
        ("1\tGo on.\n1\tRun.\n2\tSit.\n2\tEat.", "`group_by`"),
    ],
)
def test_what_would_be_misread_is_refused(read, content, cause):
    with pytest.raises(InputError, match=f"line 1: .*{cause}"):
        read(content)


@pytest.mark.parametrize(
    "content", ["Tom baked, He ate\nIt rained, We left", "tom baked ., he ate .\nit rained ., we left ."]
)
def test_a_space_after_each_delimiter_does_not_make_a_list(read, content):
    assert read(content, "input.csv") == [line.split(", ") for line in content.split("\n")]


def test_each_remedy_for_a_column_of_several_sentences_works(read):
    content = '"Go, now. Run on."\nSit down. Eat up.'
    with pytest.raises(InputError, match=r"columns=\['1'\] .*group_by='none'"):
        read(content, "input.csv")
    assert read(content, "input.csv", columns=["1"]) == [["Go, now.", "Run on."], ["Sit down.", "Eat up."]]
    assert read(content, "input.csv", columns=["1"], group_by="none") == [
        ["Go, now. Run on.", "Sit down. Eat up."]
    ]


def test_a_list_above_the_limit_is_refused_before_its_end(read):
    with pytest.raises(InputError, match=r"line 1002: .*limit.*`group_by`"):
        read("id,sentence\n" + "".join(f"{n},Go.\n" for n in range(1500)) + '"never\nclosed')


def test_a_line_that_looks_blank_is_blank(read):
    assert read("Go.\nRun.\n\u200b\nSit.\nEat.\n\x1a") == [["Go.", "Run."], ["Sit.", "Eat."]]


def test_utf_8_may_hold_the_replacement_character(read, caplog):
    lines = ["Tom baked a cr\ufffdpe.", "He ate it."]
    assert (read("\n".join(lines)), caplog.messages) == ([lines], [])


def test_the_sample_that_shows_the_encoding_may_end_inside_a_character(read, caplog):
    start = ("Tom baked a cake" + " " * 4000 + "today.\nHe ate it.\n\n") * 260
    last = "He ate the".ljust(START_BYTES - len(start) - 1) + "\u00e9clair."
    assert (read(f"{start}{last}\nHe slept.")[-1][0][-7:], caplog.messages) == ("\u00e9clair.", [])


def test_the_rules_between_lists_of_lines_are_kept(tmp_path):
    text = "Tom baked.\nHe ate.\n\n---\n\nAnn ran.\nShe won.\n* * *\nIt rained.\nWe left.\n"
    (tmp_path / "in.txt").write_bytes(text.encode())
    parts = list(read_paragraphs(tmp_path / "in.txt"))
    assert list(map(len, parts)) == [2, 2, 2] and "".join(part.document.source for part in parts) == text
