"""What the page is told: its figures, its verdict and its menu."""

import math
import random
from itertools import permutations, product

import pytest

from pairwise_plugins import Orderer


def rooms(*paragraphs):
    return "\n\n".join(" ".join(f"Room {number} is here." for number in str(own)) for own in paragraphs)


@pytest.mark.parametrize("seed", range(6))
def test_the_probability_under_pins_is_that_of_an_enumeration(serve, seed):
    rng, numbers = random.Random(seed), [3, 1, 4, 2, 7, 5, 6]
    orders = [[*a, *b] for a, b in product(permutations(range(4)), permutations(range(4, 7)))]
    order, pinned = rng.choice(orders), rng.sample(range(7), seed % 3)

    def weight(one):
        return math.exp(-3 * sum(numbers[a] > numbers[b] for at, a in enumerate(one) for b in one[at:]))

    allowed = [one for one in orders if all(one.index(index) == order.index(index) for index in pinned)]
    found = serve()("/page/rating", {"text": rooms(3142, 756), "order": order, "pinned": pinned}).content
    assert found["probability"] == pytest.approx(weight(order) / sum(map(weight, allowed)))
    assert found["alternatives"][0]["indices"] == max(allowed, key=weight)


def test_the_verdict_is_the_advice_of_score(serve, host):
    ask, seen = serve(), set()
    headlines = {
        "sentence": "A sentence",
        "nothing": "Nothing was found",
        "no": "Several",
        "only": "Nothing to",
    }
    for text in map(rooms, [1, 1234, 15234, 654321, 2143, 3412, 456123]):
        rating = Orderer(host).score(text)
        order = list(range(len(rating.sentences)))
        verdict = ask("/page/check", {"text": text, "order": order}).content["verdict"]
        seen.add(kind := rating.advice.split()[0])
        assert verdict["headline"].startswith(headlines[kind])
        moves = [(mark["position"], mark["fix"]["position"]) for mark in verdict["marks"]]
        assert moves == ([(rating.most_out_of_place, rating.better_position)] if kind == "sentence" else [])
    assert seen == set(headlines)


def test_a_model_that_cannot_read_the_text_gives_no_all_clear(serve, default_model):
    text = "Im Zimmer 1 schläft meine Großmutter. Im Zimmer 2 spielen die Kinder mit ihrem Hund."
    found = serve(default_model())("/page/check", {"text": text, "order": [0, 1]}).content
    assert (
        found["verdict"]["headline"] == "This model cannot check this text" and "German" in found["warning"]
    )


@pytest.mark.parametrize(
    ("missing", "is_chosen", "starts"),
    [
        ({"large", "multilingual"}, False, ["default", "default", "default"]),
        ({"large"}, False, ["default", "default", "multilingual"]),
        (set(), False, ["large", "large", "multilingual"]),
        (set(), True, ["default", "default", "multilingual"]),
    ],
)
def test_the_menu_starts_on_the_best_model_at_hand(serve, loader, default_model, missing, is_chosen, starts):
    loader.missing = missing
    ask = serve(default_model(), is_chosen=is_chosen)
    menus = [ask(f"/page/models{query}").content for query in ("", "?language=en", "?language=fi")]
    assert [menu["start"] for menu in menus] == starts
    assert [menu["best"] for menu in menus] == ["large", "large", "multilingual"]
    assert {model["name"] for model in menus[0]["models"] if model["download_megabytes"]} == missing
    assert loader.loaded == []


def test_the_menu_starts_on_a_model_of_ones_own(serve, loader):
    loader.missing = set()
    assert serve()("/page/models?language=de").content["start"] == "model"


def test_bad_requests_from_the_page_are_refused(serve):
    ask = serve()
    for path, record in [
        ("/page/units", {"sentences": ["a", "b"]}),
        ("/page/check", {"sentences": ["a", "b"], "order": [0, 1]}),
        ("/page/check", {"text": rooms(12), "order": [0, 2]}),
        ("/page/load?model=owner/name", {}),
        ("/page/cancel?model=owner/name", {}),
    ]:
        assert ask(path, record).status == 422
