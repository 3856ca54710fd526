"""Bad records, the limits, the first pass and streaming."""

import gzip
import io
import json
import os
import sqlite3
import sys
import tracemalloc

import pytest

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.data.readers import check_file
from pairwise_plugins.errors import InputError
from pairwise_plugins.text import limits

GOOD = '{"sentences": ["Go.", "Run."]}\n'


@pytest.fixture
def write(tmp_path):
    def run(content):
        (tmp_path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "input"

    return run


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (GOOD + "{oops\n" + GOOD, "line 2: not valid JSON"),
        ("{oops\n" + GOOD + GOOD, "line 1: not valid JSON"),
        (GOOD + '{"sentences": [], "sentences": []}\n' + GOOD, "line 2: .*twice"),
        (f'[\n{GOOD},\n{{"sentences": "Go."}},\n{GOOD}]', "item 2: .*one string"),
        ('[["Go.", "Run."], 7, ["Go.", "Run."]]', "item 2: "),
        ("Gé.\nRun.\n\nGo.\n".encode() + b"Caf\xe9.\n\nGo.\nRun.", "line 5: this is not UTF-8"),
        (b"Caf\xe9.\nRun.\n\n" + "Gé.\nRun.\n\nGo.\nRun.".encode(), "line 1: this is not UTF-8"),
        ("Go. <eos> Run.\nG\0. <eos> Run.\nGo. <eos> Run.", "line 2: .*zero byte"),
        ('s1,s2\n"Go\non.",Run.\nGo, now.,Run.\nGo.,Run.', "line 4: the row has 3 cells"),
        ('s1,s2\nGo.,Run.\n"Go" now.,Run.\nGo.,Run.', "line 3: a quotation mark"),
        ("doc,pos,text\na,1,Go.\nb,x,Go.\na,2,Run.\nb,2,Run.\nc,1,Go.\nc,2,Run.", "line 3: the position"),
        ("doc,pos,text\na,1,Go.\na,2,Run.\nb,1,Go.\nb,1,Run.\nc,1,Go.\nc,2,Run.", "line 5: .*already has"),
        (
            "".join(f'{{"shuf_sents": ["a", "b"], "orig_sents": [{n}, 0]}}\n' for n in (1, 2, 1)),
            "line 2: orig_sents",
        ),
        ("1-2-1\ta\tb\t1\t0\t1\n2-3-3\ta\tb\t1\t0\t1\n3-2-1\ta\tb\t1\t0\t1", "line 2: .*lacks some pairs"),
    ],
)
def test_a_bad_record_stops_the_reading_or_is_skipped_and_counted_once(write, caplog, content, place):
    path = write(content)
    for attempt in (check_file, lambda path: list(read_paragraphs(path))):
        with pytest.raises(InputError, match=f"input, {place}"):
            attempt(path)
    assert check_file(path, on_error="skip") == 2
    assert [len(paragraph) for paragraph in read_paragraphs(path, on_error="skip")] == [2, 2]
    assert (
        sum(f"skipped 1 bad record; the first at {place[:6]}" in message for message in caplog.messages) == 1
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('s1,s2\n"Go.,Run.\nGo.,Run.\nGo.,Run.', "line 2: a quotation mark is not closed"),
        ("doc,text\na,Go.\na,Sit.\n,Run.", "line 4: .*its paragraph is unknown"),
        ('[\n["Go."],\n["Run."', "line 3: not valid JSON"),
        (b"PK\x03\x04....", "Excel"),
    ],
)
def test_a_fault_that_could_swallow_good_records_is_never_skipped(write, content, cause):
    with pytest.raises(InputError, match=cause):
        list(read_paragraphs(write(content), on_error="skip"))


