"""A writer that keeps its pipe open gets each record answered. The waits only bound a failure."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pairwise_plugins.data import pipes
from pairwise_plugins.data.readers import read_bursts
from pairwise_plugins.errors import InputError

A, B = "Tom baked a cake.", "He ate it."
RECORD = json.dumps({"sentences": [A, B]}) + "\n"


@pytest.fixture
def pipe(monkeypatch):
    """Standard input as a real pipe: its writer, and a way to call something that must not wait for ever."""
    monkeypatch.setattr(pipes, "SAMPLE_PAUSE", 0.02)
    monkeypatch.setattr("pairwise_plugins.data.formats.json_files.SAMPLE_PAUSE", 0.02)
    ends = os.pipe()
    with os.fdopen(ends[0]) as reader, ThreadPoolExecutor(1) as pool, os.fdopen(ends[1], "wb", 0) as writer:
        monkeypatch.setattr(sys, "stdin", reader)
        yield writer, lambda call: pool.submit(call).result(60)


def sentences(run):
    return [list(paragraph.sentences) for paragraph in run]


def write_slowly(writer, pieces):
    def write():
        for piece in pieces:
            writer.write(piece.encode())
            threading.Event().wait(0.08)
        writer.close()

    threading.Thread(target=write).start()


def read_slowly(pipe, pieces):
    writer, in_time = pipe
    write_slowly(writer, pieces)
    with read_bursts("-") as runs:
        return in_time(lambda: [text for run in runs for text in sentences(run)])


@pytest.mark.parametrize(
    ("header", "record", "options"),
    [
        ("", RECORD, {}),
        ("", json.dumps([A, B]) + "\r\n", {}),
        ("", json.dumps({"text": f"{A} {B}"}) + "\n", {}),
        ("", f"{A}\n{B}\n\n", {}),
        ("\ufeff\n", f"{A}\r\n{B}\r\n\r\n\r\n", {}),
        ("", f"{A} {B}\n\n", {}),
        ("", f"{A} {B}\n", {"format": "prose-lines"}),
        ("", f"{A} <eos> {B}\n", {}),
        ("id,sentence1,sentence2\n", f"7,{A},{B}\n", {}),
        ("", f"{A}\t{B}\n", {"format": "tsv", "header": False}),
    ],
)
def test_each_record_is_given_before_the_next_is_written(pipe, header, record, options):
    writer, in_time = pipe
    writer.write(header.encode())
    with read_bursts("-", **options) as runs:
        for _ in range(3):
            writer.write(record.encode())
            assert in_time(lambda: sentences(next(runs))) == [[A, B]]
        writer.close()
        assert in_time(lambda: list(runs)) == []


@pytest.mark.parametrize(
    "pieces",
    [
        [f"{A}\n", f"{B}\n"],
        [RECORD[:9], RECORD[9:]],
        ["[\n", RECORD, "]"],
        [json.dumps({"data": [{"sentences": [A, B]}]}) + "\n", "\n"],
        ["sentence1,sentence2\n", f"{A},{B}\n"],
        ["story,sentence\n", f"7,{A}\n", f"7,{B}\n"],
        ["# Cake\n\n", f"{A} {B}\n"],
    ],
)
def test_a_pause_inside_a_record_changes_nothing(pipe, pieces):
    assert read_slowly(pipe, pieces) == [[A, B]]


def test_a_first_record_of_one_sentence_does_not_merge_the_later_ones(pipe, caplog):
    records = [json.dumps({"text": text}) + "\n" for text in (A, f"{A} {B}", f"{B} {A}")]
    assert read_slowly(pipe, records) == [[A], [A, B], [B, A]]
    assert "waiting for more" in caplog.text


def test_a_pause_does_not_end_an_exercise(pipe, cli):
    write_slowly(pipe[0], [f"A. {B}\n\n", f"B. {A}\n\n"])
    assert cli("order", "--labels")[:2] == (0, "BA\n")


def test_a_bad_first_line_does_not_hold_up_the_next(pipe):
    writer, in_time = pipe
    writer.write(("starting up\n" + RECORD).encode())
    with read_bursts("-", on_error="skip") as runs:
        assert in_time(lambda: sentences(next(runs))) == [[A, B]]


def test_a_fast_pipe_is_one_run_and_a_bad_record_comes_after_the_good_ones(pipe, monkeypatch):
    writer, _ = pipe
    monkeypatch.setattr(pipes, "BATCH_PAUSE", 30)  # a busy machine must not pass for a pause
    writer.write((RECORD * 700 + "{\n").encode())
    found = []
    with read_bursts("-") as runs, pytest.raises(InputError, match="line 701"):
        found.extend(next(runs))
    assert len(found) == 700


@pytest.mark.parametrize(("command", "code"), [(["order"], 2), (["score", "--limit", "2"], 0)])
def test_a_command_answers_and_ends_while_its_input_is_open(command, code):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    arguments = [sys.executable, "-m", "pairwise_plugins", *command, "--json"]
    with subprocess.Popen(arguments, text=True, bufsize=1, **streams) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        for number in "12":
            process.stdin.write(RECORD)
            assert json.loads(process.stdout.readline())["id"] == number
        if code:
            process.stdin.write("{\n")
        assert process.wait() == code and process.stderr.read().count("\n") == bool(code)
        watchdog.cancel()
