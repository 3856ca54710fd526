import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.host import Scores
from pairwise_plugins.server import limits

ROOMS = ["Room 3 is here.", "Room 1 is here.", "Room 2 is here."]
RECORD = {"id": "a", "sentences": ROOMS, "model": "mine", "note": {"é": [1, None]}}


@pytest.mark.parametrize(
    ("path", "fields", "command"),
    [
        ("/order", {}, ["order"]),
        ("/order?confidence=true", {"constraints": {"pins": {"0": 1}}}, ["order", "--confidence"]),
        (
            "/order?top_k=3",
            {"sentences": [{"text": one, "url": one[5]} for one in ROOMS]},
            ["order", "--top-k=3"],
        ),
        ("/order?min_confidence=0.99", {}, ["order", "--min-confidence=0.99"]),
        ("/score", {}, ["score"]),
        ("/insert", {}, ["order", "--insert", "Room 0."]),
    ],
)
def test_the_records_are_those_of_the_commands(
    serve, host, cli, tmp_path, monkeypatch, path, fields, command
):
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: Orderer(host))
    (file := tmp_path / "in.jsonl").write_text(json.dumps(RECORD | fields))
    code, output, _ = cli(*command, file, "--json")
    answer = serve()(path, RECORD | fields | ({"new_sentence": "Room 0."} if path == "/insert" else {}))
    assert (code, answer.status, answer.content) == (0, 200, json.loads(output))


def test_running_text_comes_back_whole_and_an_answer_can_be_sent_again(serve):
    ask = serve()
    text = "Intro.\n\n# Part 2\n\nb\n\n# Part 1\n\na\n"
    answer = ask("/order?unit=section", {"text": text}).content
    assert answer["text"] == "Intro.\n\n# Part 1\n\na\n\n# Part 2\n\nb\n"
    assert ask("/order", answer).content["indices"] == [0, 1]
    assert ask("/order", {"text": ""}).content["sentences"] == []


def test_other_orders_and_pins_of_a_text_need_no_second_pass(serve, host):
    ask = serve()
    best = ask("/order?confidence=true", {"text": " ".join(ROOMS)}).content
    ratings = [ask("/score", {"sentences": order}).content for order in (best["sentences"], ROOMS)]
    pinned = ask("/order", {"sentences": ROOMS, "constraints": {"pins": [[0, 1]]}}).content
    assert math.exp(ratings[0]["log_probability"]) == pytest.approx(best["probability"])
    assert ratings[1]["score"] < ratings[0]["score"]
    assert (pinned["indices"], len(host.read)) == ([1, 0, 2], 1)


def test_the_cache_forgets_the_oldest_text(serve, host, monkeypatch):
    monkeypatch.setattr(limits, "CACHED_PAIRS", 2 * limits.LEAST_PAIRS)
    ask = serve()
    for word in "abcba":
        ask("/order", {"sentences": [word, word + word]})
    assert [min(sentences) for sentences in host.read] == list("abca")


def test_a_host_with_only_predict_is_served(serve):
    class Alphabetical:
        def score_paragraphs(self, paragraphs):
            orders = [sorted(range(len(one)), key=one.sentences.__getitem__) for one in paragraphs]
            return [Scores(own_search=lambda _, order=order: order) for order in orders]

    ask = serve(Orderer(Alphabetical()))
    assert ask("/order", RECORD).content["indices"] == [1, 2, 0]
    assert "cannot rate" in ask("/score", RECORD).content["detail"]


def test_warnings_are_in_a_header(serve):
    ask = serve()
    assert ask("/score", {"sentences": ["a" * 1001, "b"]}).headers["Pairwise-Warnings"] == "truncated"
    assert "Pairwise-Warnings" not in ask("/order", RECORD).headers


def test_a_catalogue_model_is_loaded_once(serve, loader):
    ask = serve()
    assert ask("/health").content == {"status": "ok", "models": ["model", "default", "large", "multilingual"]}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, ["/order?model=multilingual"] * 4, [RECORD] * 4))
    assert [answer.content["indices"] for answer in answers] == [[0, 2, 1]] * 4
    assert loader.loaded == ["multilingual"]


def test_a_request_cannot_name_a_file(serve, loader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "multilingual").mkdir()
    (tmp_path / "multilingual" / "config.json").write_text('{"format_version": 3}')
    (file := tmp_path / "story.txt").write_text("Private.")
    ask = serve()
    for name in (tmp_path, ".", "multilingual", "owner/name", ""):
        assert "there is no model" in ask(f"/order?model={name}", RECORD).content["detail"]
    assert loader.loaded == []
    assert ask("/order", {"text": str(file)}).content["sentences"] == [str(file)]
    assert ask("/order", {"sentences": str(file)}).status == 422
    assert [ask(path).status for path in ("/page/../app.py", "/page/%2e%2e/app.py")] == [404, 404]


