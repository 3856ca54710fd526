"""How a recipe uses one of its corpora."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from pairwise_plugins.data.derived import DERIVATIONS
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.options import check_choice, check_known


@dataclass(frozen=True)
class CorpusEntry:
    """An epoch makes `weight` passes over `corpus`, or over its records in `languages`.

    With `derive`, each record gives a fresh example of that kind instead of itself.
    """

    corpus: Any
    weight: float = 1
    derive: str | None = None
    languages: Sequence[str] = ()

    def __post_init__(self) -> None:
        if type(self.weight) not in (int, float) or not 0 < self.weight < math.inf:
            raise OptionError(f"a corpus's weight must be a number above 0, not {self.weight!r}")
        if self.derive is not None:
            check_choice("a corpus's derive", self.derive, DERIVATIONS)
        listed = isinstance(self.languages, list | tuple)
        if not listed or not all(isinstance(language, str) for language in self.languages):
            raise OptionError(f'a corpus\'s languages must be a list such as ["en"], not {self.languages!r}')

    def settings(self) -> dict[str, Any]:
        """What differs from a plain corpus, as JSON values."""
        given = {"weight": self.weight, "derive": self.derive, "languages": list(self.languages)}
        return {name: value for name, value in given.items() if value not in (1, None, [])}


def corpus_entry(given: Any) -> CorpusEntry:
    """An item of `train` or `validation`: a corpus, or a table that names one under `corpus`."""
    names = [option.name for option in fields(CorpusEntry)]
    # A data set of several splits is a mapping too.
    if not isinstance(given, Mapping) or not given.keys() & names:
        return CorpusEntry(given)
    check_known(given, names, "a corpus's table")
    if "corpus" not in given:
        raise OptionError('a corpus\'s table must name its file or data set, as in corpus = "train.jsonl"')
    return CorpusEntry(**given)
