"""The layouts in which exam sheets offer their choices."""

import pytest

from pairwise_plugins import read_document

TEXTS = ["Ida dug a bed.", "She sowed beans.", "They came up in May.", "We ate them all."]


def items(form="{}. {}", labels="PQRS", gap="\n"):
    return gap.join(form.format(label, text) for label, text in zip(labels, TEXTS, strict=False))


def offers(text):
    """For each group, its number of units and its choices."""
    return [
        (len(group.spans), [(offer.label, "".join(offer.labels)) for offer in group.choices])
        for group in read_document(text).groups
    ]


@pytest.mark.parametrize("title", ["", "# Test 1\n\n", "Read these. Then answer below.\n\nQuestion 1\n"])
@pytest.mark.parametrize(
    "gap", ["\n", "\n\n", "\nWhich order is right?\n", "\n\nS6: It ended. We left.\n\n", " "]
)
@pytest.mark.parametrize(
    ("choices", "labels"),
    [
        ("(A) QPSR\n(B) SRQP", "AB"),
        ("a) QPSR\n\nb) SRQP", "ab"),
        ("1. QPSR\n2. SRQP", "12"),
        ("A) QPSR      B) SRQP", "AB"),
        ("Options: (a) Q-P-S-R (b) S-R-Q-P", "ab"),
        ("A. Q P S R B. S R Q P", "AB"),
        ("(i) Q, P, S, R (ii) S, R, Q, P", ["i", "ii"]),
        ("[1] Q \u2192 P \u2192 S \u2192 R\n[2] S \u2192 R \u2192 Q \u2192 P", "12"),
        ("1. (Q), (P), (S), (R)\n2. (S), (R), (Q), (P)", "12"),
        ("**A.** QPSR\n**B.** SRQP", "AB"),
        ("(a) qpsr (b) srqp", "ab"),
        ("(a) 1QPSR6 (b) 1SRQP6", "ab"),
        ("(a) QPSR (b) QPPR (c) SRQP (d) None of these", "ac"),
        ("A. QPSR\nB. SRQP\nAnswer: A (QPSR)\nExplanation: She dug. Then she sowed.", "AB"),
        ("QPSR\n\nSRQP", [None, None]),
        ("QPSR   SRQP", [None, None]),
        ("QPSR / SRQP", [None, None]),
        ("A.\nQPSR\nB.\nSRQP", "AB"),
        ("(a)QPSR(b)SRQP", "ab"),
        ("\u2460 (Q) - (P) - (S) - (R) \u2461 (S) - (R) - (Q) - (P)", "12"),
    ],
)
def test_choices_belong_to_the_exercise_above_them(title, gap, choices, labels):
    text = title + items() + gap + choices
    assert offers(text) == [(4, list(zip(labels, ["QPSR", "SRQP"], strict=True)))]
    assert [span.text for span in read_document(text).spans] == items().split("\n")


@pytest.mark.parametrize("title", ["", "# Test\n\n"])
@pytest.mark.parametrize("margin", ["", "> "])
def test_numbers_that_the_choices_name_move_with_their_sentences(title, margin):
    lines = items(margin + "{}. {}", "1234").split("\n")
    choices = f"{margin}A. 4-2-3-1  B. 2-3-1-4"
    document = read_document(title + "\n".join([*lines, choices]))
    assert document.write([3, 2, 1, 0]) == title + "\n".join([*lines[::-1], choices])


@pytest.mark.parametrize(
    "form",
    [
        "# Test\n\n1. {}\n2. {}\n3. {}\nWhich order is right?\n1. 213\n2. 321",
        "\u2460{}\n\u2461{}\n\u2462{}\nA.\u2461\u2460\u2462 B.\u2462\u2461\u2460",
        "Join the parts: (P) {} (Q) {} (R) {} (a) QPR (b) RQP",
        "Join the parts. P: {} / Q: {} / R: {} Options: (a) QPR (b) RQP",
    ],
)
def test_an_item_holds_only_its_own_words(form):
    parts = ["we dug.", "It rained.", "we left."] if "\n" in form else ["we dug", "in the rain", "a bed"]
    document = read_document(form.format(*parts))
    assert len(document.groups[0].choices) == 2
    for span, part in zip(document.spans, parts, strict=True):
        assert span.text.endswith(part)
        assert document.source[span.start : span.end] == span.text


def test_choices_may_have_the_letters_of_the_sentences():
    text = f"{items(labels='ABCD')}\nA. BADC\nB. DCBA\nC. ABCD\nD. CABD\nE. None of these"
    assert offers(text) == [(4, [("A", "BADC"), ("B", "DCBA"), ("C", "ABCD"), ("D", "CABD")])]


def test_items_that_no_choice_names_are_a_fixed_opening_and_closing():
    document = read_document(f"{items(labels='1234')}\n(a) 23 (b) 32")
    assert [span.text for span in document.spans] == [f"2. {TEXTS[1]}", f"3. {TEXTS[2]}"]


@pytest.mark.parametrize("title", ["", "# Test\n\n"])
@pytest.mark.parametrize("indent", ["", "   "])
def test_each_exercise_of_a_sheet_has_its_own_choices(title, indent):
    own = items(indent + "{}. {}")
    text = (
        f"{title}1. Sort.\n{own}\n{indent}- (a) PQRS\n{indent}- (b) QPRS\n\n2. Sort.\n{own}\n\n"
        f"3. Sort.\n{own}\n{indent}(a) SRQP (b) RSQP\n\nThat is all. Hand the sheet in."
    )
    assert offers(text) == [(4, [("a", "PQRS"), ("b", "QPRS")]), (4, []), (4, [("a", "SRQP"), ("b", "RSQP")])]


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("stop\npots\ntops", [3]),
        (f"{items(labels='1234')}\n\n- STOP\n- POTS", [4, 2]),
        (f"{items(labels='1234')}\n\n- 12\n- 34", [4, 2]),
        (f"{items()}\nAnswer: QPSR", [4]),
        (f"{items()}\n\n```\nmake\n```\n\n(a) ABC (b) CBA", [4, 2]),
    ],
)
def test_what_orders_no_labels_above_it_is_ordinary_text(text, sizes):
    assert offers(text) == [(size, []) for size in sizes]
