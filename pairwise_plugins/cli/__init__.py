"""The `pairwise` command: arguments in, text out.

Like the package's own `__init__`, this module imports nothing slow, so that `main` catches an early Ctrl-C.
"""

import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a `pairwise` command. An error is printed as one line on standard error.

    Args:
        argv: The arguments after `pairwise`. By default, those of this process.

    Returns:
        The exit code: 0, or 2 for bad input, 1 for a failed run, 130 for Ctrl-C, 141 for a closed pipe.
    """
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    with ExitStack() as stack:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            with suppress(ValueError):  # only the main thread has signals
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        try:
            from pairwise_plugins.cli.program import run_command

            return run_command(argv)
        except (KeyboardInterrupt, Exception):
            # An extension module that is interrupted while it loads raises an error of its own instead.
            if not interrupted:
                raise
            print("pairwise: interrupted", file=sys.stderr)
            return 130
