"""Parsing the command line, and turning errors into messages and exit codes."""

import argparse
import errno
import importlib
import io
import logging
import os
import pkgutil
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from pairwise_plugins.cli.flags import as_flag
from pairwise_plugins.errors import OptionError, PairwiseError, TrainingError, first_line, is_out_of_memory
from pairwise_plugins.support.cores import keep_libraries_within_quota
from pairwise_plugins.support.spelling import using_spelling
from pairwise_plugins.version import __version__
from pairwise_plugins.views.terminal import LogHandler, tell, warn

_OUT_OF_MEMORY = "out of memory; use shorter paragraphs, smaller batches, a smaller file or another --device"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break as soon as a similar flag is added.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}; see {self.prog} --help")


def build_parser(only: Sequence[str] = ()) -> argparse.ArgumentParser:
    """The parser of every command: a module of `commands` whose `add_parser` sets `run` to its function.

    If `only` names such a module, the others are not imported, which saves a part of the start-up time.
    """
    parser = _Parser(prog="pairwise", description="Put sentences in order.")
    parser.add_argument("--version", action="version", version=f"pairwise-plugins {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent / "commands")])]
    wanted = [name for name in names if name in only]
    for name in wanted or names:
        importlib.import_module(f"{__package__}.commands.{name}").add_parser(commands)
    return parser


def run_command(argv: Sequence[str] | None) -> int:
    """Run a command and give its exit code, as `main` describes."""
    logger, handler = logging.getLogger("pairwise_plugins"), LogHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        _check_streams()
        keep_libraries_within_quota()
        argv = sys.argv[1:] if argv is None else argv
        arguments = build_parser(argv[:1]).parse_args(argv, argparse.Namespace(argv=list(argv)))
        with warnings.catch_warnings(), using_spelling(partial(as_flag, arguments.parser)):
            warnings.showwarning = partial(_show_warning, warnings.showwarning)
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        return _end(141, "stopped, because the reader of the output closed the pipe")
    except PairwiseError as error:
        return _end(1 if isinstance(error, TrainingError) else 2, f"error: {error}")
    except OSError as error:
        return _end(2, f"error: {_describe(error)}")
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        return _end(1, f"error: {_OUT_OF_MEMORY}")
    except KeyboardInterrupt:
        return _end(130, "interrupted")
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0


def _check_streams() -> None:
    """Python gives None for a standard stream that was closed before it started."""
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BytesIO())
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    if sys.stdout is None:
        raise OptionError("standard output is closed; to discard it, send it to /dev/null")


def _show_warning(
    usual: Callable[..., None], message: object, category: type, *place: Any, **more: Any
) -> None:
    if category.__module__.startswith("pairwise_plugins"):
        warn(str(message))
    else:
        usual(message, category, *place, **more)


def _describe(error: OSError) -> str:
    cause = error.strerror or first_line(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"cannot write {error.filename or 'the output'}: {cause}; make room, or write somewhere else"
    return f"{error.filename}: {cause}" if error.filename else cause


def _end(code: int, message: str) -> int:
    """Say why a command ended. A stream that fails is shut off, or Python would complain again at exit."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            if stream is sys.stderr:
                tell(message)
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return code
