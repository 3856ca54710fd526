"""One text gives one answer from the command line, Python, a cell and the server."""

import json
import math
import random
import re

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


@pytest.mark.parametrize("seed", range(5))
def test_every_interface_gives_the_same_text(orderer, serve, cli, tmp_path, random_text, seed):
    rng, ask = random.Random(seed), serve()
    for _ in range(4):
        text, groups = random_text(rng)
        expected = orderer.order(text, confidence=True)
        assert re.findall(r"\d{3}", expected.text) == [number for group in groups for number in sorted(group)]
        assert ask("/order?confidence=true", {"text": text}).content == expected.to_dict()
        assert [one.text for one in orderer.order_many(pd.DataFrame({"text": [text]}))] == [expected.text]

        (file := tmp_path / rng.choice(["in.md", "in.txt"])).write_bytes(text.encode())
        assert cli("order", file, "--output", tmp_path / "out.md", "--overwrite")[0] == 0
        assert (tmp_path / "out.md").read_bytes() == expected.text.encode()
        parts = records(cli("order", file, "--json", "--confidence")[1])
        assert math.prod(part["probability"] for part in parts) == pytest.approx(expected.probability)

        (table := tmp_path / "in.jsonl").write_text(json.dumps({"id": "a", "text": text}))
        assert records(cli("order", table, "--json", "--confidence")[1]) == [expected.to_dict() | {"id": "a"}]

        rating = orderer.score(text)
        assert ask("/score", {"text": text}).content == rating.to_dict()
        printed = records(cli("score", file, "--json")[1])
        assert [one["sentence_fit"] for one in printed] == [
            one.sentence_fit for one in rating.groups or [rating]
        ]


def test_the_cache_tells_contexts_apart(serve, host):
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
