"""Running spaCy without bringing torch into a program that does not use it.

spaCy imports torch wherever that is installed. If torch is hidden from it, it refuses torch models for as
long as the process lives, so that is done only in a process of our own.
"""

import importlib.util
import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pairwise_plugins.errors import OptionError, PairwiseError, first_line, import_extra
from pairwise_plugins.lapata.cache import Parse
from pairwise_plugins.text.paragraph import Word

Pipeline = Callable[[list[str]], list[Parse]]
DEFAULT_PARSER = "en_core_web_sm"
_BATCH_SIZE = 64
_SERVE = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"


def open_pipeline(folder: Path) -> Pipeline:
    """A function from texts to their parses. It runs in this process unless that would import torch."""
    would_import_torch = (
        not {"torch", "spacy"} & sys.modules.keys()
        and importlib.util.find_spec("torch") is not None
        and importlib.util.find_spec("spacy") is not None
    )
    can_start_python = sys.executable and not getattr(sys, "frozen", False)
    return _Apart(folder) if would_import_torch and can_start_python else _Here(folder)


class _Here:
    def __init__(self, folder: Path) -> None:
        self._pipeline = _load(folder)

    def __call__(self, texts: list[str]) -> list[Parse]:
        return list(map(_words, self._pipeline.pipe(texts, batch_size=_BATCH_SIZE)))


class _Apart:
    """A child process that answers each JSON line of texts with one of parses, and ends with this object."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        # By their parent's id, since a fork must not share its parent's pipes.
        self._children: dict[int, subprocess.Popen[bytes]] = {}
        weakref.finalize(self, _stop, self._children)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._folder,)

    def __call__(self, texts: list[str]) -> list[Parse]:
        with self._lock:
            try:
                return self._ask(texts)
            except BaseException:
                _stop(self._children)  # or the next call might read this one's answer
                raise

    def _ask(self, texts: list[str]) -> list[Parse]:
        if (child := self._children.get(os.getpid())) is None:
            command = [sys.executable, "-c", _SERVE, str(self._folder), *map(str, sys.path)]
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._children[os.getpid()] = child
        assert child.stdin and child.stdout
        try:
            child.stdin.write(json.dumps(texts).encode() + b"\n")
            child.stdin.flush()
            answer = json.loads(child.stdout.readline())
        except (OSError, ValueError) as error:
            raise PairwiseError("spaCy's process has ended, perhaps for lack of memory") from error
        if "error" in answer:
            raise (OptionError if answer["of_option"] else PairwiseError)(answer["error"])
        return [tuple(map(Word._make, parse)) for parse in answer["parses"]]


def _stop(children: dict[int, subprocess.Popen[bytes]]) -> None:
    if child := children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()


def serve(folder: str) -> None:
    """The child's side of `_Apart`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and decides
    if b"transformer" not in Path(folder, "config.cfg").read_bytes().lower():
        sys.modules["torch"] = None  # type: ignore[assignment]
    pipeline = None
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # whatever spaCy prints is no answer
        for line in sys.stdin.buffer:
            try:
                pipeline = pipeline or _Here(Path(folder))
                answer: dict[str, Any] = {"parses": pipeline(json.loads(line))}
            except PairwiseError as error:
                answer = {"error": str(error), "of_option": isinstance(error, OptionError)}
            except Exception as error:
                answer = {"error": f"spaCy failed: {first_line(error)}", "of_option": False}
            answers.write(json.dumps(answer).encode() + b"\n")
            answers.flush()


def _load(folder: Path) -> Any:
    spacy = import_extra("spacy", "parsing for the lapata host")
    try:
        pipeline = spacy.load(folder)
    except Exception as error:  # spaCy passes on the errors of its config and serialisation libraries
        raise OptionError(f"the spaCy model {folder} cannot be loaded: {first_line(error)}") from error
    if not any("token.dep" in pipeline.get_pipe_meta(name).assigns for name in pipeline.pipe_names):
        raise OptionError(f"the spaCy model {folder} has no dependency parser; use {DEFAULT_PARSER}")
    return pipeline


def _words(document: Any) -> Parse:
    """The whole document, which has several roots if spaCy split the sentence again."""
    return tuple(
        Word(
            token.text,
            token.lemma_ or "_",
            token.pos_ or "_",
            token.tag_ or "_",
            str(token.morph) or "_",
            0 if token.head.i == token.i else token.head.i + 1,
            token.dep_ or "_",
            f"NER={token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "_",
        )
        for token in document
    )
