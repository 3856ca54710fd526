"""What stays in place in letters, under plain headings, in steps and on exam sheets."""

import pytest

from pairwise_plugins import Ordering, read_document

A, B, C, D = "Ida dug a bed.", "She sowed beans.", "They came up in May.", "We ate them all."
JAPANESE = ["朝に起きました。", "顔を洗いました。", "学校へ行きました。"]


def groups(text):
    return [(group.context, [span.text for span in group.spans]) for group in read_document(text).groups]


def reversed_text(text, unit=None, markdown=None):
    document = read_document(text, unit, markdown=markdown)
    return document.write([index for indices in document.ranges for index in reversed(indices)])


# A Word file has a paragraph for each line, and is read as Markdown.
@pytest.mark.parametrize(("gap", "markdown"), [("\n", None), ("\n\n", None), ("\n\n", True)])
@pytest.mark.parametrize(
    ("head", "foot"),
    [
        ("Sehr geehrte Frau Lang,", "Mit freundlichen Grüßen|Hans Meier"),
        ("Berlin, 3. Mai 2024|Sehr geehrter Herr Prof. Dr. Lang,", "Viele Grüße|Hans"),
        ("Hi Sam", "Best regards|Al Smith"),
        ("Hi Sam,", "Thanks!|Ida"),
        ("Al Smith|12 High St.|Leeds LS1 4AB|3 May 2024|Dear Ms Patel,", "Yours,|Al"),
        ("Dear Sir or Madam:", "Sincerely,|Al Smith|Head of Sales|Acme Ltd.|al@acme.example"),
        ("Dear Al,", "Jo Reed|Head of Sales"),
    ],
)
def test_only_the_body_of_a_letter_moves(head, foot, gap, markdown):
    # Without a closing, it is a blank line that sets the names apart.
    form = f"{head}|{{}}{'||' if foot.startswith('Jo') else '|'}{foot}\n".replace("|", gap)
    assert reversed_text(form.format(f"{A} {B} {C}"), None, markdown) == form.format(f"{C} {B} {A}")
    assert groups(form.format(f"{A} {B}")) == [(head.split("|")[-1], [A, B])]


@pytest.mark.parametrize(
    "form",
    [
        "田中様\n\n拝啓\n{}\n敬具\n\n2024年5月3日\n山田太郎",
        "株式会社あおば\n田中様\n\n{}\n\nよろしくお願いいたします。\n山田太郎",
        "拝啓\u3000{}\u3000敬具",
    ],
)
def test_only_the_body_of_a_japanese_letter_moves(form):
    assert reversed_text(form.format("".join(JAPANESE))) == form.format("".join(JAPANESE[::-1]))


@pytest.mark.parametrize(
    "form",
    [
        "{}\n{}\n\nBest regards\nAl Smith",
        "Aarhus\n3. maj\n\nKære Ida,\n\n{} {}\n\nMed venlig hilsen\nHans Holm",
        "Dear Al,\n\nWe met.\n\nYours,\nJo\nP.S. {} {}\n\nP.P.S. Write soon.",
    ],
)
def test_letters_without_a_greeting_in_another_language_or_with_a_postscript(form):
    assert reversed_text(form.format(A, B)) == form.format(B, A)


def test_a_short_body_without_its_last_stop_is_no_part_of_the_frame():
    text = f"Jo Reed\n3 May 2024\n\nDear Al,\n\n{A} She sowed beans\n\nBest regards\nJo"
    assert groups(text) == [("Dear Al,", [A, "She sowed beans"])]


