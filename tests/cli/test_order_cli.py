"""`pairwise order`: its flags, its files and its first pass."""

import gzip
import io
import json
import signal
import sys
import tracemalloc
from pathlib import Path

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.host import Capabilities, Scores

SENTENCES = ["third home", "first birds", "fourth rain", "second sang"]
ORDERED = "first birds\nsecond sang\nthird home\nfourth rain\n"


class Alphabetical:
    """A host with an order and nothing else, but for a made-up explanation."""

    capabilities = Capabilities(explanations=True)

    def score_paragraphs(self, paragraphs):
        orders = [sorted(range(len(each)), key=each.sentences.__getitem__) for each in paragraphs]
        return [Scores(own_search=lambda _, order=order: order) for order in orders]

    def explain(self, paragraph, top):
        words = [sentence.split()[-1] for sentence in paragraph.sentences]
        return [[(one, other, 0.25)] for one, other in zip(["start", *words], words, strict=False)]


@pytest.fixture(scope="module")
def orderer(trained_model):
    return Orderer.from_pretrained(trained_model)


@pytest.fixture
def use(monkeypatch):
    """Makes an orderer the command's model; with None, loading one fails the test."""

    def use(orderer):
        monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer or pytest.fail("loaded"))

    return use


@pytest.fixture(autouse=True)
def story(tmp_path, monkeypatch, use, orderer):
    monkeypatch.chdir(tmp_path)
    Path("story.txt").write_text("\n".join(SENTENCES))
    use(orderer)


@pytest.fixture
def records(cli):
    def run(*arguments):
        code, out, err = cli("order", *arguments, "--json")
        assert (code, err) == (0, "")
        return [json.loads(line) for line in out.splitlines()]

    return run


def feed(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--first 0", {"first": 0}),
        ("--last 0", {"last": 0}),
        ("--before 2,0 --before 3,1", {"before": [(2, 0), (3, 1)]}),
        ("--sources a,a,,", {"sources": ["a", "a", None, None]}),
        ("--confidence", {"confidence": True}),
        ("--top-k 1", {"confidence": True}),
        ("--top-k 3 --first 2", {"top_k": 3, "first": 2}),
    ],
)
def test_flags_are_the_librarys_options(records, orderer, flags, options):
    expected = orderer.order({"id": "1", "sentences": SENTENCES}, **options).to_dict()
    assert records("story.txt", *flags.split()) == [expected] != records("story.txt")


def test_a_record_has_its_own_constraints_and_keeps_its_fields(records):
    Path("in.jsonl").write_text(
        json.dumps({"sentences": SENTENCES, "constraints": {"first": 2}, "by": "Ana"})
    )
    [record] = records("in.jsonl", "--last", 1)
    assert (record["indices"][0], record["indices"][-1], record["by"]) == (2, 1, "Ana")


def test_merging_keeps_each_paragraphs_order(records):
    parts = [{"sentences": ["third home", "second sang"], "by": "Ana"}, {"sentences": ["first birds"]}]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, parts)))
    [record] = records("in.jsonl", "--merge")
    assert record["indices"] == [2, 0, 1]
    assert record["merged"] == [
        {"id": "1", "indices": [0, 1], "fields": {"by": "Ana"}},
        {"id": "2", "indices": [2], "fields": {}},
    ]


def test_insertion(cli, records, orderer):
    old = ["first birds", "third home", "fourth rain"]
    Path("in.txt").write_text("\n".join(old))
    [record] = records("in.txt", "--insert", "second sang", "--top-k", 9, "--report", "page.html")
    chances = orderer.insert(old, "second sang").probabilities
    assert (record["position"], record["indices"], record["position_probabilities"]) == (
        1,
        [0, 3, 1, 2],
        chances,
    )
    assert {other["indices"].index(3): other["probability"] for other in record["alternatives"]} == dict(
        enumerate(chances)
    )
    before, after = Path("page.html").read_text().split(">After")
    assert "second sang" not in before and "second sang" in after
    assert cli("order", "in.txt", "--insert", "second sang") == (0, ORDERED, "")


@pytest.mark.parametrize("flags", [[], ["--insert", "了"]])
def test_what_the_model_could_not_read_is_told_once(cli, flags, recwarn):
    Path("in.txt").write_text("我们离开了家\n下雨了\n\n" * 2 + ("rain " * 200 + "\n") * 2)
    code, _, err = cli("order", "in.txt", *flags)
    assert (code, err.count("\n"), recwarn.list) == (0, 2, [])
    assert "2 paragraphs are mostly unknown" in err
    assert "2 sentences were truncated" in err


def test_an_explanation_is_of_the_new_order(cli, records, use):
    use(Orderer(Alphabetical()))
    assert records("story.txt", "--explain")[0]["explanation"][:2] == [
        [["start", "birds", 0.25]],
        [["birds", "rain", 0.25]],
    ]
    assert "birds, then rain (0.25)" in cli("order", "story.txt", "--explain")[1]


def test_a_model_without_confidence_says_so(cli, use):
    use(Orderer(Alphabetical()))
    _, out, err = cli("order", "story.txt", "--confidence", "--json", "--report", "page.html")
    assert json.loads(out)["probability"] is None
    assert "no confidence" in err
    assert "no heat map" in Path("page.html").read_text()
    assert "this model gives no confidence" in cli("order", "story.txt", "--confidence")[1]


def test_a_page_changes_nothing_else(cli, records):
    assert records("story.txt", "--report", "page.html", "--overwrite") == records("story.txt")
    assert cli("order", "story.txt", "--report", "page.html", "--overwrite") == (0, ORDERED, "")
    assert "probability of this order" in Path("page.html").read_text()


