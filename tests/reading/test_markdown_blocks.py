"""Moving the units of a Markdown page changes nothing else. markdown-it-py is the oracle."""

import random
from collections import Counter

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from pairwise_plugins.reading.units import read_document
from pairwise_plugins.text.document import UNITS

ORACLE = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(dollarmath_plugin)
PLAIN = ["Tom baked a cake.", "He ate it!", "Was it good?", "Zoë left at noon.", "It rained all day."]
MARKED = [
    *("*Wait. Do not peek.*", "**Mix it.**", "Run `a. B` now.", 'See [this. That](u "A. B") too.', "~~No.~~"),
    *(
        "Use [a. Ref][r] here.",
        "<b>One. Two.</b>",
        "A star* fell.",
        "Then *it stopped.",
        "A ` tick.",
        "Do so:",
    ),
    *(
        "1984. That was it.",
        "- 5 is cold.",
        "# is a sign.",
        "> is another.",
        "It is step\n1.",
        "<div> is a tag.",
    ),
    *(
        "[r]: is odd.",
        "An open [bracket.",
        "It ends](u) here.",
        "A path C:\\",
        "a | b.",
        "===",
        "``` is a fence.",
    ),
    *('"Quoted."', "Nul \0 byte.", "他吃了。", "![An. Image](i.png)", "Use snake_case and 2 * 3.", "\xa0"),
]
OTHERS = [
    *(
        "```sh\n# not. A heading.\n\nmake\n```",
        "    indented. Code.",
        "| a. B | c |\n|---|---|\n| One. Two. | d |",
    ),
    *("<div>\nRaw. Text.\n</div>", "<!-- A note. -->", "---", "***", "[r]: /url", "[^1]: A note. More."),
    *("# One", "## Two", "## Three", "## Four", "### Five", "  ## Indented", "Ruled\n-----", "$$\nx. Y\n$$"),
]
FRONT = "---\n# Comment\ntitle: One. Two.\n---\n"


def prose(rng):
    sentences = (rng.choice(rng.choice([PLAIN, PLAIN, MARKED])) for _ in range(rng.randint(1, 4)))
    text = "".join(one + rng.choice([" ", " ", " ", "  ", "\n", "  \n", "\\\n"]) for one in sentences)
    return text.rstrip("\\\n ").replace("a cake", rng.choice(["a cake", "a\ncake"]))


def block(rng, depth=0):
    kind = rng.random()
    if kind < 0.4 or depth > 1:
        return prose(rng)
    if kind < 0.5:
        return "> " + block(rng, depth + 1).replace("\n", rng.choice(["\n> ", "\n>"]))
    if kind < 0.62:
        marks = rng.choice([["- "] * 3, ["9. ", "10. "]])
        items = (mark + block(rng, rng.randint(1, 9)).replace("\n", "\n" + " " * len(mark)) for mark in marks)
        return rng.choice(["\n", "\n\n"]).join(items)
    return rng.choice(OTHERS + ["## Six"] * 5)


def page(rng, share_of_headings):
    blocks = (
        f"## {at}" if rng.random() < share_of_headings else block(rng) for at in range(rng.randint(1, 9))
    )
    text = "".join(one + rng.choice(["\n\n"] * 4 + ["\n", "\n \n\n"]) for one in blocks)
    return rng.choice([text, text.rstrip("\n"), text + "```\nunclosed"])


def meaning(text, unit):
    """What must not change: the blocks, and each one's words and markup."""
    definitions, blocks, inlines = {}, [], []
    for token in ORACLE.parse(text, definitions):
        is_code = token.type != "inline"
        blocks.append((token.type, token.tag, token.level, token.content.strip() * is_code, str(token.attrs)))
        if not is_code:
            marks = (one for one in token.children if one.type not in ("text", "softbreak", "hardbreak"))
            words = (
                "".join(token.content.replace(".", "").replace("。", "").split())
                if unit in (None, "sentence", "line")
                else token.content.strip()
            )
            inlines.append((sorted(words), sorted((one.type, one.content, str(one.attrs)) for one in marks)))
    return (
        blocks if unit in ("sentence", "paragraph") else sorted(blocks),
        inlines if unit == "sentence" else sorted(inlines),
        sorted(definitions.get("references", ())),
    )


def moved(source, unit, order):
    document = read_document(source, unit, "en", markdown=True)
    return document.write([places[at] for places in document.ranges for at in order(len(places))])


def check(seed, unit):
    rng = random.Random(seed)
    ending = rng.choice(["\n", "\n", "\r\n", "\r"])
    head = rng.choice(["", "\ufeff"]) + rng.choice(["", FRONT]).replace("\n", ending)
    body = page(rng, 0.4 * (unit == "section")).replace("\n", ending)
    text = moved(head + body, unit, lambda count: rng.sample(range(count), count))
    assert text.startswith(head), seed
    # An item's later lines are indented to suit its new number.
    ignored = " " if unit in (None, "line") else ""
    before, after = (Counter(one.replace(ignored, "")) for one in (head + body, text))
    assert not before - after, seed
    # A sentence that lacks its full stop may get one.
    assert set(after - before) <= (set(".。") if unit in (None, "sentence") else set()), seed
    assert meaning(text.removeprefix(head), unit) == meaning(body, unit), seed
    return text != head + body


@pytest.mark.parametrize("unit", [None, *UNITS])
def test_any_order_of_the_units_leaves_the_rest_of_the_page_as_it_was(unit):
    assert sum(check(seed, unit) for seed in range(120)) > 15, "many pages do change"


@pytest.mark.parametrize(
    ("unit", "source", "expected"),
    [
        ("sentence", "> [!NOTE]\n> Go on. We\n> ran.", "> [!NOTE]\n> We\n> ran. Go on."),
        ("sentence", "- [x] Go on. *Sit. Eat.*\n- Run.", "- [x] *Sit. Eat.* Go on.\n- Run."),
        ("sentence", "Go on. Sit down. Run this:\n\n    make", "Sit down. Go on. Run this:\n\n    make"),
        (
            "line",
            "1. Cut it.\n2. Eat\n   it.\n\nA rose\\\nA thorn",
            "1. Eat\n   it.\n2. Cut it.\n\nA thorn\\\nA rose",
        ),
        (
            "paragraph",
            "One.\n\nRun:\n\n    x\n\nTwo.\n# B\nThree.",
            "Two.\n\nRun:\n\n    x\n\nOne.\n# B\nThree.",
        ),
        ("section", "# T\n## A\n### a\n## B\nb\n\n[^1]: Note.", "# T\n## B\nb\n## A\n### a\n\n[^1]: Note."),
        ("section", "## A\n\n---\n\n## B\n\n```\n## C\n```\n", "## B\n\n```\n## C\n```\n\n---\n\n## A\n"),
    ],
)
def test_what_moves_and_what_stays(unit, source, expected):
    assert moved(source, unit, lambda count: range(count)[::-1]) == expected
