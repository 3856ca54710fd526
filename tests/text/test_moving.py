"""Moving one unit to another paragraph, and inserting a new one."""

import random

import pytest

from pairwise_plugins import read_document
from pairwise_plugins.text.moving import with_move


@pytest.mark.parametrize("seed", range(40))
def test_a_move_between_paragraphs_moves_one_sentence_and_no_break(seed):
    rng = random.Random(seed)
    numbers = iter(range(100))
    paragraphs = [
        [f"Room {next(numbers)} is here." for _ in range(size)] for size in rng.sample([1, 2, 3, 4], 3)
    ]
    space, quote, newline = rng.choice([" ", "  "]), rng.choice(["", "> "]), rng.choice(["\n", "\r\n"])
    top, bottom = rng.choice(["", "# Rooms\n", "# Rooms\n\n"]), rng.choice(["", "\n", "\n\n# Next\n"])

    def written():
        body = f"\n{quote.strip()}\n".join(quote + space.join(own) for own in paragraphs if own)
        return (top + body + bottom).replace("\n", newline)

    document = read_document(written(), "sentence")
    source, target = rng.choices(range(3), k=2)
    sentence = paragraphs[source].pop(rng.randrange(len(paragraphs[source])))
    paragraphs[target].insert(rng.randint(0, len(paragraphs[target])), sentence)
    position = [one for own in paragraphs for one in own].index(sentence)
    assert with_move(document, int(sentence.split()[1]), position, target) == written()


def test_a_sentence_moves_with_no_space_where_the_text_has_none():
    document = read_document(
        "朝に起きました。夜に寝ました。顔を洗いました。\n\n学校へ行きました。家に帰りました。"
    )
    moved = "朝に起きました。顔を洗いました。\n\n学校へ行きました。家に帰りました。夜に寝ました。"
    assert with_move(document, 1, 4, 1) == moved


def test_a_sentence_without_a_stop_gets_one_when_it_or_its_neighbour_moves():
    document = read_document("We dug. We sowed\n\nIt rained. It grew.")
    assert with_move(document, 1, 1, 1) == "We dug.\n\nWe sowed. It rained. It grew."
    assert with_move(document, 2, 2, 0) == "We dug. We sowed. It rained.\n\nIt grew."


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
@pytest.mark.parametrize(
    ("markers", "gap"),
    [
        (["1. ", "2. ", "3. "], "\n"),
        (["8) ", "9) ", "10) "], "\n\n"),
        (["1. ", "1. ", "1. "], "\n"),
        (["- ", "- ", "- "], "\n"),
        (["\u2022 ", "\u2022 ", "\u2022 "], "\n"),
        (["- [ ] ", "- [ ] ", "- [ ] "], "\n"),
        (["> 1. ", "> 2. ", "> 3. "], "\n"),
        (["Step 1: ", "Step 2: ", "Step 3: "], "\n"),
        (["Step 1\n", "Step 2\n", "Step 3\n"], "\n\n"),
        (["\u2460 ", "\u2461 ", "\u2462 "], "\n"),
        (["", "", ""], "\n"),
        (["", "", ""], "\n\n"),
        (["", "", ""], "  "),
    ],
)
def test_a_new_unit_is_written_as_the_others_are(markers, gap, title, newline, position):
    def written(texts):
        return (title + gap.join(map(str.__add__, markers, texts)) + "\n").replace("\n", newline)

    texts = ["We dug a bed.", "We sowed beans."]
    document = read_document(written(texts))
    texts.insert(position, "It rained.")
    assert document.with_insertion(position, "It rained.") == written(texts)


@pytest.mark.parametrize(
    ("text", "sentence", "expected"),
    [
        ("B. We dug.\nA. We sowed.", "It rained.", "B. We dug.\nC. It rained.\nA. We sowed."),
        ("(i) We dug.\n(ii) We sowed.", "It rained.", "(i) We dug.\n(iii) It rained.\n(ii) We sowed."),
        ("A. We dug. B. We sowed.", "It rained.", "A. We dug. C. It rained. B. We sowed."),
        ("1. We dug.\n2. We sowed.", "- It rained.", "1. We dug.\n2. It rained.\n3. We sowed."),
        ("# Do\n\n1. We dug.", "It rained.", "# Do\n\n1. We dug.\n2. It rained."),
        ("# Do\n- [ ] Dig.\n- [x] Sow.", "Wait.", "# Do\n- [ ] Dig.\n- [ ] Wait.\n- [x] Sow."),
        ("A: Hi.\nB: Yes?\nA: Bye.", "B: Well.", "A: Hi.\nB: Well.\nB: Yes?\nA: Bye."),
        ("We dug. We sowed.", "It rained", "We dug. It rained. We sowed."),
        (
            "朝に起きました。夜に寝ました。",
            "顔を洗いました。",
            "朝に起きました。顔を洗いました。夜に寝ました。",
        ),
        ("朝に起きました。", "顔を洗いました。", "朝に起きました。顔を洗いました。"),
    ],
)
def test_inserting_after_the_first_unit(text, sentence, expected):
    assert read_document(text).with_insertion(1, sentence) == expected
