"""Every format, written by an independent writer, must give back the paragraphs that went in."""

import csv
import gzip
import io
import json
import random
import textwrap
from itertools import combinations

import pytest

from pairwise_plugins.data import Paragraph, read_paragraphs
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.text.paragraph import Word

STORIES = [
    ["Zoë baked a cake, with nuts.", '"Try it," she said.', "Tom\u2019s café paid £3.50 for it."],
    ["It rained all day.", "We stayed in; it was cold.", "Then the sun came out!"],
    ["Dr. Lee lost a key.", "She looked everywhere.", "It was in her coat."],
]
NAMES = ["sentence1", "sentence2", "sentence3"]


def table(rows, delimiter=",", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return stream.getvalue()


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def sentence_rows(stories):
    """Scattered, and backwards."""
    return [(f"d{n}", place, story[place]) for place in (2, 0, 1) for n, story in enumerate(stories)]


def sind(stories):
    keys = "story_id", "worker_arranged_photo_order", "original_text"
    items = [[dict(zip(keys, row, strict=True), text="[male] left .")] for row in sentence_rows(stories)]
    return json.dumps({"images": [], "annotations": items}, ensure_ascii=False)


def cloze(stories):
    header = "InputStoryid InputSentence1 InputSentence2 RandomFifthSentenceQuiz1 RandomFifthSentenceQuiz2"
    rows = [[n, *s[:2], *[s[2], "Wrong."][:: 1 - 2 * (n % 2)], 1 + n % 2] for n, s in enumerate(stories)]
    return table([[*header.split(), "AnswerRightEnding"], *rows])


def pairs(stories, training):
    rows = []
    for n, story in enumerate(stories, 1):
        for a, b in combinations(range(3), 2):
            name = f"train-{n}-{len(rows) // 2 + 1}"
            both = [[name, story[a], story[b], 1], [name, story[b], story[a], 0]]
            rows += both if training else [[f"{n}-3-3", story[b], story[a], 0, b, a]]
    return table(rows, "\t")


WRITERS = {
    "array": lambda s: json.dumps([{"sentences": story} for story in s], indent=2, ensure_ascii=False),
    "array of lists": json.dumps,
    "wrapped array": lambda s: json.dumps({"data": [{"sentences": story} for story in s]}),
    "objects in a row": lambda s: "\n".join(json.dumps({"sentences": story}, indent=1) for story in s),
    "a list a line": json_lines,
    "capital fields": lambda s: json_lines({"Sentences": story} for story in s),
    "numbered fields": lambda s: json_lines(dict(zip(NAMES, story, strict=True)) for story in s),
    "a sentence a record": lambda s: json_lines(
        {"doc": doc, "position": place, "text": text} for doc, place, text in sentence_rows(s)
    ),
    "re-bart": lambda s: json_lines(
        {"shuf_sents": [b, c, a], "orig_sents": ["2", "<S0>", "1"]} for a, b, c in s
    ),
    "sind": sind,
    "rocstories": lambda s: table([["storyid", "storytitle", *NAMES], *([7, "A Title", *row] for row in s)]),
    "cloze": cloze,
    "stack": lambda s: table(s, "\t"),
    "tabs without quoting": lambda s: "\n".join(map("\t".join, s)),
    "commas without a header": table,
    "a sentence a row": lambda s: table([["Doc ID", "Position", "Sentence"], *sentence_rows(s)], ";"),
    "prose in a cell": lambda s: table([["id", "text"], *enumerate(map(" ".join, s))]),
    "lists from a data frame": lambda s: table([["", "sentences"], *enumerate(map(repr, s))]),
    "prose": lambda s: "\n\n".join(map(" ".join, s)),
    "wrapped prose": lambda s: "\n\n".join(textwrap.fill(" ".join(story), 40) for story in s),
    "ruled lines": lambda s: "\n* * *\n".join(map("\n".join, s)),
    "indented prose": lambda s: "\n".join(
        textwrap.fill(" ".join(one), 40, initial_indent="   ") for one in s
    ),
    "markdown": lambda s: "\n".join(f"## Part\n{' '.join(story)}\n" for story in s),
    "answer key": lambda s: table([[*NAMES, "Answer"], *([b, c, a, "CAB"] for a, b, c in s)]),
    "fenced": lambda s: f"```csv\n{table([NAMES, *s])}```\n",
    "test pairs": lambda s: pairs(s, training=False),
    "training pairs": lambda s: pairs(s, training=True),
}


@pytest.fixture
def read(tmp_path):
    def run(content, name="input", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_corpus(tmp_path / name, split="test", **options)

    return run


def texts(paragraphs):
    return [list(paragraph.sentences) for paragraph in paragraphs]


@pytest.mark.parametrize("form", WRITERS)
def test_each_format_is_detected_however_it_was_saved(read, form):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"):
        for newline, pack in (("\n", bytes), ("\r\n", gzip.compress)):
            content = pack(WRITERS[form](STORIES).replace("\n", newline).encode(encoding))
            assert texts(read(content)) == STORIES, (encoding, newline)


@pytest.mark.parametrize("seed", range(60))
def test_a_table_as_people_save_it(read, seed):
    rng = random.Random(seed)
    pieces = ['"', ",", ";", "\t", "\n", " ", "é", "語", "'", "word", "1", "|", "="]
    stories = [
        [f"A{''.join(rng.choices(pieces, k=rng.randint(0, 6)))}z." for _ in range(rng.randint(2, 3))]
        for _ in range(rng.randint(1, 6))
    ]
    spell = rng.choice([str, str.upper, str.title, lambda name: f" {name[:-1]}_{name[-1]} "])
    rows = [["ID", *map(spell, NAMES), "Note"]]
    for number, story in enumerate(stories):
        cells = [rng.choice(["", " "]) + sentence + rng.choice(["", "  "]) for sentence in story]
        if len(cells) < 3:
            cells.insert(rng.randrange(3), "")
        rows += [[f"p{number}", *cells, f"note {number}"]] + [[""] * 5] * rng.randint(0, 1)
    places = rng.sample(range(5), 5)
    rows = [[row[place] for place in places] + [""] * (seed % 2) for row in rows]
    title = rng.choice([[], [["Story"]], [["My stories, 2024"], []]])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    found = read(table(title + rows, rng.choice(",;\t"), quoting=quoting))
    assert found == [Paragraph(s, f"p{n}", {"Note": f"note {n}"}) for n, s in enumerate(stories)]


@pytest.mark.parametrize("form", WRITERS)
def test_damage_gives_paragraphs_or_an_error_that_names_the_file(read, form):
    rng, whole = random.Random(form), WRITERS[form](STORIES).encode()
    for _ in range(40):
        content = bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content))
            content[at : at + rng.choice([0, 1, 20])] = rng.choices(
                b'",\t\n[]{}:\0\xff 1', k=rng.randint(0, 2)
            )
        try:
            read(bytes(content), on_error=rng.choice(["stop", "skip"]))
        except InputError as error:
            assert "input, " in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("content", "remedy", "options", "expected"),
    [
        ("name,start,end\nx,He ran.,He fell.", "`columns`", {"columns": ["START", "end"]}, 1),
        ("x1\tHe ran.\tHe fell.\nx2\tI sat.\tI ate.", "`columns`", {"columns": ["2", "3"]}, 2),
        ("a\tHe ran.\na\tHe fell.", "group_by", {"columns": ["2"], "group_by": "1"}, 1),
        ("by,sentence\nA,He ran.\nB,He fell.", "group_by='none'", {"group_by": "none"}, 1),
        ("doc,para,text\na,1,Go.\na,1,Run.\na,2,Sit.\na,2,Eat.", "group_by", {"group_by": "para"}, 2),
        ("doc,rank,text\na,2,Go.\na,1,Run.", "order_by", {"order_by": "rank"}, 1),
        ("sentence1,sentence1\nGo.,Run.", "`columns`", {"columns": ["1", "2"]}, 1),
        ("s1,s2,s4\nGo.,Run.,Sit.", "`columns`", {"columns": "s1,s4"}, 1),
        ('{"body": ["Go.", "Run."]}', "`columns`", {"columns": ["body"]}, 1),
        ("Он ушёл домой.\nОна спит.".encode("cp1251"), "`encoding`", {"encoding": "cp1251"}, 1),  # noqa: RUF001
        ("彼は帰った。\n彼女は寝た。".encode("shift-jis"), "`encoding`", {"encoding": "shift-jis"}, 1),
        ("Zażółć gęślą.\nIdź.".encode("cp1250"), "`encoding`", {"encoding": "cp1250"}, 1),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, remedy, options, expected):
    with pytest.raises(InputError, match=rf"input, (line|item) \d: .*{remedy}"):
        read(content)
    found = read(content, **options)
    assert len(found) == expected
    assert {len(paragraph) for paragraph in found} == {2}


