"""What a `Document` takes for units, groups and fixed text, with a case or two for each kind of text."""

import random
import re

import pytest

from pairwise_plugins import InputError, read_document, split_sentences

A, B, C, D = "Ida dug a bed.", "She sowed beans.", "They came up in May.", "We ate them all."
WIDE = "Anyone who wants to plan the next season can do so with the"


def groups(text, unit=None):
    return [[span.text for span in group.spans] for group in read_document(text, unit).groups]


def reversed_text(text, unit=None):
    document = read_document(text, unit)
    return document.write([index for indices in document.ranges for index in reversed(indices)])


@pytest.mark.parametrize("title", ["", "# Beans\n", "Beans\n\n", "---\ntags: x\n---\n"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A} {B}\n\n{C} {D}", [[A, B], [C, D]]),
        (f"{A} She sowed\nbeans.\n\n{C}", [[A, B], [C]]),
        (f"{A} {WIDE}\n`sow` command.", [[A, f"{WIDE} `sow` command."]]),
        (f"{A} {B} {C}\n{B} {C} {D}", [[A, B, C], [B, C, D]]),
        (f"{A}\n{B}\n\n{C}\n{D}", [[A, B], [C, D]]),
        (f"{A}\nShe sowed beans\n{C} {D}", [[A, "She sowed beans", f"{C} {D}"]]),
        (f"{A}\n\u2014 {B}\n\u2014 {C}\n{D}", [[A, f"\u2014 {B}", f"\u2014 {C}", D]]),
        ("dig a bed\nSow the beans\nwait", [["dig a bed", "Sow the beans", "wait"]]),
        (f"{A}\n\nShe sowed beans\n\n{B}\n\n{C} {D}", [[A, "She sowed beans", B, f"{C} {D}"]]),
        (f"A. {A} {B}\n\nB. {C} {D}", [[f"A. {A} {B}", f"B. {C} {D}"]]),
        (f"A. {A} {B} B. {C}", [[f"A. {A} {B}", f"B. {C}"]]),
        (f"A. {A}\nB. {B}\nA. {C}\nB. {D}", [[f"A. {A}", f"B. {B}"], [f"A. {C}", f"B. {D}"]]),
        (f"1. Sort.\nP: {A}\nQ: {B}\nR: {C}\n\n2. Sort.\nP: {B}\nQ: {C}\nR: {D}", None),
    ],
)
def test_the_unit_follows_from_the_text_with_or_without_a_title(title, text, expected):
    if expected is None:
        expected = [
            [f"{label}: {one}" for label, one in zip("PQR", run, strict=True)]
            for run in ([A, B, C], [B, C, D])
        ]
    assert groups(title + text) == expected


@pytest.mark.parametrize(
    ("above", "below", "context"),
    [
        ("Dear Mr Okoro,\n\n", "\n\nKind regards,\nIda Berg", "Dear Mr Okoro,"),
        ("Hi Sam,\n", "\nBest,\nIda", "Hi Sam,"),
        ("The garden\n", "", "The garden"),
        (
            "## The garden\n\nRearrange the following sentences.\n\n",
            "",
            "The garden Rearrange the following sentences.",
        ),
    ],
)
def test_what_frames_a_text_stays_and_is_its_context(above, below, context):
    text = f"{above}{A} {B} {C}{below}"
    assert reversed_text(text) == f"{above}{C} {B} {A}{below}"
    assert [group.context for group in read_document(text).groups] == [context]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "below",
    [
        ["S6: The bed was bare."],
        ["(a) PQR (b) RQP"],
        ["(A) PQR", "(B) QRP"],
        ["QRP", "RPQ"],
        ["1. PQR", "2. RQP"],
    ],
)
def test_an_exercise_moves_with_its_labels_and_without_its_fixed_lines(gap, below):
    items = [f"P: {A}", f"Q: {B}", f"R: {C}"]
    assert reversed_text(gap.join(["S1: It was spring.", *items, *below])) == gap.join(
        ["S1: It was spring.", *items[::-1], *below]
    )


@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
@pytest.mark.parametrize(
    "form",
    [
        "1. {}\n2. {}\n3. {}\n",
        "1) {}\n\n2) {}\n\n3) {}",
        "Do this:\n- {}\n- {}\n- {}\n\nEnjoy them.",
        "1. {}\n   2. {}\n3. {}",
        "1. {}\n2. {}\n    3. {}",
        "Step 1: {}\nStep 2: {}\nStep 3: {}",
        "> 1. {}\n> 2. {}\n> 3. {}",
    ],
)
def test_list_numbers_stay_in_place(title, form):
    assert reversed_text(title + form.format(f"{A} {D}", B, C)) == title + form.format(C, B, f"{A} {D}")


def test_an_item_takes_its_notes_code_and_pictures_along():
    first = "Dig.\n\n{0}![A spade](spade.png)\n\n{0}- [x] deep\n{0}- wide"
    second = "Sow.\n\n{0}```\n{0}sow --beans\n\n{0}```"
    form = "# Beans\n\n9. {}\n\n10. {}\n\nDone.\n"
    assert reversed_text(form.format(first.format("   "), second.format("    "))) == form.format(
        second.format("   "), first.format("    ")
    )


