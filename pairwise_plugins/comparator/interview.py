"""Which pairs of one paragraph to ask a judge about, and what follows from its answers."""

import math

import numpy as np

from pairwise_plugins.comparator.bradley_terry import fit, sigmoid
from pairwise_plugins.decoders.arrays import Flags, Floats

#: The indices of two sentences, in the order in which the judge sees them.
Question = tuple[int, int]

# An answer of 0 or 1 has no finite logit.
_LEAST_PROBABILITY = 1e-9
# Beside inferred pairs, no one answer counts for more than this, or a wrong one could not be outvoted.
_MOST_TRUST = 0.9
# One question in this many, up to `_MOST_PROBES`, repeats a pair the other way round to measure the bias.
_PROBE_RATE = 8
_MOST_PROBES = 8
# A large budget is spent in about this many rounds, since each costs a fit.
_ROUNDS = 32


class Interview:
    """Rounds of questions about `count` different sentences, until `budget` answers have been recorded."""

    def __init__(self, count: int, budget: int | None) -> None:
        self._count = count
        self._all_pairs = count * (count - 1)
        self._budget = self._all_pairs if budget is None else min(budget, self._all_pairs)
        self._asked = np.zeros((count, count), bool)
        self._logits = np.zeros((count, count))
        self._strengths: Floats | None = None
        self._rng = np.random.default_rng(0)

    def questions(self) -> list[Question]:
        """The next round, which is empty once the budget is spent."""
        spent = int(self._asked.sum())
        left = self._budget - spent
        if left == 0:
            return []
        if self._budget == self._all_pairs:
            return [(i, j) for i in range(self._count) for j in range(self._count) if i != j]
        probes = min(self._budget // _PROBE_RATE, _MOST_PROBES)
        if spent > 0 or probes < 2:  # a single one cannot tell a bias from noise
            probes = 0
        size = min(left - probes, max(self._count // 2, self._budget // _ROUNDS))
        questions = self._most_informative(size)
        return questions + [(j, i) for i, j in questions[:probes]]

    def record(self, questions: list[Question], answers: Floats) -> None:
        """Keep the judge's `answers` [Q]: the probability that the first of each pair precedes the second."""
        first, second = np.array(questions).T
        clipped = answers.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        self._asked[first, second] = True
        self._logits[first, second] = np.log(clipped) - np.log1p(-clipped)

    def probabilities(self) -> Floats:
        """[N,N]: P(i precedes j), from the answers where there are some, and otherwise inferred."""
        answered = sigmoid(self._margins())
        if self._budget == self._all_pairs:
            return answered
        inferred, ahead = fit(self._answer_counts() * answered).probabilities(), self._implied()
        # The fit weighs a chain of answers against the prior, and so may reverse what they prove.
        inferred = np.where(ahead, np.maximum(inferred, 0.5), inferred)
        inferred = np.where(ahead.T, np.minimum(inferred, 0.5), inferred)
        return np.where(self._asked | self._asked.T, answered.clip(1 - _MOST_TRUST, _MOST_TRUST), inferred)

    def _margins(self) -> Floats:
        """[N,N]: the logit that i precedes j, without the judge's bias; 0 for a pair that was not asked."""
        unbiased = np.where(self._asked, self._logits - self._bias(), 0)
        margins: Floats = (unbiased - unbiased.T) / np.maximum(self._answer_counts(), 1)
        return margins

    def _bias(self) -> float:
        """The judge's preference for the first position, as a logit, shrunk by how much it varies."""
        samples = ((self._logits + self._logits.T) / 2)[np.triu(self._asked & self._asked.T)]
        if len(samples) < 2 or samples.mean() == 0:
            return 0.0
        mean, error = samples.mean(), samples.var(ddof=1) / len(samples)
        return float(mean * max(0, 1 - 4 * error / mean**2))

    def _answer_counts(self) -> Floats:
        """[N,N]: 0, 1 or 2 for each pair, whichever way round."""
        counts: Floats = self._asked.astype(float) + self._asked.T
        return counts

    def _implied(self) -> Flags:
        """[N,N]: whether a chain of answers puts i before j, and no chain says the opposite."""
        reaches = self._margins() > 0
        while True:
            steps = reaches.astype(np.float32)  # booleans would be multiplied without BLAS
            further = reaches | (steps @ steps > 0)
            if (further == reaches).all():
                implied: Flags = reaches & ~reaches.T
                return implied
            reaches = further

    def _most_informative(self, size: int) -> list[Question]:
        """Up to `size` pairs that the answers leave open, or else check, spread over the sentences."""
        # Only who won counts here: a judge that is right but timid would seem to have settled nothing.
        found = fit(self._answer_counts() * (1 + np.sign(self._margins())) / 2, self._strengths)
        self._strengths, implied = found.strengths, self._implied()
        chances = found.probabilities()
        worth = found.variances() * chances * (1 - chances)
        candidates = np.triu(~(self._asked & self._asked.T), 1)
        undecided = candidates & ~(implied | implied.T | self._asked | self._asked.T)
        first, second = (undecided if undecided.any() else candidates).nonzero()
        shares = np.full(self._count, math.ceil(2 * size / self._count))
        questions: list[Question] = []
        # Rounding lets the seeded draw settle ties alike on every CPU.
        for at in np.lexsort((self._rng.random(len(first)), -worth[first, second].round(6))):
            i, j = int(first[at]), int(second[at])
            if shares[i] and shares[j]:
                shares[[i, j]] -= 1
                is_reversed = self._asked[i, j] or (not self._asked[j, i] and self._rng.random() < 0.5)
                questions.append((j, i) if is_reversed else (i, j))
                if len(questions) == size:
                    break
        return questions