@pytest.mark.parametrize(
    "lines",
    [
        ["We use word, sentence, and document features.", "They help, a little."],
        ["1.\tTom baked.", "2.\tHe ate."],
        ["\tIndented.", "\tAlso indented."],
        ["first rain fell", "second birds sang", "third we left"],
        ["Mr. Smith paid $1,200.", "He met Dr. Lee, Jr., at 5 p.m. today.", "Fine. Thanks."],
        ["Preheat the oven to a high heat", "Mix flour, eggs, and milk", "Bake"],
        ["  Spaces stay.  ", "• And bullets."],
    ],
)
def test_lines_that_resemble_other_formats_are_sentences(read, lines):
    assert texts(read("\n".join(lines))) == [lines]


@pytest.mark.parametrize(
    ("format", "lengths"), [(None, [2]), ("text", [2]), ("prose", [4]), ("prose-lines", [2, 2])]
)
def test_a_format_overrides_what_the_lines_suggest(read, format, lengths):
    assert list(map(len, read("He ran. He fell.\nIt hurt. He wept.", format=format))) == lengths


def test_lists_in_prose_keep_their_numbers(read):
    found = read("Do this:\n1. Mix it. Wait.\n2. Bake it\n- Eat", format="prose")
    assert texts(found) == [["Do this:", "1. Mix it.", "Wait.", "2. Bake it", "- Eat"]]


