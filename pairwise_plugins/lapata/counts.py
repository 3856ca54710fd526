"""How often each feature follows each other, as a sparse matrix, and the file that holds it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from scipy import sparse

from pairwise_plugins.checkpoints.format import check_format_version
from pairwise_plugins.errors import CheckpointError, first_line

Indices = NDArray[np.integer[Any]]
FORMAT_VERSION = 1
#: Stands for a sentence with no feature that the model knows, in training as in use.
NO_FEATURE = "<none>"
START = "<start>"
# Past this many entries for each wanted column, bisecting a row is quicker than reading it.
_LONG_ROW = 12


@dataclass(frozen=True)
class Counts:
    """`matrix` [V+1,V] counts feature b in one sentence and a in the next; row V is the start of a text.

    Feature 0 is `NO_FEATURE`. `parsers` names where the training texts' parses came from.
    """

    features: list[str]
    matrix: sparse.csr_array
    parsers: list[str]

    @classmethod
    def of(cls, texts: Sequence[Sequence[Iterable[str]]], known: Iterable[str], parsers: list[str]) -> Self:
        """Count the `known` features in texts, each a list of sentences' features."""
        features = [NO_FEATURE, *sorted(known)]
        numbers = {feature: number for number, feature in enumerate(features)}
        sentences = [[_numbered(sentence, numbers) for sentence in text] for text in texts if text]
        start = [len(features)]
        before = incidence([row for text in sentences for row in (start, *text[:-1])], len(features) + 1)
        after = incidence([row for text in sentences for row in text], len(features))
        matrix = before.T.tocsr() @ after
        matrix.sort_indices()
        return cls(features, matrix, parsers)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {feature: number for number, feature in enumerate(self.features)}

    def numbered(self, sentence: Iterable[str]) -> list[int]:
        """The sorted numbers of a sentence's known features, of which there is always at least one."""
        return _numbered(sentence, self._numbers)

    def block(self, rows: Indices, columns: Indices) -> Indices:
        """[R,C]: the counts of `rows` and sorted `columns`.

        A frequent feature's row grows with the corpus, so it is bisected and not read.
        """
        indices, counts = self.matrix.indices, self.matrix.data
        starts, ends = self.matrix.indptr[rows], self.matrix.indptr[rows + 1]
        is_long = ends - starts > _LONG_ROW * len(columns)
        short, long = np.flatnonzero(~is_long), np.flatnonzero(is_long)
        block = np.zeros((len(rows), len(columns)), counts.dtype)

        read = self.matrix[rows[short]]
        # Flags, since SciPy's choice of columns takes a pass over every feature of the model.
        is_wanted = np.zeros(len(self.features), bool)
        is_wanted[columns] = True
        hits = np.flatnonzero(is_wanted.take(read.indices))
        place_of = np.empty(len(self.features), np.int32)
        place_of[columns] = np.arange(len(columns))
        hit_rows = short.repeat(np.diff(hits.searchsorted(read.indptr)))
        block[hit_rows, place_of.take(read.indices.take(hits))] = read.data.take(hits)

        wanted = columns.astype(indices.dtype)  # or searchsorted would convert the whole row
        places = np.empty((len(long), len(columns)), np.intp)
        for row, start, end in zip(places, starts[long].tolist(), ends[long].tolist(), strict=True):
            row[:] = indices[start : end - 1].searchsorted(wanted)
        places += starts[long, None]
        block[long] = counts.take(places) * (indices.take(places) == wanted)
        return block

    def save(self, path: Path) -> None:
        """Write safetensors: the matrix's three CSR arrays, and the names as the bytes of a JSON object."""
        names = json.dumps({"features": self.features, "parsers": self.parsers}).encode()
        arrays = {"counts": self.matrix.data, "indices": self.matrix.indices, "indptr": self.matrix.indptr}
        save_file(
            arrays | {"names": np.frombuffer(names, np.uint8)}, path, {"format_version": str(FORMAT_VERSION)}
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read and check what `save` wrote."""
        try:
            with safe_open(path, "np") as file:
                check_format_version(int((file.metadata() or {})["format_version"]), FORMAT_VERSION, path)
                arrays = tuple(map(file.get_tensor, ("counts", "indices", "indptr")))
                names = json.loads(file.get_tensor("names").tobytes())
            features, parsers = list(names["features"]), list(names["parsers"])
            if any(array.dtype.kind != "i" for array in arrays):
                raise ValueError("its arrays must hold whole numbers")
            matrix = sparse.csr_array(arrays, shape=(len(features) + 1, len(features)))
            matrix.check_format(full_check=True)
            if not matrix.has_canonical_format or matrix.data.min() < 1:
                raise ValueError("its counts must be sorted and positive")
            if features[0] != NO_FEATURE or set(map(type, features + parsers)) != {str}:
                raise ValueError("its names are not a model's features")
        except CheckpointError:
            raise
        except (OSError, SafetensorError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise CheckpointError(f"{path} is missing or damaged: {first_line(error)}") from error
        return cls(features, matrix, parsers)


def incidence(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    """[len(rows),width], with a 1 at each row's numbers."""
    indices = np.fromiter(chain.from_iterable(rows), np.int32)
    bounds = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sparse.csr_array((np.ones_like(indices), indices, bounds), shape=(len(rows), width))


def _numbered(sentence: Iterable[str], numbers: dict[str, int]) -> list[int]:
    return sorted({number for number in map(numbers.get, sentence) if number is not None}) or [0]
