from collections import Counter

import numpy as np
import pytest

from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import plan_epoch, prediction_batches, training_example
from pairwise_plugins.text.presentation import present

CORPUS = [Paragraph(tuple("x" * (1 + n % 7) for _ in range(2 + n % 5))) for n in range(103)]


def plan(**options):
    return plan_epoch(
        CORPUS, **{"batch_size": 4, "max_sentences": 20, "bucket": False, "seed": 0, "epoch": 0, **options}
    )


@pytest.mark.parametrize("bucket", [False, True])
def test_an_epoch_has_each_paragraph_once(bucket):
    batches = plan(bucket=bucket)
    assert sorted(index for batch in batches for index in batch) == list(range(103))
    assert [len(batch) for batch in batches] == [4] * 25 + [3]
    assert batches == plan(bucket=bucket)
    assert plan(bucket=bucket, epoch=1) != batches != plan(bucket=bucket, seed=1)


def test_bucketing_joins_paragraphs_of_one_length():
    def spread(batches):
        return np.mean([np.ptp([len(CORPUS[index]) for index in batch]) for batch in batches])

    assert spread(plan(bucket=True)) < 0.4 < 2 < spread(plan())


def test_crops_are_contiguous_and_shuffled_evenly():
    paragraph, starts, shuffles = Paragraph(tuple("abcdefg")), set(), Counter()
    for epoch in range(600):
        example = training_example(paragraph, max_sentences=3, seed=0, epoch=epoch, index=0)
        text = "".join(
            sentence for _, sentence in sorted(zip(example.positions, example.sentences, strict=True))
        )
        starts.add("abcdefg".index(text))
        shuffles[tuple(example.positions)] += 1
    assert starts == {0, 1, 2, 3, 4}
    assert len(shuffles) == 6
    assert min(shuffles.values()) > 70


def test_a_long_paragraph_is_not_batched_with_others():
    short, long = Paragraph(("a", "b")), Paragraph(("a",) * 100)
    assert [len(batch) for batch in prediction_batches([short] * 4 + [long] + [short] * 2, 3)] == [3, 1, 1, 2]


def test_presentation_cleans_text_and_maps_answers_back():
    presentation = present(Paragraph(("c", " e\u0301  b\n", "a", "d")))
    assert sorted(presentation.shown.sentences) == ["a", "c", "d", "é b"]
    assert presentation.restore_order(np.argsort(presentation.shown.sentences)) == [2, 0, 3, 1]
    rows = np.add.outer(np.array(presentation.origins) * 10.0, presentation.origins)
    assert presentation.restore_matrix(rows).tolist() == [[10 * i + j for j in range(4)] for i in range(4)]
