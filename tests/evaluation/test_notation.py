"""Answers as people and language models write them."""

import random

import pytest

from pairwise_plugins.data.rows.items import in_true_order
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import evaluate_orders
from pairwise_plugins.evaluation.outside.marking import settle
from pairwise_plugins.evaluation.outside.notation import Question, first_number
from pairwise_plugins.evaluation.outside.shuffling import item_record
from pairwise_plugins.text.paragraph import Paragraph, as_paragraph

A, B, C, D = SHOWN = ["He ate it all.", "Tom baked a cake.", "A nap followed.", "It came out well, he said."]
ITEM = {"id": 1, "sentences": SHOWN, "key": [1, 3, 0, 2]}


def question(**fields):
    return Question(in_true_order(as_paragraph(ITEM | fields)))


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "BDAC",
            "bdac",
            " b d a c ",
            "B,D,A,C.",
            "B-D-A-C",
            "B → D → A → C",
            "(B) (D) (A) (C)",
            "\uff22\uff24\uff21\uff23",
        ),
        *("1302", 1302, "1 3 0 2", "[1, 3, 0, 2]", [1, 3, 0, 2], [1.0, 3.0, 0.0, 2.0], ["B", "d", "A", "C"]),
        *(
            "S1 S3 S0 S2",
            ["Sentence B", "Sentence D", "(A)", "C."],
            "Sentence B, Sentence D, Sentence A, Sentence C",
        ),
        "The correct order is: B, D, A, C. A comes late because it refers to the cake.",
        "I think **BDAC** is best.",
        "B, then D, then A and C",
        "The order is B, D, A, C, given the sentences A, B, C and D.",
        "At first I thought D, B, A, C.\nFinal answer: B -> D -> A -> C",
        "<think>Maybe CADB? Or ABDC.</think>\nbdac",
        '```json\n{"order": [1, 3, 0, 2]}\n```',
        "Here you go:\n1. B\n2. D\n3. A\n4. C",
        f"Sure! Here is the story:\n\n1. {B}\n2. {D}\n3. {A}\n4. {C}\n\nLet me know if that helps.",
        f"B. {B}\nD. {D}\nA. {A}\nC. {C}",
        f"1. **B** - {B}\n2. **D** - {D}\n3. **A** - {A}\n4. **C** - {C}",
        f"{B} {D} {A} {C}",
        f"A: {A}\nB: {B}\nC: {C}\nD: {D}\nSo the order is B D A C",
        "Looking at sentences A, B, C and D:\n1. B\n2. D\n3. A\n4. C",
        f"Given A, B, C, D, the story is: {B} {D} {A} {C}",
        "- A: the cake\n- B: Tom\n- C: the end\n- D: the outcome\n\nOrder:\n1. B\n2. D\n3. A\n4. C",
        "- A: the cake\n- B: Tom\n- C: the end\n- D: the outcome\n\nAnswer: bdac",
        *("1. B 2. D 3. A 4. C", "1B 2D 3A 4C", "Step 1: B\nStep 2: D\nStep 3: A\nStep 4: C"),
        *("The order is b, d, a, c.", "B, D, A, C (90%)", r"So $\boxed{B \to D \to A \to C}$"),
        "Answer: BDAC\n\nExplanation: BADC is tempting but wrong.",
        "**Answer:** bdac\nSome would say BADC, or even CADB.",
        "Answer:\n1. B\n2. D\n3. A\n4. C\n\nWith BADC the cake is eaten too soon.",
        "The answer is BDAC. Another answer is BADC, which reads worse.",
        "One order is BADC. But the correct order is BDAC, as D explains A.",
        "Answer: BADC\nWait, D comes sooner.\nAnswer: BDAC",
        *("BDAC, not BADC", "Not BADC but BDAC", "BDAC rather than BADC", "BDAC. I also weighed BADC."),
        "<answer>BDAC</answer> CADB came close",
        "From the given lines the answer is BDAC. CADB fails.",
        "If the answer is CADB, he naps first. So BDAC.",
        "BDAC. Pupils often answer: CADB, which is wrong.",
        "The answer is CADB. Wait, no, it's BDAC.",
        "Answer: BDAC\nDon't hesitate to ask again.",
        "Answer: BDAC\nReversed order: CADB",
        "BADC does not work, so I take BDAC.",
        ["The order is B, D, A, C"],
        {"choices": [{"index": 0, "message": {"content": "Answer:\nBDAC"}}]},
        [B, D, A, C],
        ["tom baked a cake .", "it came out well , he said .", "He eats it all.", "A nap followed"],
    ],
)
def test_ways_to_say_one_order(answer):
    assert question().read(answer) == [1, 3, 0, 2]


