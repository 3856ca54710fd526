"""The `lapata` host: Lapata, "Probabilistic Text Structuring" (ACL 2003)."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pairwise_plugins.answers.results import Link
from pairwise_plugins.checkpoint import Checkpoint, writing_checkpoint
from pairwise_plugins.checkpoints.format import CONFIG_FILE, WEIGHTS_FILE
from pairwise_plugins.data import Paragraph
from pairwise_plugins.errors import CheckpointError, InputError, OptionError
from pairwise_plugins.host import Capabilities, Scores
from pairwise_plugins.lapata.cache import ParsingWarning
from pairwise_plugins.lapata.counts import Counts
from pairwise_plugins.lapata.features import feature_set_names, relation_of
from pairwise_plugins.lapata.parsing import PARSER_VARIABLE, Parser, find_model
from pairwise_plugins.lapata.sentences import Sentence, from_parse, from_texts
from pairwise_plugins.lapata.smoothing import SMOOTHINGS
from pairwise_plugins.lapata.transitions import SCORES, Transitions
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice, check_count, check_known, option_names
from pairwise_plugins.text.presentation import clean

_GIVEN_PARSES = "CoNLL-U"


class LapataHost:
    """Orders sentences by how often their features followed each other; docs/lapata.md has the options."""

    capabilities = Capabilities(pair_probabilities=False, explanations=True, fitting=True)
    spec: dict[str, Any] | None = None

    def __init__(
        self,
        features: str | Sequence[str] = "tensed-verbs+nouns+dependencies",
        score: str = "pmi",
        smoothing: str = "absolute",
        min_count: int = 1,
        relations_per_million: float = 1.0,
        parser: StrPath | None = None,
    ) -> None:
        self._sets = feature_set_names(features)
        check_choice("score", score, SCORES)
        check_choice("smoothing", smoothing, SMOOTHINGS)
        check_count("min_count", min_count)
        cut: object = relations_per_million
        if isinstance(cut, bool) or not isinstance(cut, int | float) or not 0 <= cut < 1e6:
            raise OptionError(
                f"relations_per_million must be a number from 0 to below a million, not {cut!r}"
            )
        if not isinstance(parser, str | os.PathLike | None):
            raise OptionError(f"parser must be the name or folder of a spaCy model, not {parser!r}")
        if parser and Path(parser).expanduser().is_dir():
            parser = Path(parser).expanduser().resolve()  # the saved model will be used from other folders
        self._options: dict[str, Any] = {
            "features": "+".join(self._sets),
            "score": score,
            "smoothing": smoothing,
            "min_count": int(min_count),
            "relations_per_million": float(cut),
            "parser": str(parser) if parser else None,
        }
        self.history: list[dict[str, Any]] = []
        self._fitted: Transitions | None = None
        self._warned_of: set[str] = set()

    def fit(self, paragraphs: Sequence[Paragraph]) -> None:
        """Count the features of paragraphs that are in their true order, forgetting any earlier counts."""
        texts = self._read(paragraphs)
        sentences = [sentence for text in texts for sentence in text]
        occurrences = Counter(chain.from_iterable(sentence.features for sentence in sentences))
        relations: Counter[str | None] = Counter()
        for feature, count in occurrences.items():
            relations[relation_of(feature)] += count
        cut = self._options["relations_per_million"] * sum(sentence.words for sentence in sentences) / 1e6
        known = [
            feature
            for feature, count in occurrences.items()
            if count >= self._options["min_count"]
            and ((relation := relation_of(feature)) is None or relations[relation] > cut)
        ]
        if not known:
            remedy = "lower min_count or relations_per_million" if occurrences else "are its parses complete?"
            raise InputError(f"the corpus leaves no {self._options['features']} features to count; {remedy}")
        features = [[sentence.features for sentence in text] for text in texts]
        self._use(Counts.of(features, known, self._parsers_of(paragraphs)))

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """Each paragraph's transition scores."""
        return [
            Scores(
                potentials=self._transitions.scores([sentence.features for sentence in text]),
                truncated=sum(sentence.truncated for sentence in text),
            )
            for text in self._read_for_use(paragraphs)
        ]

    def explain(self, paragraph: Paragraph, top: int) -> list[list[Link]]:
        """For each sentence where it stands, the `top` (previous feature, feature, contribution) triples.

        The contributions of all of a transition's pairs sum to its score.
        """
        check_count("top", top)
        features = [sentence.features for sentence in self._read_for_use([paragraph])[0]]
        steps = zip([None, *features], features, strict=False)
        return [self._transitions.reasons(previous, sentence, top) for previous, sentence in steps]

    def save(self, folder: Path) -> None:
        """Write a complete checkpoint. The parser is named in it, not copied."""
        counts = self._transitions.counts
        host = {"name": self.spec["name"] if self.spec else "lapata", "options": self._options}
        with writing_checkpoint(Checkpoint(folder, host, history=self.history)) as staging:
            counts.save(staging / WEIGHTS_FILE)

    @classmethod
    def load(
        cls, checkpoint: Checkpoint, *, device: str | None, dtype: str | None, local_files_only: bool
    ) -> Self:
        """Rebuild what `save` wrote. Counts have no device or dtype, and nothing is downloaded."""
        try:
            check_known(checkpoint.host["options"], option_names(cls), "the lapata host")
            host = cls(**checkpoint.host["options"])
        except OptionError as error:
            raise CheckpointError(f"{checkpoint.folder / CONFIG_FILE}: {error}") from None
        host.spec, host.history = checkpoint.host, checkpoint.history
        host._use(Counts.load(checkpoint.folder / WEIGHTS_FILE))
        return host

    def _use(self, counts: Counts) -> None:
        self._fitted = Transitions(counts, self._options["smoothing"], self._options["score"])

    @property
    def _transitions(self) -> Transitions:
        if self._fitted is None:
            raise OptionError("this lapata host has no counts yet; fit it, or load a trained model")
        return self._fitted

    @cached_property
    def _parser(self) -> Parser:
        model = self._options["parser"]
        if model and self._fitted is not None:
            try:
                find_model(model)
            except OptionError:
                # The model was trained on another machine, whose folders mean nothing here.
                if os.environ.get(PARSER_VARIABLE) or not model.isidentifier():
                    return Parser()
        return Parser(model)

    def _parsers_of(self, paragraphs: Sequence[Paragraph]) -> list[str]:
        return sorted(
            {_GIVEN_PARSES if text.parses else self._parser.name for text in paragraphs if len(text)}
        )

    def _read_for_use(self, paragraphs: Sequence[Paragraph]) -> list[list[Sentence]]:
        trained_on = self._transitions.counts.parsers
        for name in set(self._parsers_of(paragraphs)) - {*trained_on, *self._warned_of}:
            self._warned_of.add(name)
            warnings.warn(
                f"this model was trained on parses from {' and '.join(trained_on)} and now reads those from "
                f"{name}; if their labels differ, it will know fewer features",
                ParsingWarning,
                stacklevel=2,
            )
        return self._read(paragraphs)

    def _read(self, paragraphs: Sequence[Paragraph]) -> list[list[Sentence]]:
        """Each sentence's features, from its paragraph's own parses if there are any."""
        unparsed = [clean(sentence) for text in paragraphs if not text.parses for sentence in text.sentences]
        parsed = from_texts(unparsed, self._sets, self._parser) if unparsed else {}
        return [
            [from_parse(parse, self._sets) for parse in text.parses]
            if text.parses
            else [parsed[clean(sentence)] for sentence in text.sentences]
            for text in paragraphs
        ]
