"""Train tiny models from scratch to rank passages for a query, with and without it, and score them.

python scripts/query_ranking.py [--seeds 0 1 2]
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from pairwise_plugins import Orderer
from pairwise_plugins.backbones.tiny import tiny_backbone
from pairwise_plugins.data import Paragraph
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.training import TrainingConfig, train

TOWNS = ("york", "leeds", "bath", "derby", "dover", "hull")
# Each scale runs from its least to its most, and a query asks for one of its two ends.
SCALES = {
    ("cheapest", "dearest"): ("free", "cheap", "pricey", "costly"),
    ("smallest", "largest"): ("tiny", "small", "big", "huge"),
    ("newest", "oldest"): ("new", "recent", "old", "ancient"),
}
WORDS = [*TOWNS, "which", "is", "in", *(word for ends, scale in SCALES.items() for word in (*ends, *scale))]
#: Each host with the encoder that it usually has, and its updates.
MODELS = {"berson": ("bert", 300), "crf": ("joint", 1200)}
TRAINING_SIZE, TEST_SIZE = 4000, 500


def make_examples(count: int, seed: int) -> list[Paragraph]:
    """Four passages such as "cheap huge old in york", ranked for a query such as "which is largest?".

    The passages are drawn before the query, so without it an order is as likely as its reverse.
    No two examples have the same passages.
    """
    rng = random.Random(seed)
    examples: dict[frozenset[str], Paragraph] = {}
    while len(examples) < count:
        features = zip(*(rng.sample(scale, 4) for scale in SCALES.values()), strict=True)
        passages = [f"{' '.join(words)} in {rng.choice(TOWNS)}" for words in features]
        ends, scale = rng.choice(list(SCALES.items()))
        wanted = rng.choice(ends)
        ranked = [passage for word in scale for passage in passages if word in passage.split()]
        if wanted == ends[1]:
            ranked.reverse()
        examples[frozenset(passages)] = Paragraph(tuple(ranked), context=f"which is {wanted}?")
    return list(examples.values())


def train_and_score(host: str, folder: Path, *, context_length: int, seed: int) -> dict[str, Any]:
    """The report on examples that training never saw."""
    encoder, steps = MODELS[host]
    examples = make_examples(TRAINING_SIZE + TEST_SIZE, seed)
    config = TrainingConfig(
        train=examples[TEST_SIZE:],
        output=folder / "model",
        host=host,
        encoder=encoder,
        backbone=tiny_backbone(folder / "backbone", words=WORDS, hidden_size=32, seed=seed),
        context_length=context_length,
        max_steps=steps,
        batch_size=16,
        learning_rate=5e-3,
        warmup=0.1,
        dropout=0,
        seed=seed,
        cpu=True,
    )
    orderer = Orderer.from_pretrained(train(config).output, backend="torch", device="cpu")
    return evaluate(orderer, examples[:TEST_SIZE])


def main() -> None:
    """Print a row of Markdown for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| Host | Encoder | Reads the query | Seed | Kendall's tau | Exact match (%) | CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    for host, (encoder, _) in MODELS.items():
        for length in (8, 0):
            for seed in arguments.seeds:
                started = time.process_time()
                with tempfile.TemporaryDirectory() as folder:
                    report = train_and_score(host, Path(folder), context_length=length, seed=seed)
                print(
                    f"| `{host}` | `{encoder}` | {'yes' if length else 'no'} | {seed} | {report['tau']:.3f} "
                    f"| {100 * report['pmr']:.1f} | {time.process_time() - started:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
