"""One text gives one answer from the command line, Python, a cell and the server."""

import json
import math
import random
from urllib.parse import urlencode

import pandas as pd
import pytest

from pairwise_plugins import Orderer


@pytest.fixture
def orderer(host, monkeypatch):
    orderer = Orderer(host)
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer)
    return orderer


def records(printed):
    return [json.loads(line) for line in printed.splitlines()]


def choices_of(record):
    return [one["choices"] for one in record.get("exercises", [record]) if "choices" in one]


@pytest.mark.parametrize("seed", range(8))
def test_every_interface_gives_the_same_answer(orderer, serve, cli, tmp_path, random_text, seed):
    rng, ask = random.Random(seed), serve()
    for _ in range(5):
        made = random_text(rng)
        text = made.text
        # The host prefers rising numbers, and an exercise has that order among its choices.
        numbers = [(at, number) for at, group in enumerate(made.groups) for number in group]
        assert orderer.order(text).text == made.written(sorted(range(len(numbers)), key=numbers.__getitem__))

        options = rng.choice([{}, {"top_k": 3}, {"min_confidence": 0.87}])
        if rng.random() < 0.3:
            options["unit"] = rng.choice(["sentence", "line", "paragraph"])
        flags = [part for name, value in options.items() for part in ("--" + name.replace("_", "-"), value)]
        expected = orderer.order(text, confidence=True, **options)
        record = expected.record(with_confidence=True)

        assert ask(f"/order?confidence=true&{urlencode(options)}", {"text": text}).content == record
        frame = pd.DataFrame({"text": [text]})
        for cells in (frame, frame["text"]):
            assert list(orderer.order_many(cells, confidence=True, **options)) == [expected]
        (table := tmp_path / "in.jsonl").write_text(json.dumps({"id": "a", "text": text}))
        assert records(cli("order", table, "--json", "--confidence", *flags)[1]) == [record | {"id": "a"}]

        (file := tmp_path / rng.choice(["in.md", "in.txt"])).write_bytes(text.encode())
        assert cli("order", file, "--output", tmp_path / "out.md", "--overwrite", *flags)[0] == 0
        assert (tmp_path / "out.md").read_bytes() == expected.text.encode()
        parts = records(cli("order", file, "--json", "--confidence", *flags)[1])
        rated = [part["probability"] for part in parts if part["probability"] is not None]
        assert (math.prod(rated) if rated else None) == pytest.approx(expected.probability)
        assert [choices for part in parts for choices in choices_of(part)] == choices_of(record)

        rating = orderer.score(text)
        assert ask("/score", {"text": text}).content == rating.to_dict()
        printed = records(cli("score", file, "--json")[1])
        assert [one["sentence_fit"] for one in printed] == [
            one.sentence_fit for one in rating.groups or [rating]
        ]


def test_the_cache_tells_contexts_apart(serve, host):
    host.reads_context = True
    ask = serve()
    for title in ("# One", "# Two", "# One"):
        ask("/order", {"text": f"{title}\n\nRoom 2 is here. Room 1 is here."})
    assert len(host.read) == 2


def test_the_page_rates_an_order_as_the_library_does(orderer, serve):
    ask, text = serve(), "Room 2 is here. Room 1 is here.\n\nRoom 4 is here. Room 3 is here."
    best = orderer.order(text, confidence=True)
    assert ask("/page/units", {"text": text}).content["parts"] == [0, 0, 1, 1]
    rating = ask("/page/rating", {"text": text, "order": best.indices}).content
    assert math.exp(rating["log_probability"]) == pytest.approx(best.probability)
    for order in ([2, 1, 0, 3], [0, 1], [0, 0, 2, 3]):
        assert ask("/page/rating", {"text": text, "order": order}).status == 422
