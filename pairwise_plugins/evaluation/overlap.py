"""Whether a model has seen its test data, by the hashes of corpora in its checkpoint's history."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.derived import DERIVATIONS
from pairwise_plugins.data.readers import check_file
from pairwise_plugins.data.rows.items import in_true_order
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.paragraph import Paragraph

_USES = {"train": "trained", "validation": "validated"}
# Bounds the reading for a corpus of which a model took only some languages.
_MOST_READ = 100_000


@dataclass(frozen=True)
class Overlap:
    """A model was "trained" or "validated" on this many `paragraphs` of a corpus, which it knew by `name`."""

    use: str
    paragraphs: int
    name: str

    def extent(self) -> str:
        """Without the name, which may be a path on another machine."""
        return f"{self.use} on {self.paragraphs:,} of its paragraphs"

    def __str__(self) -> str:
        return f"{self.extent()} (as {self.name})"


def overlap(
    history: Sequence[Mapping[str, Any]],
    paragraphs: Sequence[Paragraph],
    source: StrPath,
    *,
    limit: int | None = None,
    **reading: Any,
) -> Overlap | None:
    """How a model with this `history` used `source`; None if it did not.

    `paragraphs` are the first `limit` of `source`. A hash covers all that training read, so more may be read.
    """
    corpora = list(_corpora(history))
    needed = max((_MOST_READ if one.get("languages") else _size(one) for _, one in corpora), default=0)
    if limit is not None and len(paragraphs) == limit < needed:
        more: list[Paragraph] = []
        with suppress(InputError):  # a fault beyond the limit does not concern this evaluation
            check_file(source, check=lambda one: more.append(in_true_order(one)), limit=needed, **reading)
        paragraphs = max(paragraphs, more, key=len)
    for use, corpus in corpora:
        fewest = DERIVATIONS[name].fewest if (name := str(corpus.get("derive"))) in DERIVATIONS else 2
        languages, count = corpus.get("languages"), corpus["paragraphs"]
        kept = (one for one in paragraphs if len(one) >= fewest)
        kept = (one for one in kept if not languages or one.annotations.get("language") in languages)
        if len(taken := list(islice(kept, count))) == count and fingerprint(taken) == corpus.get("hash"):
            return Overlap(use, count, str(corpus.get("name")))
    return None


def overlap_records(found: Mapping[str, Overlap | None]) -> list[dict[str, Any]]:
    """A report's `overlap`, given what was found for each corpus."""
    return [{"corpus": corpus, **asdict(use)} for corpus, use in found.items() if use]


def _corpora(history: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Those of training first. A plugin's history may hold anything."""
    for split, use in _USES.items():
        for listed in (run.get(split) for run in history):
            if not isinstance(listed, list):
                continue
            for corpus in listed:
                if isinstance(corpus, dict) and type(count := corpus.get("paragraphs")) is int and count > 0:
                    yield use, corpus


def _size(corpus: Mapping[str, Any]) -> int:
    left_out = corpus.get("left_out")
    return int(corpus["paragraphs"] + (left_out if type(left_out) is int else 0))