@pytest.mark.parametrize(
    ("answer", "fault", "start"),
    [
        ("BDA", "dropped", [1, 3, 0]),
        ("The order is B, D, A.", "dropped", [1, 3, 0]),
        ("Of A, B, C and D, I would go for B, D, A.", "dropped", [1, 3, 0]),
        ("Maybe C, A, D, B? No.\nAnswer: BDA", "dropped", [1, 3, 0]),
        ("Maybe C, A, D, B? No.\nThe order is B, D, D, C.", "repeated", [1, 3, 2]),
        ([B, A], "dropped", [1, 0]),
        ("BDDC", "repeated", [1, 3, 2]),
        ("B, D, A, C, B", "repeated", [1, 3, 0, 2]),
        ([B, B, A, C], "repeated", [1, 0, 2]),
        ("BDAE", "unknown", [1, 3, 0]),
        ("The order is B, D, A, C, E.", "unknown", [1, 3, 0, 2]),
        ([1, 3, 0, 9], "unknown", [1, 3, 0]),
        ([1, 3, 0, -2], "unknown", [1, 3, 0]),
        ([B, D, A, "Then the dog barked at the moon."], "unknown", [1, 3, 0]),
        ("I cannot tell. A story needs more context.", "unreadable", []),
        ("<think>Maybe B, D, A, C. But wait", "unreadable", []),
        ("A: 3\nB: 1\nC: 4\nD: 2", "unknown", []),
        ("I cannot order sentences A, B, C and D without more context.", "unreadable", []),
        ("I can't determine the order: A, B, C, D are unrelated.", "unreadable", []),
        ("Please send the text of A, B, C, D.", "unreadable", []),
        (f"A. {A}\nB. {B}\nC. {C}\nD. {D}\nSorry, these do not form a story.", "unreadable", []),
        ("Either BDAC or BADC would do.", "unreadable", []),
        ("The answer is BDAC or BADC.", "unreadable", []),
        ("The order is BDAC. Or the order is BADC.", "unreadable", []),
        ("It is not BADC.", "unreadable", []),
        ("no idea", "unreadable", []),
        ("?", "unreadable", []),
        ({"a": None}, "unreadable", []),
    ],
)
def test_faults_are_named_and_repaired_by_first_mention(answer, fault, start):
    order, found = settle(question().read(answer), 4, 0)
    assert (found, order[: len(start)], sorted(order)) == (fault, start, [0, 1, 2, 3])


@pytest.mark.parametrize(
    "answer",
    [
        "It could be B, D, A, C, but no.\n**Final answer:** A, B, C, D",
        "The order is A, B, C, D. Starting with B, A, C makes no sense.",
        f"Order: A, B, C, D. Neither '{D}' nor '{C}' can start, and '{B}' explains '{A}'",
        "I would keep A, B, C, D, since C and B are linked.",
        *("Sure! ABCD.", "ABCD is right.", "I get A -> B -> C -> D", f"A. {A}\nB. {B}\nC. {C}\nD. {D}"),
        f"The correct order is:\nA. {A}\nB. {B}\nC. {C}\nD. {D}",
        f"Here you go: {A} {B} {C} {D}",
        "Here it is:\n1. A\n2. B\n3. C\n4. D",
    ],
)
def test_the_given_order_can_be_the_answer(answer):
    assert question().read(answer) == [0, 1, 2, 3]


def test_other_labels_and_copies_of_a_sentence():
    assert question(labels=[*"PQRS"]).read("QSPR") == [1, 3, 0, 2]
    assert question(labels=[*"abcd"]).read("It is a b d c, I think") == [0, 1, 3, 2]
    assert Question(Paragraph(("No.", "Why?", "No."))).read(["no", "no", "why"]) == [0, 2, 1]


