import random
import runpy
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.server import limits

SHORT = {"sentences": ["Room 2.", "Room 1."]}
MANY = {"sentences": [f"Room {number}, wait." for number in range(limits.SHORT_SENTENCES + 1)]}
WORDY = {"sentences": ["wait " * limits.SHORT_CHARACTERS, "Room 1."]}


@pytest.mark.parametrize("long", [MANY, WORDY], ids=["many", "wordy"])
def test_long_requests_fill_only_their_own_queue(serve, host, long):
    ask, count = serve(), 1 + limits.WAITING_LONG + 1
    with ThreadPoolExecutor(count) as pool:
        answers = as_completed([pool.submit(ask, "/order", long) for _ in range(count)])
        refused = next(answers).result()
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        assert ask("/order", SHORT).content["indices"] == [1, 0]
        assert ask("/order", long | {"constraints": {"first": 999}}).status == 422
        host.go.set()
        assert {answer.result().status for answer in answers} == {200}
    assert ask("/order", long).status == 200


def test_a_full_queue_of_short_requests_leaves_health_and_refusals_quick(serve, host, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_SHORT", 0)
    monkeypatch.setattr("pairwise_plugins.server.service.thread_count", lambda: 1)
    ask = serve()
    with ThreadPoolExecutor(2) as pool:
        running = []
        for word in "ab":
            running.append(pool.submit(ask, "/order", {"sentences": ["wait", word]}))
            assert host.held.acquire(timeout=60)
        assert ask("/order", SHORT).status == 503
        assert (ask("/health").status, ask("/order", {"sentences": [1]}).status) == (200, 422)
        host.go.set()
        assert [answer.result().status for answer in running] == [200, 200]


@pytest.mark.parametrize("backend", ["onnx", "torch"])
def test_16_clients_get_the_answers_of_the_library_in_series(serve, root, make_corpus, backend):
    orderer = Orderer.from_pretrained(root / "tests/saved/onnx-v1", backend=backend, device="cpu")
    records = [{"sentences": random.Random(0).sample(one, len(one))} for one in make_corpus(48)]
    ask = serve(orderer)
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(ask, ["/order?top_k=2"] * len(records), records))
    assert [one.content for one in answers] == [orderer.order(one, top_k=2).to_dict() for one in records]


def test_the_benchmark_notices_a_refused_request(root, tmp_path, write_corpus, make_corpus, capsys):
    pytest.importorskip("fastapi")
    main = runpy.run_path(root / "scripts/benchmark_server.py")["main"]
    too_long = [f"first {number}" for number in range(limits.MAX_SENTENCES + 1)]
    corpus = write_corpus(tmp_path / "corpus.jsonl", [*make_corpus(7), too_long])
    model = str(root / "tests/saved/onnx-v1")
    assert main([corpus, "--model", model, "--rounds", "1", "--paragraphs", "4"]) == 1
    assert "8 requests from 16 clients: 1 errors, 0 answers unlike" in capsys.readouterr().out
