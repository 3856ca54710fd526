"""The `pairwise` command: arguments in, text out."""

from pairwise_plugins.cli.program import main

__all__ = ["main"]
