"""Time ERSON against BERSON. Both are untrained, which does not change their work."""

import argparse
import statistics
import time
from collections.abc import Sequence

import torch

from pairwise_plugins import Orderer, create_host
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.encoders.catalog import BERT
from pairwise_plugins.hosts.warm_start import neural_host_class


def main(argv: Sequence[str] | None = None) -> None:
    """Print each system's paragraphs a second on one CPU thread, by the median of the process's own time."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--backbone", default=BERT)
    parser.add_argument("--paragraphs", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args(argv)
    torch.set_num_threads(1)
    paragraphs = load_corpus(arguments.corpus, split="validation", limit=arguments.paragraphs)
    options, defaults = {"backbone": arguments.backbone}, neural_host_class("berson").encoder_defaults
    orderers = {
        name: Orderer(create_host("berson", encoder=create_with_defaults(encoder, options, defaults)))
        for name, encoder in (("BERSON", "bert"), ("ERSON", "split"))
    }
    seconds: dict[str, list[float]] = {name: [] for name in orderers}
    # They take turns, so that both share any drift. The first round is a warm-up.
    for sample in [paragraphs[:1], *[paragraphs] * arguments.repeats]:
        for name, orderer in orderers.items():
            started = time.process_time()
            list(orderer.order_many(sample))
            seconds[name].append(time.process_time() - started)
    rates = {name: len(paragraphs) / statistics.median(times[1:]) for name, times in seconds.items()}
    for name, rate in rates.items():
        print(f"{name}: {rate:.2f} paragraphs a second, {rate / rates['BERSON']:.2f} times BERSON's")


if __name__ == "__main__":
    main()