def nested(depth):
    return '{"sentences": [], "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        (limits.MAX_SENTENCES, lambda size: json.dumps({"sentences": ["a"] * size})),
        (limits.MAX_SENTENCES, lambda size: "a\n" * size),
        (limits.MAX_SENTENCES, lambda size: "doc,sentence\n" + "1,a\n" * size),
        (limits.MAX_SENTENCE_CHARACTERS, lambda size: "a" * size),
        (limits.MAX_LINE_BYTES, lambda size: GOOD + '{"sentences": ["é"]}'.ljust(size - 1)),
        (limits.MAX_PROSE_CHARACTERS, lambda size: (("Go on" + " and on" * 142 + ". ") * 500)[:size]),
        (limits.MAX_COLUMNS, lambda size: "s1,s2" + ",x" * (size - 2) + "\nGo.,Run."),
        (limits.MAX_BLANK_LINES, lambda size: gzip.compress(b"Go.\n" + b"\n" * size)),
        (limits.MAX_JSON_DEPTH, nested),
        (limits.MAX_JSON_DEPTH, lambda size: f"[{nested(size)}]"),
    ],
)
def test_each_limit_is_exact(write, limit, make):
    assert check_file(write(make(limit))) >= 1
    with pytest.raises(InputError, match=r"input(, (line|item) \d+)?: .*limit"):
        check_file(write(make(limit + 1)))


def test_a_long_line_is_one_bad_record_but_a_json_document_may_have_one(write):
    padding = " " * (2 * limits.MAX_LINE_BYTES)
    found = read_paragraphs(write(f"{GOOD}{{{padding}}}\n{GOOD}"), on_error="skip")
    assert [paragraph.id for paragraph in found] == ["1", "3"]
    assert check_file(write(f'[["Go."],{padding}["Run."]]')) == 2


def test_an_extra_check_gets_the_line_and_skips_like_any_fault(write, caplog):
    def check(paragraph):
        if len(paragraph) > 2:
            raise InputError("too long for me")

    path = write("a\nb\n\na\nb\nc\n\na\n\na\n")
    with pytest.raises(InputError, match="input, line 4: too long for me"):
        check_file(path, check=check)
    assert check_file(path, check=check, limit=1) == 1
    found = load_corpus(path, split="test", limit=2, check=check, on_error="skip")
    assert [paragraph.id for paragraph in found] == ["1", "3"]
    assert caplog.messages == [f"{path}: skipped 1 bad record; the first at line 4: too long for me"]


def test_the_first_pass_leaves_streams_alone_and_they_fail_at_the_bad_record(monkeypatch):
    content = (GOOD + "oops\n").encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    for source in ("-", f"/dev/fd/{reader}"):
        assert check_file(source) is None
        paragraphs = read_paragraphs(source)
        assert next(paragraphs).sentences == ("Go.", "Run.")
        with pytest.raises(InputError, match="line 2"):
            next(paragraphs)
    os.close(reader)


@pytest.mark.parametrize(
    ("header", "record"),
    [
        ("", '{"sentences": ["Go #.", "Run."]}\n'),
        ("", "Go # now.\nRun.\n\n"),
        ("", "Go # now. Run.\n\n"),
        ("", "Go #. <eos> Run.\n"),
        ("", "Go on #.\tRun.\n"),
        ("s1,s2\n", "Go #.,Run.\n"),
        ("doc,sentence\n", "#,Go.\n#,Run.\n"),
        ("", "#-2-1\tGo.\tRun.\t1\t0\t1\n"),
        ("", "%newdoc\n1\tGo\t_\t_\t_\t_\t0\t_\t_\t_\n\n"),
    ],
)
def test_ten_times_the_file_takes_the_same_memory(write, header, record, monkeypatch):
    # A file of prose is held whole up to this size.
    monkeypatch.setattr("pairwise_plugins.data.formats.detection.START_BYTES", 1000)

    def peak(count):
        path = write(header + "".join(record.replace("#", str(n)) for n in range(count)).replace("%", "#"))
        tracemalloc.start()
        try:
            assert check_file(path) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)  # imports and compiled patterns
    # Python keeps up to 2,000 freed tuples of each size, which alone can be 110 kB.
    assert peak(2000) < peak(200) + 200_000


def test_grouping_ten_times_the_rows_takes_ten_times_the_steps(write, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        store = connect(*arguments, **options)
        store.set_progress_handler(lambda: steps.append(1), 10)
        return store

    def work(count):
        steps.clear()
        check_file(write("doc,sentence\n" + "".join(f"{n},Go.\n{n},Run.\n" for n in range(count))))
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert 0 < work(500) < 15 * work(50)
