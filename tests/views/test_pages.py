"""The pages, read back with an HTML parser."""

import base64
import io
import json
import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pytest
from PIL import Image

from pairwise_plugins.evaluation import evaluate_orders
from pairwise_plugins.orderer import Alternative, Ordering
from pairwise_plugins.views.answer import Totals
from pairwise_plugins.views.evaluation_page import EvaluationPage
from pairwise_plugins.views.order_page import OrderPage

MARKUP = "</title></style><script>alert(1)</script><img src=x onerror='a()'>\" onclick=\"b() &amp; <!--"


def parse(page):
    """The page as a tree. Tags that do not nest fail here."""
    builder = TreeBuilder()

    class Parser(HTMLParser):
        def handle_starttag(self, name, attributes):
            builder.start(name, dict(attributes))
            if name in ("meta", "link", "img"):
                builder.end(name)

        def handle_endtag(self, name):
            assert builder.end(name).tag == name

        def handle_data(self, data):
            builder.data(data)

    Parser().feed(page)
    return builder.close()


def texts(element, path):
    return ["".join(found.itertext()) for found in element.findall(path)]


def order_page(answers, source="story.txt"):
    page, totals = OrderPage(), Totals()
    for answer in answers:
        page.add(answer)
        totals.add(answer)
    return page.html(totals, {"Input": source})


def shuffled(count, **fields):
    rng = np.random.default_rng(count)
    indices, upper = rng.permutation(count).tolist(), np.triu(rng.uniform(0.02, 0.98, (count, count)), 1)
    matrix = upper + np.tril(1 - upper.T, -1) + np.eye(count) / 2
    return Ordering(indices, [f"Sentence {index}." for index in indices], pair_probabilities=matrix, **fields)


def assert_inert(page):
    for element in parse(page).iter():
        assert element.tag not in ("script", "iframe", "a", "object")
        assert not [name for name in element.attrib if name.startswith("on")]
        assert all(element.get(name, "data:").startswith("data:") for name in ("src", "href"))
    assert not re.search(r"url\(|@import|https?:", page)
    assert parse(page).find(".//meta[@http-equiv]").get("content").startswith("default-src 'none';")


def test_before_after_and_the_heat_map_agree():
    ordering = shuffled(5, probability=0.1, sentence_confidence=[0.1, 0.2, 0.3, 0.4, 0.5])
    page = parse(order_page([ordering]))
    before, after = page.findall(".//div[@class='sentences']")
    assert texts(before, ".//bdi") == [f"Sentence {index}." for index in range(5)]
    assert texts(after, ".//bdi") == ordering.sentences
    assert texts(after, ".//span[@class='value']") == ["10%", "20%", "30%", "40%", "50%"]
    assert texts(page, ".//thead//th") == texts(page, ".//tbody//th") == list(map(str, ordering.indices))
    for place, row in enumerate(page.findall(".//tbody/tr")):
        for other, cell in enumerate(row.findall("td")):
            chance = ordering.pair_probabilities[ordering.indices[place], ordering.indices[other]]
            assert cell.text == (None if place == other else f"{100 * chance:.0f}")
            assert ("against" in cell.get("class")) == (place < other and chance < 0.5)


def test_a_long_text_gets_a_pixel_a_pair():
    ordering = shuffled(100)
    page = order_page([ordering])
    data = base64.b64decode(parse(page).find(".//img").get("src").partition(",")[2])
    opacity = np.array(Image.open(io.BytesIO(data)).convert("RGBA"))[:, :, 3] / 255
    expected = ordering.pair_probabilities[np.ix_(ordering.indices, ordering.indices)] * (1 - np.eye(100))
    np.testing.assert_allclose(opacity, expected, atol=0.002)
    assert len(page) < 100_000
    assert_inert(page)


def test_many_paragraphs_give_the_first_and_the_least_certain():
    answers = (shuffled(2, id=number, probability=1 / (1 + number % 250)) for number in range(300))
    page = order_page(answers)
    assert texts(parse(page), ".//h3/bdi") == list(map(str, [*range(40), *range(249, 239, -1)]))
    assert "leaves out 250 paragraphs" in page


@pytest.mark.parametrize("count", [0, 1])
def test_paragraphs_with_nothing_to_order(count):
    page = order_page([shuffled(count, probability=1.0)])
    assert "only one order is possible" in page
    assert parse(page).find(".//figure") is None


def test_users_text_stays_text():
    orders = [Alternative([0, 1], [], 0.5)] * 2
    ordering = Ordering(
        [1, 0],
        [MARKUP, "\x1b\u202e\x00"],
        MARKUP,
        alternatives=orders,
        explanation=[[], [(MARKUP, MARKUP, 0.5)]],
    )
    page = order_page([ordering], source=MARKUP + "\udcff")
    assert_inert(page.encode().decode())
    assert texts(parse(page), ".//bdi").count(MARKUP) == 3
    assert r"\x1b\u202e\x00" in page


def test_the_evaluation_page_accounts_for_the_predictions(cli, trained_model, make_corpus, tmp_path):
    corpus = make_corpus(30, seed=2)
    corpus[:14] = [sentences[1:] + sentences[:1] for sentences in corpus[:14]]
    corpus += [[f"rain {'a' * n}" for n in range(k)] for k in (11, 15)]
    source, predictions, path = (tmp_path / name for name in ("in.jsonl", "out.jsonl", "page.html"))
    source.write_text("\n".join(json.dumps({"sentences": sentences}) for sentences in corpus))
    _, out, _ = cli(
        "evaluate", source, "--model", trained_model, "--json", "--predictions", predictions, "--report", path
    )
    records = [json.loads(line) for line in predictions.read_text().splitlines()]
    assert_inert(path.read_text())
    page = parse(path.read_text())
    assert texts(page, ".//dd[@class='figure']")[0] == f"{json.loads(out)['tau']:.3f}"

    expected = []
    for name, lengths in {"2": [2], "3": [3], "4": [4], "5": [5], "11 to 15": [11, 15]}.items():
        taus = [record["metrics"]["tau"] for record in records if len(record["indices"]) in lengths]
        expected.append([name, str(len(taus)), f"{np.mean(taus):.3f}"])
    assert [texts(row, "*")[:3] for row in page.find(".//tbody")] == expected

    by_id = {record["id"]: record for record in records}
    shown = {card.find(".//h3/bdi").text: card for card in page.iter("article")}
    lowest = sorted(record["metrics"]["tau"] for record in records)[:10]
    assert [by_id[name]["metrics"]["tau"] for name in shown] == lowest
    for name, card in shown.items():
        assert texts(card, ".//li//bdi") == corpus[int(name) - 1] + by_id[name]["sentences"]


def test_users_text_stays_text_among_the_worst_paragraphs():
    page = EvaluationPage()
    metrics = {"tau": -1, "pmr": 0, "accuracy": 0}
    page.add({"id": MARKUP, "indices": [1, 0], "sentences": [MARKUP, "b"], "metrics": metrics})
    html = page.html(evaluate_orders([[1, 0]], [[0, 1]]) | {"signature": MARKUP}, {"Input": MARKUP})
    assert_inert(html)
    assert texts(parse(html), ".//bdi").count(MARKUP) == 5