def test_the_other_columns_of_grouped_rows_are_carried(read):
    found = read("story,position,sentence,author\na,10,Last.,Ann\nb,1,Only.,Bo\na,9,First.,Ann\na,11,,Ann")
    assert (found[0].sentences, found[0].id) == (("First.", "Last."), "a")
    assert found[0].annotations == {"position": ["9", "10"], "author": "Ann"}


def test_guesses_and_rows_left_out_are_reported(read, caplog):
    assert texts(read("My stories\nHe ran.\tHe fell.\nI sat.\tI ate."))[0] == ["He ran.", "He fell."]
    assert len(read("id,s1,s2\na,Go.,Run.\nid,s1,s2\nTotal,,")) == 1
    assert texts(read("Sentence\nGo, now.\n\nRun.")) == [["Go, now."], ["Run."]]
    read("Café.".encode("cp1252"))
    expected = ["for a title", "no sentence: 1, the first on line 4", "group_by='none'", "Windows-1252"]
    assert all(part in message for part, message in zip(expected, caplog.messages, strict=True))


@pytest.mark.parametrize(
    "lines",
    [
        ["• Mix it.", "• Bake it."],
        ["Tom asked the baker for a cake.", "It cost £5.", "“Oh…”", "He left the shop without it."],
        ["Go on and on and on."] * 900 + ["", "Größe zählt."],
    ],
)
def test_windows_1252_in_short_lines_or_late_in_the_file(read, lines):
    found = read("\n".join(lines).encode("cp1252"))
    assert [sentence for paragraph in found for sentence in paragraph.sentences] == list(filter(None, lines))


@pytest.mark.parametrize(
    "text",
    [
        "Add ½ cup.\nAdd ¼ tsp.\n",
        "Não há ação.\nÉ só isso.\n",
        "It\u2019s “£5”.\nZoë\u2019s café—½ off.\n",
        "Hyvää yötä.\nÄlä.\n",
    ],
)
def test_short_windows_1252_with_many_accents_is_read_with_a_warning(read, caplog, text):
    assert texts(read(text.encode("cp1252"))) == [text.splitlines()]
    assert "read as Windows-1252" in caplog.text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,s1,s2\n1,Иди домой.,Спи.", "cp1251"),
        ("カメラ\nテスト", "shift-jis"),
        ("はい\nねこです", "shift-jis"),
    ],
)
def test_short_text_in_another_script_asks_for_its_encoding(read, text, encoding):
    with pytest.raises(InputError, match="`encoding`"):
        read(text.encode(encoding))


