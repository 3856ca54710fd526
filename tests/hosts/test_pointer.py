"""The beam, the stepper and teacher forcing on a pointer that shares nothing with BERSON."""

import itertools

import numpy as np
import pytest
import torch

from pairwise_plugins.hosts.pointer.beam import beam_search
from pairwise_plugins.hosts.pointer.prefixes import empty_prefixes, select, teacher_forced
from pairwise_plugins.hosts.pointer.stepper import PointerStepper


class Markov:
    """Its memory is a table [B,N+1,N] of scores after each slot, and last after none."""

    def start(self, memory):
        return (memory[:, -1:],)

    def advance(self, memory, state, slots):
        return (select(memory, slots),)

    def next_logits(self, memory, state, unplaced):
        return state[0]


TABLES = torch.randn(2, 6, 5, generator=torch.Generator().manual_seed(0))
MASK = torch.arange(5) < torch.tensor([[5], [3]])


def plain_total(table, order):
    steps = enumerate([-1, *order[:-1]])
    return sum(table[last, list(order[step:])].log_softmax(0)[0].item() for step, last in steps)


def test_a_wide_beam_finds_the_best_of_all_orders():
    best = [
        list(max(itertools.permutations(range(count)), key=lambda order: plain_total(table, order)))
        for table, count in zip(TABLES, (5, 3), strict=True)
    ]
    assert beam_search(empty_prefixes(Markov(), TABLES, MASK), 120) == best


def test_teacher_forcing_and_the_stepper_give_the_plain_probabilities():
    orders = torch.tensor([[3, 0, 4, 1, 2], [2, 0, 1, 3, 4]])
    expected = [plain_total(TABLES[0], [3, 0, 4, 1, 2]), plain_total(TABLES[1], [2, 0, 1])]
    chosen = teacher_forced(Markov(), TABLES, MASK, orders).gather(2, orders[:, :, None])
    assert chosen.sum((1, 2)).tolist() == pytest.approx(expected, abs=1e-5)
    stepper = PointerStepper(lambda: empty_prefixes(Markov(), TABLES[:1], MASK[:1]), 1)
    state, total = stepper.start(), 0.0
    for slot in orders[0].tolist():
        total += stepper.next_scores(state)[0, slot]
        state = stepper.advance(state, np.array([0]), np.array([slot]))
    assert total == pytest.approx(expected[0], abs=1e-5)