@pytest.mark.parametrize("unit", [None, "sentence", "line", "paragraph"])
@pytest.mark.parametrize(
    "block",
    [
        f"$$\nx = 1\n\n{C} {D}\n\ny = 2\n$$",
        f":::tip\n\n{C} {D}\n\n:::",
        f"<details>\n<summary>More</summary>\n\n{C} {D}\n\n</details>",
        f"```\n{C}\n\n{D}\n```",
        f"| {C} | x |\n|---|---|\n| {D} | y |",
    ],
)
def test_nothing_moves_into_or_out_of_a_block(unit, block):
    text = f"{A} {B}\n\n{block}\n\n{B} {A} {B}"
    assert f"\n\n{block}\n\n" in reversed_text(text, unit)
    assert not any(C in one or D in one for group in groups(text, unit) for one in group)


@pytest.mark.parametrize("title", ["", "# Sums\n\n"])
def test_a_formula_is_not_cut_but_prices_are_no_formula(title):
    assert groups(f"{title}We get $n = 2. M = 3$ here. {A}") == [["We get $n = 2. M = 3$ here.", A]]
    assert groups(f"{title}It cost $5. She paid $6.") == [["It cost $5.", "She paid $6."]]


def test_the_language_is_detected_unless_it_is_given():
    sentences = [
        "Am 7. Juni säte sie z. B. Bohnen in den Garten.",
        "Danach mussten wir lange auf Regen warten.",
    ]
    assert groups(" ".join(sentences)) == [sentences] == [split_sentences(" ".join(sentences))]
    assert len(read_document(" ".join(sentences), language="en").spans) > 2


def test_a_hyphen_at_the_end_of_a_line_gains_no_space():
    assert groups(f"{A} She built a green-\nhouse beside it.") == [[A, "She built a green-house beside it."]]


def test_subtitles_are_refused():
    with pytest.raises(InputError, match="subtitles"):
        read_document(f"1\n00:01:02,500 --> 00:01:04,000\n{A}\n")


def test_one_odd_paragraph_does_not_change_how_a_corpus_is_read():
    paragraphs = [[A, B]] * 12 + [["She wrote this:", "It went on", "and on."], [C], [D]]
    assert groups("\n\n".join(map("\n".join, paragraphs))) == paragraphs


@pytest.mark.parametrize("seed", range(300))
def test_any_order_keeps_every_byte_outside_the_units(random_text, seed):
    rng = random.Random(seed)
    made = random_text(rng)
    document = read_document(made.text)
    numbers = [[re.search(r"\d{3}", span.text)[0] for span in group.spans] for group in document.groups]
    assert numbers == made.groups
    assert "".join(part.source for part in document.parts()) == made.text
    for _ in range(5):
        order = [index for indices in document.ranges for index in rng.sample(indices, len(indices))]
        assert document.write(order) == made.written(order)
        assert document.reordered(order).write(sorted(range(len(order)), key=order.__getitem__)) == made.text


@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("speakers", ["ABA", "ABAB", "BABBA", "AAB", "ABCAB", "ABACBA"])
def test_the_turns_of_recurring_speakers_are_one_group(title, gap, speakers):
    turns = [f"{speaker}: {A} It took {at} days." for at, speaker in enumerate(speakers)]
    assert groups(title + gap.join(turns)) == [turns]


@pytest.mark.parametrize(("labels", "gap"), [("ABA", "\n\n"), ("AB", "\n\n"), ("PQR", "\n")])
def test_two_dialogues_or_exercises_stay_apart(labels, gap):
    lines = [f"{label}: {one}" for label, one in zip(labels, [A, B, C], strict=False)]
    assert groups(gap.join(["\n".join(lines)] * 2)) == [lines, lines]


@pytest.mark.parametrize(
    "expected",
    [
        [[A, B, C], ["Thanks."], [D]],
        [["Hello there."], [A, B, C], [D]],
        [[A, B], ["Thanks."], [D]],
        [["Hello there."], [A, B, C], [D], ["Thanks."], ["Write soon."]],
    ],
)
def test_lone_sentences_around_prose_do_not_keep_it_from_being_ordered(expected):
    assert groups("\n\n".join(map(" ".join, expected))) == expected


def test_a_long_list_of_steps_may_have_one_of_three_sentences():
    steps = [A, B, C, D] * 2 + [f"{A} {B} {C}"]
    assert groups("\n\n".join(steps)) == [steps]


def test_an_instruction_is_fixed_only_above_something_to_order():
    steps = ["Sort the lines by date.", "Open the file first.", "Save it."]
    assert groups(" ".join(steps)) == [steps]
    assert groups(" ".join(steps) + "\n\nThanks.") == [steps, ["Thanks."]]
    assert groups("\n".join(steps[:2])) == [steps[:2]]
    assert groups("\n\n".join(steps[::-1])) == [steps[::-1]]
    for gap in ("\n", "\n\n"):
        assert groups(gap.join(["Put these sentences in order. Use them all.", A, B])) == [[A, B]]