@pytest.mark.parametrize("text", ["£5.\n€6.", "©®±", "€5 ± ½ = 7%", "ÉÀÇ", "déjà été là ôté"])
def test_a_tiny_file_of_symbols_or_accents(read, text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert texts(read(text.encode(encoding))) == [text.split("\n")]
    assert texts(read(text.encode("utf-16"), encoding="cp1252")) == [text.split("\n")]
    assert texts(read(text.encode("cp1252"), encoding="cp1252")) == [text.split("\n")]


def test_utf_16_may_be_named_without_its_byte_order(read):
    assert texts(read("Zoë left.\nGo.".encode("utf-16-be"), encoding="utf-16")) == [["Zoë left.", "Go."]]


def test_an_encoding_that_passes_for_windows_1252_gets_a_warning_with_the_remedy(read, caplog):
    content = "It\u2019s late.\nGo.".encode("mac-roman")
    read(content)
    assert "pass `encoding`" in caplog.text
    assert texts(read(content, encoding="mac-roman")) == [["It\u2019s late.", "Go."]]


def test_options_that_cannot_apply_are_refused(read):
    for options in ({"encoding": "rot13"}, {"delimiter": "ab"}, {"on_error": "go"}, {"colums": ["a"]}):
        with pytest.raises(OptionError):
            read("Go.", **options)
    with pytest.raises(OptionError, match="no columns"):
        read("Go.", format="text", columns=["a"])


CONLLU = """# newdoc id = one
# text = I don't.
1 I I PRON PRP _ 2 nsubj _ _
2-3 don't _ _ _ _ _ _ _ SpaceAfter=No
2 do do AUX VBP Tense=Pres 0 root _ _
3 n't not PART RB _ 2 advmod _ _
3.1 go go VERB VB _ _ _ _ _
4 . . PUNCT . _ 2 punct _ _

# newpar
1-2 Can't _ _ _ _ _ _ _ SpaceAfter=No
1 Ca can AUX MD _ 0 root _ _
2 n't not PART RB _ 1 advmod _ _
3 ! ! PUNCT . _ 1 punct _ _

# newdoc
1 Go go VERB VB _ 0 root _ _
"""


def test_conllu(read):
    content = "\n".join(line if line[:1] == "#" else line.replace(" ", "\t") for line in CONLLU.split("\n"))
    first, second = read(content)
    assert (first.id, first.sentences, second.id, second.sentences) == (
        "one",
        ("I don't.", "Can't!"),
        "2",
        ("Go",),
    )
    assert read(content.replace("newdoc id", "newdoc_id")) == [first, second]
    assert [word.form for word in first.parses[0]] == ["I", "do", "n't", "."]
    assert first.parses[0][1] == Word("do", "do", "AUX", "VBP", "Tense=Pres", 0, "root")
    with pytest.raises(InputError, match="line 13: expected word 2"):
        read(content.replace("2\tn't", "7\tn't"))


def test_data_sets_with_other_layouts_and_saved_ones(tmp_path):
    import datasets

    wide = datasets.Dataset.from_list([dict(zip(NAMES, story, strict=True), year=1) for story in STORIES])
    assert list(read_paragraphs(wide)) == [Paragraph(story, None, {"year": 1}) for story in STORIES]
    datasets.DatasetDict(train=wide).save_to_disk(tmp_path / "saved")
    assert texts(load_corpus(tmp_path / "saved", split="train")) == STORIES
    assert texts(read_paragraphs(f"{tmp_path}/saved:train[1:]")) == STORIES[1:]
    wide.save_to_disk(tmp_path / "single")
    assert texts(read_paragraphs(tmp_path / "single")) == STORIES
    for name in ("saved", "single"):
        with pytest.raises(InputError, match="'tset' split"):
            list(read_paragraphs(f"{tmp_path}/{name}:tset"))
    with pytest.raises(InputError, match=r"row 0: .*one string"):
        list(read_paragraphs(["One.", "Two."]))


def test_real_files(shared):
    def rows(name, **options):
        with (shared / "samples" / name).open(encoding="utf-8", newline="") as stream:
            return [[cell.strip() for cell in row] for row in csv.reader(stream, **options)]

    samples = shared / "samples"
    assert texts(read_paragraphs(samples / "stack-valid.tsv")) == rows("stack-valid.tsv", delimiter="\t")
    stories = [[*row[1:5], row[4 + int(row[7])]] for row in rows("storycloze-val.csv")[1:]]
    assert texts(read_paragraphs(samples / "storycloze-val.csv")) == stories
    lines = gzip.decompress((samples / "ewt-dev.conllu.gz").read_bytes()).decode().split("\n")
    found = list(read_paragraphs(samples / "ewt-dev.conllu.gz"))
    assert len(found) == sum(line.startswith("# newdoc") for line in lines)
    assert [s for one in found for s in one.sentences] == [x[9:] for x in lines if x.startswith("# text = ")]
    assert len(list(read_paragraphs(shared / "conformance" / "btsort" / "test_results.tsv"))) == 402
