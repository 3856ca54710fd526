"""Counting what a model could not read. Results carry the counts; only public calls warn."""

import inspect
import logging
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pairwise_plugins.answers.results import Ordering, Result
from pairwise_plugins.checkpoints.catalog import LARGE, MULTILINGUAL
from pairwise_plugins.errors import TruncationWarning
from pairwise_plugins.host import Scores
from pairwise_plugins.support.spelling import spell


class UnknownTextWarning(UserWarning):
    """The model's tokenizer has no tokens for most of a paragraph."""


class LanguageWarning(UserWarning):
    """The English model was given text in another language."""


class ContextWarning(UserWarning):
    """A context was given to a model that was not trained to read one."""


class DateWarning(UserWarning):
    """Something had to be assumed of a text's dates, or they could not be followed."""


class NoSubjectWarning(UserWarning):
    """Unrelated sentences were to be dropped, but too many look unrelated to tell which."""


#: A paragraph's scores, or a result that was made from them.
Counted = Scores | Result
Item = TypeVar("Item", bound=Counted)
Answer = TypeVar("Answer", bound=Result)


@dataclass
class Tally:
    """Counts of what results have to warn of. `language` is the first one that the model lacks."""

    truncated: int = 0
    unknown: int = 0
    language: str | None = None
    scattered: int = 0
    unread_context: bool = False
    date_notes: tuple[str, ...] = ()

    def count(self, result: Counted) -> None:
        """Count one paragraph."""
        self.truncated += result.truncated
        self.unknown += result.mostly_unknown
        self.language = self.language or result.other_language
        if isinstance(result, Result):
            self.count_answer(result)

    def count_answer(self, result: Result) -> None:
        """Count what only a result shows, and its scores do not."""
        self.scattered += isinstance(result, Ordering) and result.is_scattered
        self.unread_context |= result.unread_context
        if result.date_note is not None and result.date_note not in self.date_notes:
            self.date_notes += (result.date_note,)

    def counting(self, results: Iterable[Item]) -> Iterator[Item]:
        """`results`, counted as they pass."""
        for result in results:
            self.count(result)
            yield result

    def warnings(self) -> list[Warning]:
        """What the model could not read."""
        found: list[Warning] = []
        if self.truncated:
            sentences = "1 sentence was" if self.truncated == 1 else f"{self.truncated} sentences were"
            cause = "too long for the model, which read only a part"
            found.append(TruncationWarning(f"{sentences} truncated: {cause}"))
        advice = "use a model trained for this language"
        if self.language:
            advice = (
                f"the text looks like {self.language}, and this model knows only English: "
                f"use {spell('model', MULTILINGUAL)}"
            )
        if self.unknown:
            paragraphs = "1 paragraph is" if self.unknown == 1 else f"{self.unknown} paragraphs are"
            cause = f"{paragraphs} mostly unknown to the model's tokenizer, so the answer is a guess"
            found.append(UnknownTextWarning(f"{cause}; {advice}"))
        elif self.language:
            found.append(LanguageWarning(advice))
        if self.unread_context:
            cause = "this model was not trained with a context, so it did not read the one given"
            found.append(ContextWarning(f"{cause}; {spell('model', LARGE)} reads one"))
        if self.scattered:
            paragraphs = "1 text" if self.scattered == 1 else f"{self.scattered} texts"
            cause = f"the sentences of {paragraphs} seem to share no subject"
            found.append(NoSubjectWarning(f"{cause}, so none of them was dropped as unrelated"))
        return [*found, *map(DateWarning, self.date_notes)]

    def messages(self) -> list[str]:
        """The text of `warnings`."""
        return list(map(str, self.warnings()))

    def log(self, logger: logging.Logger) -> None:
        """Give each of the `messages` to `logger` as a warning."""
        for message in self.messages():
            logger.warning("%s", message)


class Warner:
    """Issues each batch's warnings, at the first caller outside this package.

    The language and an unread context are mentioned once.
    """

    def __init__(self) -> None:
        self._named_language = self._named_context = False

    def __call__(self, results: Iterable[Counted]) -> None:
        tally = Tally()
        for result in results:
            tally.count(result)
        self._issue(tally)

    def passing(self, results: Iterable[Answer]) -> Iterator[Answer]:
        """`results`, with the warnings that their scores could not give."""
        for result in results:
            tally = Tally()
            tally.count_answer(result)
            self.of_answer(tally)
            yield result

    def of_answer(self, tally: Tally) -> None:
        """Issue the warnings of one answer."""
        tally.unread_context &= not self._named_context
        self._named_context |= tally.unread_context
        if tally != Tally():
            self._issue(tally)

    def _issue(self, tally: Tally) -> None:
        if self._named_language:
            tally.language = None
        self._named_language |= tally.language is not None
        package, level, frame = Path(__file__).parent.parent, 1, inspect.currentframe()
        while frame is not None and Path(frame.f_code.co_filename).is_relative_to(package):
            level, frame = level + 1, frame.f_back
        for warning in tally.warnings():
            warnings.warn(warning, stacklevel=level)