@pytest.mark.parametrize(
    "lines",
    [
        ["Wake up", "Get dressed", "Leave"],
        ["Milk", "Eggs", "Flour"],
        ["Method", "References", "Ingredients", "Notes"],
        ["She sowed beans", A, C],
        ["Store RNA at -80 °C", A, C],
        ["用手抓匀后加入 5ml 菜籽油", "大火烧开。", "盛出装盘。"],
        ["Hello there.", "Thanks.", "No problem"],
        ["how are you", "Hi Sam", "fine thanks"],
    ],
)
def test_short_lines_are_no_frame(lines):
    assert groups("\n".join(lines)) == [(None, lines)]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_the_names_of_sections_stay(gap):
    text = f"Pancakes\n\nIngredients\n2 eggs\nMilk{gap}Method\n{A}\n{B}\n\nA Short History{gap}{C}{gap}{D}"
    assert groups(text) == [
        ("Ingredients", ["2 eggs", "Milk"]),
        ("Method", [A, B]),
        ("A Short History", [C, D]),
    ]
    assert groups(f"{A} {B}\n\nReferences{gap}Lee 2020.{gap}Roe 2019.") == [
        (None, [A, B]),
        ("References", ["Lee 2020.", "Roe 2019."]),
    ]


@pytest.mark.parametrize(
    ("top", "context"),
    [
        ("The garden\nBy Ida Berg\n\n", "The garden"),
        ("The garden\nBy Ida Berg\n", "The garden"),
        ("The garden\n\nby Ida Berg, 3 May 2024\n\n", "The garden"),
        ("# The garden\n\n*By Ida Berg*\n\n", "The garden"),
        ("1.3. The garden\n\n", "1.3. The garden"),
        ("The Garden\nA year of beans\n\n", "The Garden A year of beans"),
    ],
)
def test_a_title_stays_with_its_byline(top, context):
    assert groups(f"{top}{A} {B}") == [(context, [A, B])]


