import random
from itertools import pairwise

from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import prediction_batches


def test_batches_are_as_full_as_the_limits_on_count_pairs_and_text_allow():
    def fits(batch):
        characters = sum(len(sentence) for paragraph in batch for sentence in paragraph.sentences)
        return len(batch) <= 20 and len(batch) * max(map(len, batch)) ** 2 <= 8192 and characters <= 2**18

    rng = random.Random(0)
    shapes = rng.choices(
        [(2, 10), (5, 50), (30, 50), (100, 10), (2, 50_000), (3, 100_000)], [60, 60, 3, 1, 9, 1], k=900
    )
    paragraphs = [Paragraph(("a" * length,) * count) for count, length in shapes]
    batches = list(prediction_batches(paragraphs, 20))
    assert [paragraph for batch in batches for paragraph in batch] == paragraphs
    assert all(fits(batch) or len(batch) == 1 for batch in batches)
    assert not any(fits([*batch, following[0]]) for batch, following in pairwise(batches))
