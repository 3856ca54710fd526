"""What a page needs to draw a paragraph's pair probabilities."""

import base64
import io

import numpy as np

from pairwise_plugins.orderer import Ordering


class HeatMap:
    """`values` [N,N] is P(row precedes column), with rows and columns in the new order, `indices`."""

    # Drawn over the page's own background, so one colour must stand out from the light theme and the dark.
    colour = (47, 124, 232)

    def __init__(self, ordering: Ordering, names: dict[int, str] | None = None) -> None:
        self.indices = ordering.indices
        self.names = names or {index: str(index) for index in self.indices}
        self.values = np.asarray(ordering.pair_probabilities)[np.ix_(self.indices, self.indices)]

    def least_likely(self, count: int) -> list[tuple[int, int, float]]:
        """The `count` least likely pairs of the new order: both input positions, and the probability."""
        pairs = np.column_stack(np.triu_indices(len(self.indices), 1))
        weakest = pairs[np.argsort(self.values[tuple(pairs.T)], kind="stable")[:count]]
        return [(self.indices[i], self.indices[j], self.values[i, j]) for i, j in weakest]

    def png(self) -> str:
        """A PNG in base 64, with a pixel a pair whose opacity is the probability."""
        from PIL import Image

        opacity = np.rint(255 * self.values).astype(np.uint8)
        np.fill_diagonal(opacity, 0)
        image, file = Image.fromarray(opacity), io.BytesIO()
        image.putpalette(self.colour * 256)  # a palette takes one byte a pixel, where RGBA takes four
        image.save(file, "PNG", transparency=bytes(range(256)))
        return base64.b64encode(file.getvalue()).decode()
