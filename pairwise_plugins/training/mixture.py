"""How a recipe uses one of its corpora."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import PositiveFloat

from pairwise_plugins.data.derived import DERIVATIONS
from pairwise_plugins.support.settings import Settings


class CorpusEntry(Settings):
    """An epoch makes `weight` passes over `corpus`, or over its records in `languages`.

    With `derive`, each record gives a fresh example of that kind instead of itself. With `context`, half of
    the examples have that field of their record as their context. `data_dir` replaces the run's.
    """

    corpus: Any
    weight: PositiveFloat = 1
    derive: Literal[*DERIVATIONS] | None = None  # type: ignore[valid-type]
    languages: Sequence[str] = ()
    context: str | None = None
    data_dir: str | None = None

    def settings(self) -> dict[str, Any]:
        """What differs from a plain corpus, as JSON values."""
        given = {
            "weight": self.weight,
            "derive": self.derive,
            "languages": list(self.languages),
            "context": self.context,
        }
        return {name: value for name, value in given.items() if value not in (1, None, [])}


def corpus_entry(given: Any) -> CorpusEntry:
    """An item of `train` or `validation`: a corpus, or a table that names one under `corpus`."""
    # A data set of several splits is a mapping too.
    if not isinstance(given, Mapping) or not given.keys() & CorpusEntry.model_fields.keys():
        return CorpusEntry(corpus=given)
    return CorpusEntry.parse(dict(given), "a corpus's table")
