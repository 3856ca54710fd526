"""What is kept of a model: its answers on a test set, without the text, so that any decoder can follow."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.answers.search import search
from pairwise_plugins.checkpoints.format import check_format_version
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import CheckpointError, InputError, first_line
from pairwise_plugins.evaluation.outside.marking import Mark
from pairwise_plugins.evaluation.references import reference_orders
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.files import atomic_path
from pairwise_plugins.text.presentation import present

Arrays = dict[str, NDArray[Any]]
FORMAT_VERSION = 1
_ORDER = "order-"


@dataclass(frozen=True)
class ScoredParagraph:
    """One test paragraph, numbered by gold position.

    gold:          each sentence, as the position of its first copy
    origins:       the gold position of the sentence in each slot, as the model saw them
    orders:        the host's own answers, by decoder
    probabilities: [N,N], P(i precedes j), if the host gives it
    references:    other acceptable orders
    is_wrong:      whether the answer was invalid and gets the lowest scores
    """

    gold: list[int]
    origins: list[int]
    orders: dict[str, list[int]]
    probabilities: NDArray[np.float64] | None
    references: list[list[int]]
    is_wrong: bool


def score_paragraphs(
    orderer: Orderer, paragraphs: Sequence[Paragraph], searches: Mapping[str, Decoder], batch_size: int
) -> Arrays:
    """Run the model. Each array joins all paragraphs' values end to end; `sizes` [P] tells them apart."""
    # Paragraphs of one size share a batch without padding.
    ranking = sorted(range(len(paragraphs)), key=lambda index: len(paragraphs[index]))
    arrays = _test_set(paragraphs)
    answers: list[Any] = [None] * len(paragraphs)
    found = scored(
        orderer, [paragraphs[at] for at in ranking], next(iter(searches.values())), None, batch_size
    )
    for index, (slots, scores) in zip(ranking, found, strict=True):
        orders = [slots.restore(search(scores, decoder, slots)) for decoder in searches.values()]
        answers[index] = slots.restore_matrix(scores.pair_probabilities), [scores.truncated], *orders
    matrices, *columns = zip(*answers, strict=True)
    arrays |= zip(["truncated", *(_ORDER + key for key in searches)], map(_joined, columns), strict=True)
    if all(matrix is not None for matrix in matrices):
        joined = np.concatenate([np.ravel(cast(Any, matrix)) for matrix in matrices])
        # In single precision, logits still tell apart the probabilities that lie close to 1.
        with np.errstate(divide="ignore"):
            arrays["logits"] = (np.log(joined) - np.log1p(-joined)).astype(np.float32)
    return arrays


def marked_orders(marks: Sequence[Mark], on_invalid: str) -> Arrays:
    """What `score_paragraphs` gives, for a file of orders."""
    return _test_set([mark.paragraph for mark in marks]) | {
        f"{_ORDER}auto": _joined([mark.order for mark in marks]),
        "truncated": _joined([[0] for _ in marks]),
        "wrong": _joined([[bool(mark.fault) and on_invalid == "wrong"] for mark in marks]),
    }


def _test_set(paragraphs: Sequence[Paragraph]) -> Arrays:
    arrays: Arrays = {
        "sizes": _joined([[len(paragraph)] for paragraph in paragraphs]),
        "gold": _joined([[*map(item.sentences.index, item.sentences)] for item in paragraphs]),
        "origins": _joined([present(paragraph).origins for paragraph in paragraphs]),
    }
    with suppress(InputError):  # malformed reference orders are not scored
        if any(references := [*map(reference_orders, paragraphs)]):
            arrays["reference_counts"] = _joined([[len(orders)] for orders in references])
            arrays["references"] = _joined([order for orders in references for order in orders])
    return arrays


def _joined(lists: Sequence[Sequence[int]]) -> NDArray[np.int32]:
    return np.array([value for values in lists for value in values], dtype=np.int32)


def scored_paragraphs(arrays: Arrays) -> Iterator[ScoredParagraph]:
    """The paragraphs of `score_paragraphs`, one by one."""
    gold, origins = arrays["gold"].tolist(), arrays["origins"].tolist()
    orders = {key.removeprefix(_ORDER): arrays[key].tolist() for key in arrays if key.startswith(_ORDER)}
    joined = np.exp(-np.logaddexp(0, -arrays["logits"].astype(float))) if "logits" in arrays else None
    start = pair_start = 0
    zeros, places = np.zeros_like(arrays["sizes"]), iter(arrays.get("references", np.zeros(0)).tolist())
    columns = (arrays.get(name, zeros).tolist() for name in ("sizes", "reference_counts", "wrong"))
    for size, count, wrong in zip(*columns, strict=True):
        span = slice(start, start + size)
        matrix = None if joined is None else joined[pair_start : pair_start + size**2].reshape(size, size)
        own, references = (
            {key: orders[key][span] for key in orders},
            [[*islice(places, size)] for _ in range(count)],
        )
        yield ScoredParagraph(gold[span], origins[span], own, matrix, references, bool(wrong))
        start, pair_start = start + size, pair_start + size**2


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Write a compressed NumPy archive with a format version."""
    content: dict[str, Any] = {"format_version": np.array(FORMAT_VERSION), **arrays}
    with atomic_path(path) as staged:
        np.savez_compressed(staged, **content)


def load_arrays(path: Path) -> Arrays:
    """Read what `save_arrays` wrote."""
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            arrays = dict(archive)
        version = arrays.pop("format_version").item()
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise CheckpointError(f"{path} is damaged ({first_line(error)}); delete it and run again") from error
    check_format_version(version, FORMAT_VERSION, path)
    return arrays
