"""What the library raises when the fault is in the caller's input rather than in the library."""

import importlib
import re
from types import ModuleType


class PairwiseError(Exception):
    """A mistake that the user can correct. The message names the cause, and any remedy."""


class InputError(PairwiseError, ValueError):
    """Sentences, a corpus or a score matrix that cannot be used."""


class OptionError(PairwiseError, ValueError):
    """An unknown name, or an option with an impossible value."""


class CheckpointError(PairwiseError, ValueError):
    """A model, backbone or training state that cannot be found, read or written."""


class TrainingError(PairwiseError, RuntimeError):
    """A run that had to stop."""


class TruncationWarning(UserWarning):
    """The model read only a part of some sentences."""


class RetrainingWarning(UserWarning):
    """Parts of a model were trained apart and do not yet work together."""


def first_line(error: BaseException) -> str:
    """The gist of another library's error, short enough to quote inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


def is_out_of_memory(error: BaseException | str) -> bool:
    """Whether memory ran out. Except on a CUDA card, torch raises a plain `RuntimeError` for that."""
    words = "MemoryError|out of memory|allocate memory|not enough memory|ALLOC_FAILED|bad[_ ]alloc"
    return re.search(words, f"{type(error).__name__}: {error}") is not None


def import_extra(module: str, purpose: str, *, package: str | None = None) -> ModuleType:
    """Import an optional dependency, or say how to install it. `package` is its name for pip, if another."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module
        raise PairwiseError(f"{purpose} needs the {package} package: pip install {package}") from error
