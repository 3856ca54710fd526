import random
import re

import pytest

from pairwise_plugins.data import Paragraph
from pairwise_plugins.text import list_markers
from pairwise_plugins.text.paragraph import Word
from pairwise_plugins.text.presentation import clean, present

STORY = ["Tom baked.", "3.5 million people came.", "1984. That was the year.", "J. Smith ate.", "Yes."]
STYLES = ["{n}. ", "{n}) ", "({n}) ", "[{n}] ", "{n}.\t", "{n}: ", "{n} - ", "Step {n}: ", "#{n} ", "{n} ) "]
STYLES += ["{a}. ", "{a}) ", "({a}) ", "{i}. ", "({i}) ", "- ", "* ", "•", "  \u2013 ", "- {n}. ", "- [x] "]
STYLES += ["**{n}.** ", "{n}\ufe0f\u20e3 ", "\u200b{n}. ", "{n}.\u2060 \u2060", "### {n}. ", "[{a}] "]
STYLES += ["Sentence {a}: ", "<S{n}> ", "\u30fb", "\uf0d8\t", "\u2060\u2022\u2060 \u2060"]
STYLES += [
    "{n}\\. ",
    "{n}\\) ",
    "\\({a}\\) ",
    "\\- ",
    "**{a}.** ",
    "**{n}**. ",
    "*{n}.* ",
    "- **Step {n}:** ",
]
STYLES += ["Étape {n} : ", "Schritt {n}. ", "Шаг \u2116{n}: ", "第{n}步\uff1a"]
STYLES += ["[Step {n}] ", "(Step {n}) ", "(Paso {n} de 5) ", "Part {n}/5: ", "【步骤{n}】"]
STYLES += ["{p}: ", "{p}. ", "({p}) ", "**{p}:** "]


def marked(sentences, style, numbers):
    romans = ["i", "ii", "iii", "iv", "v"]
    labels = [style.format(n=n + 1, a="abcde"[n], p="PQRST"[n], i=romans[n]) for n in numbers]
    return Paragraph([label + sentence for label, sentence in zip(labels, sentences, strict=True)])


@pytest.mark.parametrize("style", STYLES)
def test_a_model_sees_the_same_whatever_the_markers_and_their_numbers(style):
    rng, plain = random.Random(style), present(Paragraph(STORY)).shown.sentences
    assert sorted(plain) == sorted(STORY)
    for _ in range(5):
        paragraph = marked(rng.sample(STORY, 5), style, rng.sample(range(5), 5))
        presentation = present(paragraph)
        assert (presentation.shown.sentences, presentation.given) == (plain, paragraph)


@pytest.mark.parametrize(
    "style", ["Schritt {n} ", "{n} ", "{n}.", "2.{n} ", "{n}/5 ", "{n}-", "{n}:", "{n}, ", "{a})", "o\t"]
)
def test_terse_numbers_go_before_a_capital(style):
    shown = present(marked(["Go.", "Run.", "Sit."], style, range(3))).shown
    assert sorted(shown.sentences) == ["Go.", "Run.", "Sit."]


@pytest.mark.parametrize(
    "labels",
    [
        ("1.", "2."),
        ("1 ", "2 "),
        ("\uff11\uff0e", "\uff12\uff0e"),
        ("\u0661. ", "\u0662. "),
        ("一、", "二、"),
    ],
)
@pytest.mark.parametrize(
    "sentences", [("他起床。", "他吃饭。"), ("Élise rit.", "Идёт дождь."), ("ذهب", "عاد")]
)
def test_numbers_go_in_other_scripts_too(labels, sentences):
    numbered = [label + sentence for label, sentence in zip(labels, sentences, strict=True)]
    assert sorted(present(Paragraph(numbered)).shown.sentences) == sorted(sentences)


@pytest.mark.parametrize(
    "sentences",
    [
        ["3.5 million came.", "3.6 million left."],
        ["1984. That was it.", "1985. This was not."],
        ["42. That was the answer.", "He knew."],
        ["J. Smith came.", "K. Jones left."],
        ["A. Lincoln spoke.", "They heard."],
        ["1st place won.", "2nd place lost."],
        ["A.D. 79 was bad.", "B.C. is far."],
        ["o Pedro saiu.", "Choveu."],
        ["Agent 7: go.", "Agent 8: stay."],
        ["Room 1: empty.", "Floor 2: full."],
        ["He was old (81).", "She was older (82)."],
        ["Player 1 wins.", "Player 2 loses."],
        ["She was ranked #1.", "He was ranked #2."],
        ["Go to gate 1", "Go to gate 2"],
        ["It grew (Table 1).", "It fell (Figure 2)."],
        ["It grew (Figure 1).", "It fell (Figure 2)."],
        ["1 man came.", "2 men left."],
        ["2 May was wet.", "3 May was dry."],
        ["**Tom** baked.", "_He_ ate.", "**Note:** it was good.", "\\[x is 1."],
        ["-5 is cold.", "*Never* again.", "10:30 came.", "(Really) so.", "•"],
    ],
)
def test_text_that_only_resembles_a_marker_stays(sentences):
    assert sorted(present(Paragraph(sentences)).shown.sentences) == sorted(sentences)


@pytest.mark.parametrize(
    "style",
    [
        "{}. (Step {})",
        "{} [Teil {} von 3].",
        "{}. #{}",
        "{}. {}/3",
        "{}. {}",
        "{}. - Step {}",
        "{}. ({})",
        "{} ({}).",
        "{}.[{}]",
        "{}. ({}/3)",
    ],
)
def test_a_count_at_the_end_goes_too(style):
    sentences = [style.format(text, n) for n, text in enumerate(["Go on", "Run off", "Sit down"], 1)]
    assert sorted(present(Paragraph(sentences)).shown.sentences) == ["Go on.", "Run off.", "Sit down."]


def test_numbers_do_not_decide_between_copies_of_a_sentence():
    firsts = [present(Paragraph([f"1. Word {n}.", f"2. Word {n}."])).origins[0] for n in range(200)]
    assert 70 < sum(firsts) < 130


def test_a_parse_loses_the_marker_too_and_clean_keeps_it():
    words = [
        Word(form, form, "X", "X", "_", head, "dep")
        for form, head in [("1", 3), (".", 1), ("Go", 0), ("!", 3)]
    ]
    shown = present(Paragraph(["1. Go!"], parses=(tuple(words),))).shown
    assert [(word.form, word.head) for word in shown.parses[0]] == [("Go", 0), ("!", 1)]
    assert clean(" 1.  Go!") == "1. Go!"


def test_the_shortcut_for_plain_sentences_changes_nothing(monkeypatch):
    rng, never = random.Random(0), re.compile("(?!)")
    words = ["o", "a", "B", "iv", "s", "No", "Step", "sentence", "It's", "Tom,", "I", "1", "2", "Go", "we"]
    marks = [" ", " ", " ", ". ", ") ", ": ", "", " ) "]
    starts = ("".join(rng.choice(words) + rng.choice(marks) for _ in range(3)) for _ in range(6000))
    plain = [start + "End." for start in starts if list_markers._PLAIN.match(start)]
    texts = [[one, *rng.sample(plain, count)] for one in plain for count in (0, 2)] + [
        [one] * 3 for one in plain
    ]
    monkeypatch.setattr(list_markers, "_PLAIN", never)
    assert len(plain) > 500 and all(list_markers.without_markers(text) == text for text in texts)