def test_numbers_count_from_what_the_whole_file_shows():
    assert first_number((question(), one) for one in ("2413", "1 2 3 4", "1 3 2")) == 1
    assert first_number((question(), one) for one in ("1302", [3, 2, 1, 0], "1 2 3 4")) == 0
    assert first_number([(question(labels=[*"1234"]), "1 2 3")]) == 1


@pytest.mark.parametrize("size", [2, 5, 9, 10, 12, 26])
@pytest.mark.parametrize("labels", ["ABCD", "1234"])
def test_an_items_solution_is_right_and_its_reverse_is_not(size, labels):
    gold = [Paragraph(tuple(f"word{n}x{at}" for at in range(size)), n) for n in range(5)]
    items = [item_record(paragraph, 0, labels) for paragraph in gold]
    assert evaluate_orders([f"Order: {item['solution']}" for item in items], items)["pmr"] == 1
    backwards = [", ".join(item["labels"][at] for at in item["key"][::-1]) for item in items]
    assert evaluate_orders(backwards, items)["tau"] == -1


def test_policies_for_plain_orders():
    predictions, gold = [[0, 1, 2], [0, 1], [1, 1, 0, 2], None], [[0, 1, 2]] * 4
    with pytest.raises(InputError, match="prediction 1"):
        evaluate_orders(predictions[:3], gold[:3])
    wrong = evaluate_orders(predictions, gold, on_invalid="wrong")
    assert (wrong["pmr"], wrong["tau"], wrong["lcs"]) == (0.25, -0.5, 0.25)
    counts = {"missing": 1, "unreadable": 0, "unknown": 0, "repeated": 1, "dropped": 1}
    assert wrong["invalid"] == {"policy": "wrong", "count": 3, "rate": 0.75, **counts}
    repaired = evaluate_orders(predictions[:3], gold[:3], on_invalid="repair")
    assert repaired["tau"] == pytest.approx((1 + 1 + 1 / 3) / 3)
    assert "|invalid:wrong|" in wrong["signature"] and "|invalid:repair|" in repaired["signature"]


def test_repair_cannot_profit_from_the_gold_order():
    report = evaluate_orders([None] * 1200, [[0, 1, 2]] * 1200, on_invalid="repair")
    assert report["tau"] == pytest.approx(0, abs=0.06) and report["pmr"] == pytest.approx(1 / 6, abs=0.035)


def test_any_text_is_settled():
    rng = random.Random(0)
    pieces = [*'ABCDEabd01239 ,.\n[]-"²٣', "then", "Sentence ", A, B, "</think>", "9" * 5000]
    for _ in range(300):
        order, _ = settle(question().read("".join(rng.choices(pieces, k=rng.randint(0, 12)))), 4, 0)
        assert sorted(order) == [0, 1, 2, 3]


@pytest.mark.parametrize("order", ["CADB", "C, A, D, B", "ABCD"])
@pytest.mark.parametrize(
    "reply",
    [
        *("I don't believe the answer is {}.", "The order cannot be {}.", "It is surely not the order {}."),
        *("There is no right order for {}.", "{}? No.", "Answer: {} is wrong", "{}. Wait, no."),
        *("Answer: {}. Actually, BDAC.", "Answer: {}. Actually, bdac.", "Answer: {}\nI mean BDAC."),
        "At first sight the order is {}. However, D follows B, so BDAC.",
        "Answer: {}\nOn reflection that is wrong.",
        "Answer: {}\nLet me check. He has to bake first. Scratch that.",
        "The answer is {0}. Checking again, {0} is incorrect.",
        "The order is {}, though BDAC is better.",
    ],
)
def test_an_order_that_the_reply_rejects_is_never_its_answer(reply, order):
    named = question().read(reply.format(order))
    assert named == [1, 3, 0, 2] or not question().is_whole(named)


@pytest.mark.parametrize(
    "reply",
    [
        *("The lines A B C D are unrelated.", "A/B/C/D: no idea", "Ich kann A B C D nicht ordnen."),
        f"I'm not able to help with these:\nA. {A}\nB. {B}\nC. {C}\nD. {D}",
        f"Das geht leider nicht:\nA. {A}\nB. {B}\nC. {C}\nD. {D}",
        f"What should I do with these? {A} {B} {C} {D}",
    ],
)
def test_repeating_the_question_is_no_answer(reply):
    assert question().read(reply) == []
