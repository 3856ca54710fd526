"""Contexts, dropping and dates, through the HTTP API and the page's routes."""

import json
import math
from itertools import permutations

import pytest

ROOMS = ["Room 3 is here.", "Room 1 is here.", "A zebra has 9 stripes.", "Room 2 is here.", "Room 1 is here."]
# The host goes by the first number, which is the day, and so against the dates.
DIARY = ["2 May 2024: It rained.", "9 April 2024: It snowed.", "1 June 2024: It was hot."]
SWAPPABLE = ["2/5/2024: It rained.", "9/4/2024: It snowed."]


@pytest.mark.parametrize(
    ("path", "fields", "command", "expected"),
    [
        ("/order", {"sentences": ROOMS[:2], "context": "Go down."}, "order", {"indices": [0, 1]}),
        ("/order", {"sentences": ROOMS[:2], "context": ["down"]}, "order", {"indices": [1, 0]}),
        ("/order", {"text": "# Going down\n\nRoom 1 is here. Room 2 is here."}, "order", {"indices": [1, 0]}),
        ("/order", {"sentences": ROOMS}, "order", {"indices": [1, 4, 3, 0, 2]}),
        ("/order?drop_unrelated=true", {"sentences": ROOMS}, "order --drop-unrelated", {"dropped": [2]}),
        ("/order?drop_duplicates=true", {"sentences": ROOMS}, "order --drop-duplicates", {"dropped": [4]}),
        ("/score", {"sentences": ROOMS}, "score", {"unrelated": [2]}),
        ("/order", {"sentences": DIARY}, "order", {"indices": [1, 0, 2], "by_date": True}),
        ("/order?dates=off", {"sentences": DIARY}, "order --dates off", {"indices": [2, 0, 1]}),
        ("/order?dates=day-first", {"sentences": SWAPPABLE}, "order --dates day-first", {"indices": [1, 0]}),
        ("/score", {"sentences": DIARY}, "score", {"move_probability": 1}),
        ("/insert", {"sentences": DIARY[1:]}, "order --insert 2024-05-01:", {"position": 1, "by_date": True}),
    ],
)
def test_the_answer_is_right_and_is_that_of_the_command(
    serve, skilled, cli, tmp_path, path, fields, command, expected
):
    record = {"id": "a", **fields}
    (file := tmp_path / "in.jsonl").write_text(json.dumps(record))
    answer = serve(skilled)(path, record | ({"new_sentence": "2024-05-01:"} if path == "/insert" else {}))
    assert {name: answer.content[name] for name in expected} == expected
    assert answer.content == json.loads(cli(*command.split(), file, "--json")[1])
    assert "Pairwise-Warnings" not in answer.headers


def test_what_a_model_cannot_do_is_said(serve, skilled):
    def warning(answer):
        return answer.headers["Pairwise-Warnings"]

    plain, ask = serve(), serve(skilled)
    assert warning(plain("/order", {"sentences": ROOMS, "context": "Why?"})) == "unread-context"
    assert warning(plain("/order", {"sentences": SWAPPABLE})) == "dates"
    assert (
        warning(ask("/order?drop_unrelated=true", {"sentences": ["A zebra.", "No zebra."]})) == "no-subject"
    )
    refusal = plain("/order?drop_unrelated=true", {"sentences": ROOMS})
    assert refusal.status == 422 and "has not learnt to find unrelated" in refusal.content["detail"]
    for path in ("/order?dates=never", "/score?drop_unrelated=true"):
        assert ask(path, {"sentences": ROOMS}).status == 422


@pytest.mark.parametrize("pinned", [[], [0], [3]])
def test_the_page_rates_orders_among_those_that_the_dates_allow(serve, pinned):
    text = "5 May 2024: A visit.\n5 May 2024: A call.\n3:00, 5 May 2024: A bell.\n4:00, 3 May 2024: A knock."
    ask, days, first = serve(), [5, 5, 5, 3], [5, 5, 3, 4]  # the host sees each line's first number

    def weight(order):
        pairs = [(a, b) for at, a in enumerate(order) for b in order[at + 1 :]]
        is_free = [index not in pinned or not contradicts for index in range(4)]
        if any(days[a] > days[b] and is_free[a] and is_free[b] for a, b in pairs):
            return 0
        return math.exp(1.5 * sum((first[a] < first[b]) - (first[a] > first[b]) for a, b in pairs))

    for order in ([3, 2, 0, 1], [3, 0, 1, 2], [0, 3, 2, 1], [2, 0, 3, 1]):
        on_offer = [
            one for one in permutations(range(4)) if all(one.index(at) == order.index(at) for at in pinned)
        ]
        contradicts = not any(one[0] == 3 for one in on_offer)
        found = ask("/page/rating", {"text": text, "order": order, "pinned": pinned}).content
        assert found["probability"] == pytest.approx(weight(order) / sum(map(weight, on_offer)))


def test_the_verdict_on_dates_needs_no_model_that_knows_the_language(serve, default_model):
    ask = serve(default_model())
    text = "09.04.2024: Meine Großmutter schläft im Zimmer.\n02.05.2024: Die Kinder spielen mit ihrem Hund."
    verdicts = [
        ask("/page/check", {"text": text, "order": one}).content["verdict"] for one in ([0, 1], [1, 0])
    ]
    assert [one["headline"] for one in verdicts] == ["In order of date", "An item is out of date order"]


def test_a_text_without_a_subject_gets_no_all_clear(serve, skilled):
    found = serve(skilled)("/page/check", {"text": "Here 1 zebra ran. Then 2 zebras sang.", "order": [0, 1]})
    assert found.content["verdict"]["headline"] == "Some parts seem to share no subject"
