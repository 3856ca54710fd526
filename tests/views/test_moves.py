"""What `pairwise order` shows in a terminal."""

import os
import random
import re
import struct
import subprocess
import sys
from dataclasses import replace

import pytest

from pairwise_plugins.cli import main
from pairwise_plugins.orderer import Alternative, Ordering
from pairwise_plugins.views.moves import MovesView
from pairwise_plugins.views.terminal import table

COLOUR = re.compile(r"\x1b\[[\d;]+m")
ORDERING = Ordering(
    [2, 1, 0],
    ["Tom baked a cake.", "It cooled on the sill while he washed the bowls and the tin.", "He ate it."],
    "cake",
    probability=0.42,
    sentence_confidence=[0.999, 0.6, 0.43],
    alternatives=[Alternative([2, 1, 0], [], 0.42), Alternative([2, 0, 1], [], 0.004)],
    confidence_kind="exact",
    calibrated=True,
)


@pytest.fixture
def in_terminal(monkeypatch, tmp_path, trained_model):
    """Runs `order` on some text with a real pseudo-terminal as standard output, giving what arrived there."""
    fcntl, pty, termios = map(pytest.importorskip, ("fcntl", "pty", "termios"))
    for name in ("NO_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")

    def run(text, *flags, columns=80, encoding="utf-8"):
        (tmp_path / "in.txt").write_text(text)
        screen, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        with os.fdopen(device, "w", encoding=encoding) as stream, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            # Its size is asked of the process's own streams, which here belong to pytest.
            patch.setattr(os, "get_terminal_size", lambda _, real=os.get_terminal_size: real(device))
            assert main(["order", str(tmp_path / "in.txt"), "--model", trained_model, *flags]) == 0
            shown = b""
            os.write(device, b"\0")
            while not shown.endswith(b"\0"):
                shown += os.read(screen, 4096)
        os.close(screen)
        return shown[:-1].decode(encoding).replace("\r\n", "\n")

    return run


def test_the_layout():
    assert MovesView(width=72).draw(ORDERING).splitlines() == [
        "Paragraph cake: 3 sentences, 2 moved; probability of this order 42%",
        "from move confidence",
        "   2 ↑2   █████ >99%  Tom baked a cake.",
        "   1 =    ███░░  60%  It cooled on the sill while he washed the bowls",
        "                      and the tin.",
        "   0 ↓2   ██░░░  43%  He ate it.",
        "other orders",
        ' <1%  swap "It cooled on the sill while he..." and "He ate it."',
    ]


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ({"confidence_kind": "approximate"}, "42% (approximate)"),
        ({"calibrated": False}, "42% (uncalibrated)"),
        ({"mostly_unknown": True}, "42% (text mostly unknown to the model)"),
        ({"probability": None, "sentence_confidence": None}, "this model gives no confidence"),
    ],
)
def test_a_doubtful_figure_is_marked(changes, ending):
    assert MovesView().draw(replace(ORDERING, **changes)).splitlines()[0].endswith(ending)


def test_a_terminal_shows_moves_in_colour_unless_told_not_to(in_terminal, monkeypatch):
    text = "second we left\nfirst rain fell\n"
    coloured = in_terminal(text)
    assert in_terminal(text, "--plain") == "first rain fell\nsecond we left\n"
    monkeypatch.setenv("NO_COLOR", "1")
    plain = in_terminal(text)
    assert plain == COLOUR.sub("", coloured) != coloured
    assert re.search(r"1 ↑1 .*% +first rain fell\n +0 ↓1 .*% +second we left\n", plain)
    assert "uncalibrated" in plain


def test_a_narrow_terminal_without_unicode(in_terminal):
    shown = COLOUR.sub(
        "", in_terminal("second " + "we left " * 9 + "\nfirst rain", columns=34, encoding="ascii")
    )
    assert 30 < max(map(len, shown.splitlines())) <= 34
    assert (shown.count("left"), shown.count(" ^1 "), shown.count(" v1 ")) == (9, 1, 1)


def test_users_text_cannot_drive_the_terminal():
    text = "\x1b[2J\x9b\u202e\x07a\r\nb"
    answer = replace(ORDERING, id=text, sentences=[text] * 3, explanation=[[(text, text, 0.5)]] * 3)
    assert MovesView(width=80).draw(answer).replace("\n", "").isprintable()


def test_a_table_aligns_by_terminal_cells_and_reads_no_markup(monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "9", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    rows = [["語", "1", "[bold]:smile:[/]"], ["\x1b", "100", "a " * 99 + "b"], ["short"]]
    assert table(rows, "<><").split("\n") == [
        "語       1  [bold]:smile:[/]",
        "\\x1b   100  " + "a " * 99 + "b",
        "short",
    ]
    assert table([["a", "b"], ["c", "10"]], "<>", markdown=True) == "| a |  b |\n|---|----|\n| c | 10 |"


def test_help_json_and_piped_text_import_no_layout_library(root):
    saved = root / "tests" / "saved" / "lapata-v1"  # the count model starts without torch
    program = (
        "import sys; from pairwise_plugins.cli import main\n"
        "codes = [main([*command, *sys.argv[1:]]) for command in\n"
        "    (['order'], ['order', '--json'], ['evaluate', '--json'], ['score'])]\n"
        "print(codes, {'rich', 'jinja2', 'PIL'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, saved / "corpus.conllu", "--model", saved / "katz"]
    assert subprocess.check_output(command, text=True).endswith("[0, 0, 0, 0] set()\n")


def test_wrapping_loses_nothing_and_fits():
    rng, widths = random.Random(0), {"a": 1, "語": 2, "\u0301": 0, " ": 1}
    for _ in range(200):
        text = " ".join("".join(rng.choices(list(widths), k=rng.randrange(60))).split())
        width = rng.randint(2, 20)
        lines = table([[text]], "<", width=width).split("\n")
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert max(sum(map(widths.get, line)) for line in lines) <= width
