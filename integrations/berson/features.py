"""What the authors' code asks of a tokenizer, besides tokens: a shuffled paragraph and its labelled pairs."""

import random
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.text.presentation import clean


def shuffled_paragraph(
    text: str | Sequence[str], text_pair: None, add_special_tokens: bool, rng: random.Random | None
) -> tuple[list[str], dict[str, Any]]:
    """From the arguments of their `encode_plus`: the shuffled sentences, and the features of that order.

    Without `rng` the shuffle comes from Python's global generator, which their code seeds.
    """
    if text_pair is not None or not add_special_tokens:
        raise OptionError("encode_plus takes one paragraph and always adds the special tokens")
    line = text if isinstance(text, str) else "".join(text[:1])
    sentences = [sentence for sentence in map(clean, line.split("<eos>")) if sentence]
    if not sentences:
        raise InputError("a paragraph has no sentences; remove the blank lines from the data file")
    slots = range(len(sentences))
    positions = (rng or random).sample(slots, len(slots))
    pairs = [[i, j] for i, j in combinations(slots, 2)]
    pairs += [[j, i] for i, j in pairs]
    return [sentences[at] for at in positions], {
        "shuffled_index": positions,
        "ground_truth": sorted(slots, key=positions.__getitem__),
        "pairs_list": pairs,
        "pairwise_labels": [int(positions[i] < positions[j]) for i, j in pairs],
        "passage_length": len(sentences),
        "pairs_num": len(pairs),
    }