@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
@pytest.mark.parametrize("label", ["Step {}\n", "Step {}:\n\n", "**Step {}**\n", "Schritt {}\n"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_steps_move_under_numbers_that_have_their_own_lines(title, label, gap):
    def written(*steps):
        return title + gap.join(label.format(at) + step for at, step in enumerate(steps, 1)) + "\n\nEnjoy."

    document = read_document(written(A, f"{B} {C}", D))
    assert document.write([2, 1, 0, 3]) == written(D, f"{B} {C}", A)
    assert document.write([2, 1, 3]) == written(D, f"{B} {C}")


def test_under_a_numbered_chapter_the_sentences_move():
    assert groups(f"Chapter 1\n{A} {B}\n\nChapter 2\n{C} {D}") == [
        ("Chapter 1", [A, B]),
        ("Chapter 2", [C, D]),
    ]


@pytest.mark.parametrize("title", ["", "# Beans\n\n"])
@pytest.mark.parametrize("parts", ["\na) deep\nb) wide", "\n(a) Go deep.\n(b) Go wide.\n(c) Rest."])
@pytest.mark.parametrize("have_parts", ["100", "010", "001", "111"])
def test_a_step_takes_its_unindented_parts_along(title, parts, have_parts):
    steps = [step + parts * int(has) for step, has in zip([A, B, C], have_parts, strict=True)]
    form = title + "1. {}\n2. {}\n3. {}\n"
    assert reversed_text(form.format(*steps)) == form.format(*steps[::-1])


@pytest.mark.parametrize("questions", [("Put these in order.", "And these."), ("The bed", "The beans")])
def test_small_letters_under_questions_are_exercises(questions):
    items = [f"a) {A}", f"b) {B}", f"c) {C}"]
    text = "\n\n".join("\n".join([f"{at}. {one}", *items]) for at, one in enumerate(questions, 1))
    assert groups(text) == [(f"1. {questions[0]}", items), (f"2. {questions[1]}", items)]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "items",
    [
        [f"a. {A}\n   - deep", f"b. {B}\n   - wide\n   - long", f"c. {C}"],
        [f"a. {A}", f"b. {B}\n\n   ```\n   sow\n   ```"],
        [f"(A) {A}\n  - deep", f"(B) {B}"],
    ],
)
def test_lettered_items_in_markdown_keep_what_is_nested_in_them(items, gap):
    form = "# Beans\n\nDo this:\n{}\n\n## Next\n"
    assert reversed_text(form.format(gap.join(items))) == form.format(gap.join(items[::-1]))


def test_an_item_may_start_with_a_heading():
    form, first, second = "# Beans\n\n1. {}\n2. {}\n", f"### Dig\n   {A}", "### Sow"
    assert reversed_text(form.format(first, second)) == form.format(second, first)
    assert groups(form.format(first, second)) == [("Beans", [f"1. Dig {A}", "2. Sow"])]


@pytest.mark.parametrize("header", ["Test\n\n", "# Test\n\n", "Test\nName: ____\n\n"])
@pytest.mark.parametrize("gaps", [("\n", "\n"), ("\n\n", "\n"), ("\n\n", "\n\n")])
@pytest.mark.parametrize("choices", ["", "\n(a) ABC (b) CBA"])
@pytest.mark.parametrize(
    "questions", [("Question 1", "Question 2"), ("1. The bed", "2. What came up?"), ("Q1. Why?", "Q2. How?")]
)
def test_each_exercise_has_the_header_and_its_own_question(header, gaps, choices, questions):
    items = [f"A. {A}", f"B. {B}", f"C. {C}"]
    exercises = (one + gap + "\n".join(items) + choices for one, gap in zip(questions, gaps, strict=True))
    assert groups(header + "\n\n".join(exercises)) == [(f"Test {one}", items) for one in questions]


def test_a_question_of_a_markdown_list_is_not_the_next_one_s_too():
    items = [f"A. {A}", f"B. {B}"]
    text = "# Test\n\n1. The bed\n\n   {0}\n   {1}\n\n2. Why?\n\n   {0}\n   {1}\n".format(*items)
    assert groups(text) == [("Test 1. The bed", items), ("Test 2. Why?", items)]


@pytest.mark.parametrize("form", ["{} ", "{}\uff0e", "\uff08{}\uff09", "({}) "])
@pytest.mark.parametrize("labels", ["アイウ", "\uff21\uff22\uff23"])
def test_labels_in_other_alphabets(form, labels):
    items = [form.format(label) + one for label, one in zip(labels, JAPANESE, strict=True)]
    choices = f"\u2460 {'→'.join(labels)}\u3000\u2461 {'→'.join(labels[::-1])}"
    [group] = read_document("\n".join(["次の文を並べ替えなさい。", *items, choices])).groups
    assert [span.text for span in group.spans] == items
    expected = "ABC" if labels[0] != "ア" else labels
    assert ["".join(offer.labels) for offer in group.choices] == [expected, expected[::-1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A} She sowed beans", f"{B} {A}"),
        (f"{A} She sowed beans\n\n{C} {D}", f"{B} {A}\n\n{D} {C}"),
        ("Why dig? She sowed (beans)", "She sowed (beans). Why dig?"),
        ("朝に起きました。顔を洗いました", "顔を洗いました。朝に起きました。"),
        (f"{A} It grew.[2]", f"It grew.[2] {A}"),
    ],
)
def test_a_last_sentence_gets_the_stop_that_it_lacks_only_if_it_moves(text, expected):
    document = read_document(text)
    assert document.write(range(len(document.spans))) == text
    assert reversed_text(text) == expected


def test_a_citations_number_stays_with_its_passage():
    passages = [
        "[1] Blue light scatters most.",
        "[2] Sunlight holds every colour.",
        "[3] So the sky is blue.",
    ]
    document = read_document("\n".join(passages))
    assert document.write([1, 0, 2]).splitlines() == [passages[1], passages[0], passages[2]]


@pytest.mark.parametrize(
    ("sentences", "gap"), [(["雨が降った。", "傘を買った。"], ""), ([A, "It grew."], " ")]
)
def test_a_list_is_joined_as_its_script_is_written(sentences, gap):
    assert Ordering([0, 1], sentences).text == gap.join(sentences)
