"""Whether moving one sentence probably brings a text closer to its right order."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pairwise_plugins.decoders.arrays import Flags, Floats, Indices
from pairwise_plugins.decoders.searches.pruning import best_candidates

# On some texts a model is far surer than its calibration allows, and a search over all moves finds just
# those. So the posterior is a mixture: each share, with the factor that softens the log-weights.
_DOUBTS = ((0.9, 1.0), (0.1, 4.0))
# Of a misplaced sentence against an untouched text. Higher odds bring false alarms in over a tenth of texts.
FAULT_ODDS = 1.5
# Only the likeliest moves are followed up: all of them up to 16 sentences. The others count against advice.
_FOLLOWED = 256
_TIE = 1e-9
_PROBABLE = 0.5 + _TIE


class Move(NamedTuple):
    """Take out the `sentence` of that index, and put it at `position`."""

    sentence: int
    position: int
    probability: float


def probable_move(gains: Floats, texts: Indices, odds: float = FAULT_ODDS) -> Move | None:
    """The move to the likeliest other order, if it more likely than not leaves fewer pairs the wrong way.

    `gains` [N,N] is the calibrated log-weight gained by moving sentence i to position j, or -inf if that is
    ruled out. `texts` [N] is equal for copies. `odds` are the prior's, that one sentence is misplaced.
    """
    runs = np.concatenate([[0], (texts[1:] != texts[:-1]).cumsum()])
    changes_text = runs[:, None] != runs
    gains = np.where(changes_text, gains, -np.inf)
    if gains.max() <= _TIE:  # the prior alone is no reason to move anything
        return None
    move_odds = odds / int(changes_text.sum())
    chances = _posterior(gains, move_odds)
    alike: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
    for flat in best_candidates(gains, _FOLLOWED).tolist():
        move = divmod(flat, len(texts))
        alike[_positions(texts, *move).tobytes()].append(move)
    groups = list(alike.values())
    best = int(_weights(chances, groups).argmax())
    # A good move elsewhere in the text is another fault, not another explanation of this one.
    rivals = np.where(_overlapping(groups[best], len(texts)), gains, -np.inf)
    weights = _weights(_posterior(rivals, move_odds), groups)
    orders = np.array([_positions(texts, *moves[0]) for moves in groups])
    probability = min(float(weights[_is_closer(orders[best], orders)].sum()), 1.0)
    if probability < _PROBABLE:
        return None
    # Of two neighbours that trade places, blame the one that fits worse.
    return Move(*max(groups[best], key=lambda move: np.logaddexp.reduce(gains[move[0]])), probability)


def _posterior(gains: Floats, move_odds: float) -> Floats:
    """[N,N]: the probability that each move restores the text. Each has `move_odds` against no change."""
    chances = np.zeros_like(gains)
    for share, factor in _DOUBTS:
        log_odds = gains / factor + np.log(move_odds)
        chances += share * np.exp(log_odds - np.logaddexp.reduce(log_odds, axis=None, initial=0))
    return chances


def _weights(chances: Floats, groups: list[list[tuple[int, int]]]) -> Floats:
    """[K]: the sum of `chances` [N,N] over each group of moves."""
    return np.array([sum(chances[move] for move in moves) for moves in groups])


def _overlapping(moves: list[tuple[int, int]], count: int) -> Flags:
    """[N,N]: whether moving sentence i to position j shifts a sentence that one of `moves` shifts."""
    sentences, positions = np.indices((count, count))
    first, last = np.minimum(sentences, positions), np.maximum(sentences, positions)
    overlapping: Flags = (first <= np.max(moves)) & (last >= np.min(moves))
    return overlapping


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
