"""Counting what a model could not read. Results carry the counts; only public calls warn."""

import inspect
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from pairwise_plugins.errors import TruncationWarning


class UnknownTextWarning(UserWarning):
    """The model's tokenizer has no tokens for most of a paragraph."""


class Counted(Protocol):
    """A paragraph's scores, or any result that was made from them."""

    @property
    def truncated(self) -> int: ...

    @property
    def mostly_unknown(self) -> bool: ...


Result = TypeVar("Result", bound=Counted)


def truncation_message(count: int) -> str:
    """The text of the warning that `count` sentences were truncated."""
    sentences = "1 sentence was" if count == 1 else f"{count} sentences were"
    return f"{sentences} truncated: too long for the model, which read only a part"


def _unknown_text_message(count: int) -> str:
    paragraphs = "1 paragraph is" if count == 1 else f"{count} paragraphs are"
    return (
        f"{paragraphs} mostly unknown to the model's tokenizer, so the answer is a guess; "
        "use a model trained for this language"
    )


@dataclass
class Tally:
    """The sentences that were truncated, and the paragraphs that were mostly unknown."""

    truncated: int = 0
    unknown: int = 0

    def count(self, result: Counted) -> None:
        """Count one paragraph."""
        self.truncated += result.truncated
        self.unknown += result.mostly_unknown

    def counting(self, results: Iterable[Result]) -> Iterator[Result]:
        """`results`, counted as they pass."""
        for result in results:
            self.count(result)
            yield result

    def warnings(self) -> list[Warning]:
        """What the model could not read."""
        found = [
            self.truncated and TruncationWarning(truncation_message(self.truncated)),
            self.unknown and UnknownTextWarning(_unknown_text_message(self.unknown)),
        ]
        return [warning for warning in found if isinstance(warning, Warning)]

    def messages(self) -> list[str]:
        """The text of `warnings`."""
        return list(map(str, self.warnings()))


def warn_about(results: Iterable[Counted]) -> None:
    """Issue one batch's warnings, at the first caller outside this package."""
    tally = Tally()
    for result in results:
        tally.count(result)
    package, level, frame = Path(__file__).parent.parent, 1, inspect.currentframe()
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(package):
        level, frame = level + 1, frame.f_back
    for warning in tally.warnings():
        warnings.warn(warning, stacklevel=level)
