"""What `pairwise order` can be asked: its flags, their checks, and the answer for each paragraph."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import tee
from typing import Any, Self

from pairwise_plugins.answers.asking import check_top_k
from pairwise_plugins.answers.constraints import Constraints, requirements
from pairwise_plugins.cli.arguments import positive
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.orderer import Alternative, Orderer, Ordering, check_decodable
from pairwise_plugins.text.limits import MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.answer import Answer

_CONSTRAINTS = ("first", "last", "before", "sources")


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that `Request.read` reads, and `--merge`."""
    group = parser.add_argument_group("constraints", "An index counts a paragraph's input sentences from 0.")
    group.add_argument("--first", type=_index, metavar="I", help="start with sentence I")
    group.add_argument("--last", type=_index, metavar="I", help="end with sentence I")
    group.add_argument(
        "--before", type=_pair, action="append", metavar="I,J", help="put I somewhere before J; repeatable"
    )
    sources = group.add_mutually_exclusive_group()
    sources.add_argument(
        "--sources",
        type=lambda text: [label.strip() for label in text.split(",")],
        metavar="A,A,B,...",
        help="a label for each sentence; those with the same label keep their order",
    )
    sources.add_argument(
        "--merge", action="store_true", help="make one text of all the paragraphs, each keeping its own order"
    )
    group.add_argument("--insert", metavar="SENTENCE", help="keep the order, and find this sentence's place")
    group = parser.add_argument_group("more than the order")
    group.add_argument(
        "--confidence", action="store_true", help="the probability of the order and of each sentence's place"
    )
    group.add_argument("--top-k", type=positive, metavar="K", help="K orders, with their probabilities")
    group.add_argument(
        "--explain", action="store_true", help="what ties each sentence to the one before (lapata models)"
    )


def constraint_facts(arguments: argparse.Namespace) -> dict[str, str]:
    """What a page says of the flags that bound its orders."""
    ends = {"first": arguments.first, "last": arguments.last}
    listed = [f"{index} {end}" for end, index in ends.items() if index is not None]
    listed += [f"{earlier} before {later}" for earlier, later in arguments.before or ()]
    if arguments.sources or arguments.merge:
        listed.append("each source in its own order")
    return {"Constraints": ", ".join(listed)} if listed else {}


def _index(text: str) -> int:
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"expected a sentence's index, a whole number from 0, not {text!r}")
    return int(text)


def _pair(text: str) -> tuple[int, int]:
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError(f"expected two indices, as in 0,2, not {text!r}")
    earlier, later = map(_index, text.split(","))
    return earlier, later


@dataclass(frozen=True)
class Request:
    """What to find out about every paragraph. `constraints` are keywords of `Orderer.order`."""

    constraints: dict[str, Any]
    new_sentence: str | None
    confidence: bool
    top_k: int
    explain: bool
    pair_probabilities: bool

    @classmethod
    def read(cls, arguments: argparse.Namespace, *, confidence: bool) -> Self:
        """The command line's request, if its flags go together."""
        given = {name: value for name in _CONSTRAINTS if (value := getattr(arguments, name)) is not None}
        if arguments.insert is not None:
            searching = {"merge": arguments.merge, "decoder": arguments.decoder != "auto"}
            searching["decoder-option"] = arguments.decoder_option
            if others := [*given, *(name for name, value in searching.items() if value)]:
                raise OptionError(
                    f"--insert keeps the order and tries every place, so it takes no --{others[0]}"
                )
            if not arguments.insert.strip():
                raise OptionError("--insert needs a sentence")
            try:
                Paragraph((arguments.insert,))
            except InputError:
                raise OptionError("--insert was given bytes that are not text in this locale") from None
        check_top_k(top_k := arguments.top_k or 1)
        return cls(
            given, arguments.insert, confidence, top_k, arguments.explain, arguments.report is not None
        )

    def check(self, paragraph: Paragraph, decoder: Decoder) -> None:
        """Refuse, with no model, a paragraph that cannot be answered."""
        check_decodable(self._whole(paragraph), decoder, **self.constraints)

    def __call__(self, orderer: Orderer, paragraphs: Iterable[Paragraph]) -> Iterator[Answer]:
        """Answer lazily, in input order."""
        if self.new_sentence is not None:
            yield from (self._insert(orderer, paragraph, self.new_sentence) for paragraph in paragraphs)
            return
        asked, kept = tee(paragraphs)
        found = orderer.order_many(asked, **self.constraints, confidence=self.confidence, top_k=self.top_k)
        for ordering, paragraph in zip(found, kept, strict=True):
            yield self._answer(orderer, paragraph, ordering)

    def _whole(self, paragraph: Paragraph) -> Paragraph:
        if self.new_sentence is None:
            return paragraph
        return Paragraph((*paragraph.sentences, self.new_sentence), paragraph.id)

    def _answer(self, orderer: Orderer, paragraph: Paragraph, ordering: Ordering) -> Answer:
        if not self.pair_probabilities:
            ordering = replace(ordering, pair_probabilities=None)
        if not self.explain:
            return Answer(ordering)
        parses = paragraph.parses and tuple(paragraph.parses[index] for index in ordering.indices)
        return Answer(
            ordering, orderer.explain(Paragraph(tuple(ordering.sentences), paragraph.id, parses=parses))
        )

    def _insert(self, orderer: Orderer, paragraph: Paragraph, sentence: str) -> Answer:
        whole, count = self._whole(paragraph), len(paragraph)
        insertion = orderer.insert(paragraph, sentence)
        chances = insertion.probabilities
        ranked = sorted(range(count + 1), key=lambda position: -chances[position])[: self.top_k]
        alternatives = []
        for position in filter(chances.__getitem__, ranked):
            indices = [*range(position), count, *range(position, count)]
            alternatives.append(
                Alternative(indices, [whole.sentences[i] for i in indices], chances[position])
            )
        ordering = Ordering(
            alternatives[0].indices,
            insertion.sentences,
            paragraph.id,
            insertion.truncated,
            orderer.order(whole, decoder="greedy").pair_probabilities if self.pair_probabilities else None,
            probability=insertion.probability,
            alternatives=alternatives,
            confidence_kind=insertion.confidence_kind,
            calibrated=insertion.calibrated,
            annotations=paragraph.annotations,
            mostly_unknown=insertion.mostly_unknown,
        )
        return replace(self._answer(orderer, whole, ordering), insertion=insertion)


def check_mergeable(paragraph: Paragraph) -> None:
    """Refuse a record whose own constraints would be lost."""
    if requirements(paragraph, Constraints()) is not None:
        raise InputError('--merge takes no "constraints" from records; give them as flags')


def merged(paragraphs: Iterable[Paragraph]) -> tuple[Paragraph, list[int]]:
    """One paragraph of all the sentences, and the number of each one's source."""
    parts: list[Paragraph] = []
    sources: list[int] = []
    records = []
    for number, part in enumerate(paragraphs):
        indices = list(range(len(sources), len(sources) + len(part)))
        records.append({"id": part.id, "indices": indices, "fields": dict(part.annotations)})
        parts.append(part)
        sources += [number] * len(part)
        if len(sources) > MAX_SENTENCES:
            raise InputError(
                f"--merge would make a text of more than the limit of {MAX_SENTENCES:,} sentences"
            )
    sentences = tuple(sentence for part in parts for sentence in part.sentences)
    parses = tuple(parse for part in parts for parse in part.parses or ())
    complete = parses if len(parses) == len(sentences) else None
    return Paragraph(sentences, "merged", {"merged": records}, complete), sources
