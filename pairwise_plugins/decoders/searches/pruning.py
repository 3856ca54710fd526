"""Choosing the candidates that a beam keeps."""

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices


def best_candidates(totals: Floats, count: int) -> Indices:
    """Flat indices of the `count` highest `totals`, as a stable sort ranks them. -inf is never chosen."""
    flat = totals.ravel()
    # Only values that reach the cut need sorting; argpartition would break ties differently across CPUs.
    cut = np.partition(flat, -count)[-count] if count < len(flat) else -np.inf
    contenders = np.flatnonzero(flat >= cut if cut > -np.inf else flat > cut)
    return contenders[np.argsort(-flat[contenders], kind="stable")[:count]]
