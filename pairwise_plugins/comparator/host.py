"""A host whose pair probabilities come from the user's own function."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.comparator.interview import Interview
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.host import Scores
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.paragraph import Paragraph

#: Takes pairs of sentences, and gives for each the probability that its first precedes its second.
Compare = Callable[[list[tuple[str, str]]], ArrayLike]

_UNSAVED = "a comparator is a function of yours, so it cannot be saved or loaded as a model"


class ComparatorHost:
    """Asks `compare` about each paragraph's pairs. `Orderer.from_comparator` describes the arguments."""

    def __init__(self, compare: Compare, max_comparisons: int | None, batch_size: int) -> None:
        if not callable(compare):
            raise OptionError(
                f"compare must be a function that takes a list of pairs, not a {type(compare).__name__}"
            )
        _check_arguments(compare)
        if max_comparisons is not None:
            check_count("max_comparisons", max_comparisons)
        check_count("batch_size", batch_size)
        self._compare = compare
        self._max_comparisons = max_comparisons
        self._batch_size = batch_size

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """Interview the judge about all the paragraphs in step, so that their rounds share its batches."""
        distinct = [list(dict.fromkeys(paragraph.sentences)) for paragraph in paragraphs]
        interviews = [Interview(len(texts), self._max_comparisons) for texts in distinct]
        while any(rounds := [interview.questions() for interview in interviews]):
            asked = zip(distinct, rounds, strict=True)
            answers = self._ask([(texts[i], texts[j]) for texts, questions in asked for i, j in questions])
            shares = np.split(answers, np.cumsum([len(questions) for questions in rounds])[:-1])
            for interview, questions, share in zip(interviews, rounds, shares, strict=True):
                if questions:
                    interview.record(questions, share)
        scores = []
        for paragraph, texts, interview in zip(paragraphs, distinct, interviews, strict=True):
            indices = [texts.index(sentence) for sentence in paragraph.sentences]
            scores.append(Scores(interview.probabilities()[np.ix_(indices, indices)]))
        return scores

    def _ask(self, pairs: list[tuple[str, str]]) -> Floats:
        batches = (pairs[at : at + self._batch_size] for at in range(0, len(pairs), self._batch_size))
        return np.concatenate([_probabilities(self._compare(batch), len(batch)) for batch in batches])

    def save(self, folder: Path) -> None:
        """Refuse: there is nothing of ours to save."""
        raise CheckpointError(_UNSAVED)

    @classmethod
    def load(
        cls, checkpoint: Checkpoint, *, device: str | None, dtype: str | None, local_files_only: bool
    ) -> Self:
        """Refuse, as `save` does."""
        raise CheckpointError(_UNSAVED)


def _check_arguments(compare: Compare) -> None:
    try:
        inspect.signature(compare, follow_wrapped=False).bind([])
    except ValueError:  # a built-in may have no signature
        return
    except TypeError:
        raise OptionError(
            "compare must take one argument, a list of pairs; "
            "for a function of two sentences, pass `lambda pairs: [compare(a, b) for a, b in pairs]`"
        ) from None


def _probabilities(answers: Any, count: int) -> Floats:
    """[count]: the judge's reply, which may be any iterable of numbers, such as an array or a tensor."""
    wanted = f"compare must return a probability from 0 to 1 for each of its {count} pairs"
    if isinstance(answers, Mapping | Set):
        raise OptionError(f"{wanted}, in their order, and it returned a {type(answers).__name__}")
    if isinstance(answers, Iterator):
        answers = list(answers)  # this runs the judge, whose own errors must reach its author
    try:
        # Unlike `np.asarray`, this reads a tensor on a GPU or with a gradient.
        values = np.array(answers.tolist() if hasattr(answers, "tolist") else list(answers), float)
    except (TypeError, ValueError):
        raise OptionError(f"{wanted}, and it returned {answers!r:.60}") from None
    if values.shape not in ((count,), (count, 1)):
        raise OptionError(f"{wanted}, and it returned the shape {values.shape}")
    values = values.reshape(count)
    outside = values[~((values >= 0) & (values <= 1))]
    if len(outside):
        raise OptionError(f"{wanted}, and it returned {outside[0]:g}; logits need a sigmoid")
    return values
