"""Whether moving one sentence probably brings a text closer to its right order."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pairwise_plugins.decoders.arrays import Flags, Floats, Indices
from pairwise_plugins.decoders.searches.pruning import best_candidates

# On some texts a model is far surer than its calibration allows, and a search over all moves finds just
# those. So the posterior is a mixture: each share, with the factor that softens the log-weights.
_DOUBTS = ((0.75, 1.0), (0.25, 4.0))
# Only the likeliest moves are followed up: all of them up to 16 sentences. The others count against advice.
_FOLLOWED = 256
_PROBABLE = 0.5 + 1e-9


class Move(NamedTuple):
    """Take out the `sentence` of that index, and put it at `position`."""

    sentence: int
    position: int
    probability: float


def probable_move(gains: Floats, texts: Indices) -> Move | None:
    """The move to the likeliest other order, if it more likely than not leaves fewer pairs the wrong way.

    `gains` [N,N] is the calibrated log-weight gained by moving sentence i to position j, and `texts` [N] is
    equal for copies.
    """
    runs = np.concatenate([[0], (texts[1:] != texts[:-1]).cumsum()])
    gains = np.where(runs[:, None] != runs, gains, -np.inf)
    chances = _posterior(gains, int((runs[:, None] != runs).sum()))
    alike: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
    for flat in best_candidates(gains, _FOLLOWED).tolist():
        move = divmod(flat, len(texts))
        alike[_positions(texts, *move).tobytes()].append(move)
    groups = list(alike.values())
    weights = np.array([sum(chances[move] for move in moves) for moves in groups])
    best = int(weights.argmax())
    orders = np.array([_positions(texts, *moves[0]) for moves in groups])
    probability = min(float(weights[_is_closer(orders[best], orders)].sum()), 1.0)
    if probability < _PROBABLE:
        return None
    # Of two neighbours that trade places, blame the one that fits worse.
    return Move(*max(groups[best], key=lambda move: np.logaddexp.reduce(gains[move[0]])), probability)


def _posterior(gains: Floats, move_count: int) -> Floats:
    """[N,N]: the probability that each move restores the text.

    The prior is even between an untouched text and one that a uniformly drawn move restores.
    """
    chances = np.zeros_like(gains)
    for share, factor in _DOUBTS:
        odds = gains / factor - np.log(move_count)
        chances += share * np.exp(odds - np.logaddexp.reduce(odds, axis=None, initial=0))
    return chances


def _positions(texts: Indices, index: int, position: int) -> Indices:
    """[N]: where each of `texts` [N] stands after a move, if copies never pass one another."""
    moved, positions = np.insert(np.delete(texts, index), position, texts[index]), np.empty_like(texts)
    positions[texts.argsort(kind="stable")] = moved.argsort(kind="stable")
    return positions


def _is_closer(positions: Indices, targets: Indices) -> Flags:
    """[K]: whether each of `targets` [K,N] agrees with most of the pairs that `positions` [N] reverses."""
    earlier, later = np.triu(positions[:, None] > positions).nonzero()
    closer: Flags = 2 * (targets[:, earlier] > targets[:, later]).sum(axis=1) > len(earlier)
    return closer