def test_why_a_model_failed_to_load_stays_in_the_log(serve, loader, caplog):
    def fail(model, on_progress):
        raise CheckpointError("/private/folder is damaged")

    loader.prepare = fail
    ask = serve()
    answer = ask("/order?model=multilingual", RECORD)
    assert answer.status == 500 and "private" not in answer.content["detail"] and "private" in caplog.text
    assert ask("/order", RECORD).status == 200


def test_bad_requests_get_one_line_and_never_reach_the_model(serve, host):
    ask, good = serve(), json.dumps(RECORD)
    for path, body, cause in [
        ("/order", "{", "JSON"),
        ("/order", "[]", "body"),
        ("/order", "{}", '"sentences" or "text"'),
        ("/order", '{"sentences": ["a", 1]}', "sentence 2"),
        ("/order", '{"sentences": ["a", NaN]}', "sentence 2"),
        ("/order", '{"sentences": ["a", "\\ud800"]}', "surrogate"),
        ("/order", '{"text": "a. \\ud800"}', "body.text"),
        ("/order", '{"text": "a", "id": true}', "id"),
        ("/order", '{"text": "a", "x": ' + "[" * 600 + "]" * 600 + "}", "body.x"),
        ("/order", '{"text": "a", "constraints": {"first": ' + "[" * 600 + "]" * 600 + "}}", "first"),
        ("/order", '{"sentences": ["a", "b"], "constraints": {"first": 2}}', "out of range"),
        ("/order", '{"sentences": ["a", "b"], "constraints": {"pins": [[0, 0], [1, 0]]}}', "pin"),
        ("/order", json.dumps({"sentences": ["a"] * 201}), "200"),
        ("/score?unit=line", json.dumps({"text": "a\n" * 201}), "the limit of 200 lines"),
        ("/order?top_k=21", good, "top_k"),
        ("/order?topk=2", good, "topk"),
        ("/order?min_confidence=nan", good, "min_confidence"),
        ("/order?unit=word", good, "unit"),
        ("/order?language=../x", good, "language"),
        ("/insert", good, "new_sentence"),
        ("/insert", json.dumps(RECORD | {"new_sentence": " "}), "new_sentence"),
    ]:
        answer = ask(path, body=body)
        assert answer.status == 422 and cause in answer.content["detail"], (path, body[:60], answer.content)
        assert len(answer.content["detail"]) < 300
    assert "Content-Type" in ask("/order", body=good, Content_Type="text/plain").content["detail"]
    assert host.read == []


def test_a_large_body_is_refused_before_it_has_come(serve):
    ask = serve()
    assert ask("/order", body=b"", Content_Length=str(limits.MAX_BODY_BYTES + 1)).status == 413
    assert ask("/order", body=iter([b" " * limits.MAX_BODY_BYTES, b"{}"])).status == 413
    assert ask("/order", body=b'{"text": "a"}'.ljust(limits.MAX_BODY_BYTES)).status == 200


def test_other_hosts_and_origins_are_refused_unless_allowed(serve, host):
    ask, site = serve(), "https://site.test"
    preflight = {"method": "OPTIONS", "Origin": site, "Access_Control_Request_Method": "POST"}
    assert [ask(path, Host="site.test").status for path in ("/", "/health", "/page/main.js")] == [400] * 3
    for origin in (site, "null", "http://127.0.0.1:1"):
        assert ask("/order", RECORD, Origin=origin).status == 403
    assert "`allow_origin`" in ask("/page/cancel", {}, Origin=site).content["detail"]
    assert ask("/order", **preflight).status == 400 and host.read == []
    for name in ("localhost:8000", "[::1]:8000"):
        assert ask("/order", RECORD, Host=name, Origin=f"http://{name}").status == 200

    ask = serve(hosts=["box.test"], origins=[site])
    answer = ask("/order", RECORD, Host="box.test:8000", Origin=site)
    assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (200, site)
    assert ask("/order", **preflight, Access_Control_Request_Headers="content-type").status == 200


def test_openapi_has_the_public_routes_and_no_page_needs_the_network(serve):
    ask = serve()
    paths = ask("/openapi.json").content["paths"]
    assert set(paths) == {"/order", "/score", "/insert", "/health"}
    assert set(paths["/order"]["post"]["responses"]) == {"200", "413", "422", "503"}
    assert [ask(path).status for path in ("/docs", "/redoc")] == [404, 404]
    assert ask("/").headers["Content-Security-Policy"].startswith("default-src 'none'")
