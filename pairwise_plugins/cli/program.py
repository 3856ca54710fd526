"""Parsing the command line, and turning the ways a command can end into exit codes."""

import argparse
import importlib
import logging
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from pairwise_plugins.cli.terminal import LogHandler, tell
from pairwise_plugins.errors import OptionError, PairwiseError, TrainingError, TruncationWarning
from pairwise_plugins.version import __version__


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break as soon as a similar flag is added.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}; see {self.prog} --help")


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command: a module here whose `add_parser` sets `run` to its function."""
    parser = _Parser(prog="pairwise", description="Put sentences in order.")
    parser.add_argument("--version", action="version", version=f"pairwise-plugins {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
        module = importlib.import_module(f"{__package__}.{found.name}")
        if hasattr(module, "add_parser"):
            module.add_parser(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Exits 0, or 2 for a user's mistake and 1 for a run that failed, with one line."""
    logger, handler = logging.getLogger("pairwise_plugins"), LogHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        arguments = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TruncationWarning)  # each command reports one total instead
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants; without this, Python complains again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except PairwiseError as error:
        tell(f"error: {error}")
        return 1 if isinstance(error, TrainingError) else 2
    except OSError as error:
        tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 2
    except KeyboardInterrupt:
        tell("interrupted")
        return 130
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0