def test_output(cli, records, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("~/new/out.txt", "out.jsonl.gz"):
        assert cli("order", "story.txt", "--output", name) == (0, "", "")
    assert Path("new/out.txt").read_text() == ORDERED == cli("order", "story.txt", "--output", "-")[1]
    assert [json.loads(gzip.decompress(Path("out.jsonl.gz").read_bytes()))] == records("story.txt")


GOOD = json.dumps({"sentences": SENTENCES}) + "\n"


@pytest.mark.parametrize(
    ("last_line", "flags", "message"),
    [
        ("{", "", "in.jsonl, line 301: not valid JSON"),
        (json.dumps({"sentences": ["a"] * 21}), "--decoder exact-2", "line 301"),
        ('{"sentences": ["a", "b"]}', "--first 2", "line 301"),
        ('{"sentences": ["a", "b"], "constraints": {"last": 0}}', "--first 0", "first=0 and last=0"),
        (json.dumps({"sentences": ["a"] * 1000}), "--insert b", "limit of 1,000"),
        ("", "--merge", "limit of 1,000"),
        ("", "--before 0,1 --before 1,0", "contradict"),
        ("", "--before 1", "two indices"),
        ("", "--first -1", "from 0"),
        ("", "--sources a,b", "2 labels"),
        ("", "--top-k 99999", "limit"),
        ("", "--insert a --first 0", "no --first"),
        ("", "--insert a --decoder beam-2", "no --decoder"),
        ("", "--insert=", "needs a sentence"),
        ("", "--insert \udcff", "not text"),
        ("", "--output ./in.jsonl", "would replace the input"),
        ("", "--output link", "would replace the input"),
        ("", "--output old.html", "the same file"),
        ("", "--output new.TSV.gz", "text or JSON lines"),
        ("", "--output .", "directory"),
        ("", "--report -", "needs a file"),
    ],
)
def test_a_mistake_is_found_before_the_model_loads(cli, use, last_line, flags, message):
    use(None)
    Path("in.jsonl").write_text(GOOD * 300 + last_line)
    Path("link").symlink_to("in.jsonl")
    Path("old.html").write_text("kept")
    before = files()
    code, out, err = cli("order", "in.jsonl", "--report", "old.html", "--overwrite", *flags.split())
    assert (code, out, err.count("\n"), files()) == (2, "", 1, before)
    assert message in err


def test_plain_text_does_not_swallow_a_flag(cli):
    code, out, err = cli("order", "story.txt", "--plain", "--top-k", 2)
    assert (code, out) == (2, "") and "no room" in err
    assert cli("order", "story.txt", "--plain", "--top-k", 2, "--report", "page.html") == (0, ORDERED, "")


def test_redirected_input_is_not_replaced(cli, monkeypatch):
    with Path("story.txt").open() as source:
        monkeypatch.setattr(sys, "stdin", source)
        assert "would replace the input" in cli("order", "--output", "story.txt")[2]


def test_standard_input_fails_at_the_bad_record(cli, monkeypatch):
    feed(monkeypatch, GOOD + "{\n" + GOOD)
    code, out, err = cli("order")
    assert (code, out) == (2, ORDERED)
    assert "standard input, line 2" in err


def test_skipping_reports_the_count(cli):
    Path("in.jsonl").write_text(GOOD + '{\n{"sentences": ["a"]}\n' + GOOD)
    code, out, err = cli("order", "in.jsonl", "--on-error", "skip", "--first", 1)
    assert (code, out, err.count("skipped 2 bad records")) == (0, f"{ORDERED}\n{ORDERED}", 1)


@pytest.mark.parametrize(("text", "code"), [(GOOD + "{", 2), ("", 2), (GOOD * 300, 130)], ids=range(3))
def test_a_run_that_fails_leaves_the_old_files(cli, monkeypatch, use, text, code):
    class Interrupted(Alphabetical):
        calls = 0

        def score_paragraphs(self, *arguments):
            self.calls += 1
            if self.calls > 1:
                raise KeyboardInterrupt
            return super().score_paragraphs(*arguments)

    use(Orderer(Interrupted()))
    feed(monkeypatch, text)
    Path("old.html").write_text("kept")
    before = files()
    assert cli("order", "--output", "story.txt", "--report", "old.html", "--overwrite")[:2] == (code, "")
    assert files() == before


def test_a_terminated_run_leaves_nothing_behind(cli, use):
    class Terminated:
        def score_paragraphs(self, *arguments):
            assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL, "the signal would end the tests"
            signal.raise_signal(signal.SIGTERM)

    use(Orderer(Terminated()))
    before = files()
    with pytest.raises(SystemExit, match="143"):
        cli("order", "story.txt", "--output", "out.txt")
    assert (files(), signal.getsignal(signal.SIGTERM)) == (before, signal.SIG_DFL)


def test_ten_times_the_file_takes_the_same_memory(cli, use, monkeypatch):
    # Small batches let small files show it.
    monkeypatch.setattr("pairwise_plugins.data.batches._PAIRS_PER_BATCH", 64)
    use(Orderer(Alphabetical()))

    def peak(count):
        Path("in.txt").write_text("".join(f"b {n} {'x' * 5000}\na {n}\n\n" for n in range(count)))
        tracemalloc.start()
        try:
            assert (
                cli(
                    "order",
                    "in.txt",
                    "--format",
                    "text",
                    "--output",
                    "out",
                    "--report",
                    "page.html",
                    "--overwrite",
                )[0]
                == 0
            )
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1000) < 1.25 * peak(100)