@pytest.mark.parametrize("items", [["- flour", "- eggs"], ["1. Drink it.", "2. Boil some water."]])
@pytest.mark.parametrize("prose", [f"{A} {B} {C}", f"{A} {B} They came\nup in May."])
def test_prose_that_touches_a_list_is_ordered(items, prose):
    assert groups("\n".join([prose, *items])) == [[A, B, C], items]
    assert groups("\n".join([*items, f"{A} {B} {C}"])) == [items, [A, B, C]]


@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_the_sentence_that_leads_to_a_list_stays_above_it(title, gap):
    form = title + "{} {} You need these:" + gap + "- {}\n- {}\n"
    assert reversed_text(form.format(A, B, "seeds", "soil")) == form.format(B, A, "soil", "seeds")


def test_the_lines_that_touch_an_exercise_stay_fixed():
    items = [f"P: {A}", f"Q: {B}", f"R: {C}"]
    assert groups("\n".join([f"S1: {C} {D}", *items, f"S6: {A} {D}"])) == [items]


@pytest.mark.parametrize("heading", ["# Beans\n\n", "#\xa0Beans\n\n", ""])
def test_a_no_break_space_after_a_marker_still_starts_an_item(heading):
    text = f"{heading}1. {A}\n2.\xa0{B}\n3.\xa0{C}\n"
    assert reversed_text(text).replace("\xa0", " ") == f"{heading}1. {C}\n2. {B}\n3. {A}\n".replace(
        "\xa0", " "
    )
    assert reversed_text(text).count("\xa0") == text.count("\xa0")


@pytest.mark.parametrize("title", ["", "Beans\n=====\n\n"])
@pytest.mark.parametrize("unit", [None, "sentence", "paragraph"])
@pytest.mark.parametrize(
    "code",
    [
        ".. image:: https://example.org/bean.svg\n   :alt: A bean\n   :width: 20",
        ".. code-block:: python\n\n  import beans\n  beans.sow\n\n  rain\n  sun",
        ">>> bed = dig()\n>>> bed.depth\n30",
        "$ dig bed\n$ sow beans",
        "Run these:\n\n  dig bed\n  sow beans",
        "bed = dig()\nbed.sow(beans)\nprint(bed)",
        "struct bed\n{\n  int depth;\n};",
        "======  =====\nBean    Depth\n======  =====\nBroad   5\n======  =====",
        "Sowing\n^^^^^^",
    ],
)
def test_code_without_a_fence_stays_as_it_is(title, unit, code):
    written = reversed_text(f"{title}{A} {B}\n\n{code}\n\n{C} {D}", unit)
    assert f"\n\n{code}\n\n" in written
    assert unit == "paragraph" or written == f"{title}{B} {A}\n\n{code}\n\n{D} {C}"


def test_indented_sentences_and_a_shopping_list_are_no_code():
    assert groups(f"Sort these:\n\n  {A}\n  {B}") == [[A, B]]
    assert groups("# Shop\n\ntwo egg(s)\none leek(s)") == [["two egg(s)", "one leek(s)"]]


@pytest.mark.parametrize("form", ["{picture}\n{} {}", "{}\n{}\n{picture}"])
def test_a_picture_that_touches_prose_keeps_its_line(form):
    form, picture = "# Beans\n\n" + form, "![A bed](bed.png)"
    assert reversed_text(form.format(A, B, picture=picture)) == form.format(B, A, picture=picture)


@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Seeds are sold at", "https://example.org/seeds"],
        ["Seeds:", "https://example.org/seeds"],
        ["For more, see the", "Growers' Handbook."],
        ["You can order from", "[our shop](shop.md)."],
    ],
)
def test_a_sentence_that_breaks_off_on_a_short_line_stays_whole(title, lines):
    assert reversed_text(title + "\n".join(lines)) == title + "\n".join(lines)


def test_a_dot_inside_a_name_ends_no_sentence():
    assert groups(f"Read README.Garden in this folder. {A}") == [["Read README.Garden in this folder.", A]]
    assert groups("Ida dug a bed.She sowed beans.") == [[A, B]]


@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
def test_a_bold_lead_and_words_that_lead_to_code_keep_their_places(title):
    form = title + "**Note:** {} {} Sow them with\n\n```\nsow\n```\n"
    assert reversed_text(form.format(A, B)) == form.format(B, A)


def test_without_a_title_neither_steps_with_notes_nor_code_are_a_sentence_a_line():
    form = "1. {}\n\n2. {}\n"
    first, second = f"{A}\n   {B}", f"{C}\n   {D}"
    assert reversed_text(form.format(first, second)) == form.format(second, first)
    assert groups(f"{A}\n{B}\n\n>>> bed = dig()\n>>> bed.sow()") == [[A, B]]
    assert groups(f"{A}\n{B}\n\n1. {C}\n\n2. {D}") == [[A, B], [f"1. {C}", f"2. {D}"]]
