"""A noisy host without torch, for sentences that start with their gold position."""

import os
import zlib
from pathlib import Path

import numpy as np

from pairwise_plugins.checkpoint import Checkpoint, writing_checkpoint
from pairwise_plugins.host import Capabilities, Scores


class ToyHost:
    capabilities = Capabilities(fitting=True)
    spec = None

    def __init__(self, noise=1.0, pairs=True, trouble=None):
        self.noise, self.pairs, self.trouble, self.history = noise, pairs, trouble, []

    def fit(self, paragraphs):
        log = Path(os.environ["TOY_LOG"])
        is_first = self.trouble not in log.read_text().split() if self.trouble else False
        with log.open("a") as stream:
            stream.write(f"{self.trouble or self.noise}\n")
        if is_first and self.trouble == "exit":
            os._exit(9)
        if is_first:
            raise RuntimeError({"memory": "CUDA out of memory", "error": "it broke"}[self.trouble])

    def score_paragraphs(self, paragraphs):
        predictions = []
        for paragraph in paragraphs:
            places = np.array([int(sentence.split()[0]) for sentence in paragraph.sentences])
            rng = np.random.default_rng(zlib.crc32(" ".join(paragraph.sentences).encode()))
            logits = np.sign(places - places[:, None]) + self.noise * rng.normal(size=(len(places),) * 2)
            matrix = 1 / (1 + np.exp(-logits.astype(np.float32).astype(float)))
            if self.pairs:
                predictions.append(Scores(matrix))
            else:
                predictions.append(Scores(own_search=lambda decoder, matrix=matrix: decoder(matrix)))
        return predictions

    def save(self, folder):
        with writing_checkpoint(Checkpoint(folder, host=self.spec)):
            pass

    @classmethod
    def load(cls, checkpoint, **_):
        return cls(**checkpoint.host["options"])
