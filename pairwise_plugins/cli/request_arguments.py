"""The flags of `pairwise order` that make up its request."""

import argparse
from functools import partial

from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.request import Request
from pairwise_plugins.cli.arguments import non_negative, positive
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.text.paragraph import Paragraph

_CONSTRAINTS = ("first", "last", "before", "sources", "pins")


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that `read_request` reads, and `--merge`."""
    group = parser.add_argument_group("constraints", "An index counts a paragraph's input sentences from 0.")
    group.add_argument("--first", type=non_negative, metavar="I", help="start with sentence I")
    group.add_argument("--last", type=non_negative, metavar="I", help="end with sentence I")
    group.add_argument(
        "--before", type=_pair, action="append", metavar="I,J", help="put I somewhere before J; repeatable"
    )
    group.add_argument(
        "--pin",
        dest="pins",
        type=_pin,
        action="append",
        metavar="INDEX:POSITION",
        help="put this sentence at this position, from 0; repeatable",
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
    sources.add_argument(
        "--source-column",
        metavar="COLUMN",
        help="with a sentence a row: each source keeps the order of its rows, or of --order-by",
    )
    group.add_argument("--insert", metavar="SENTENCE", help="keep the order, and find this sentence's place")
    group = parser.add_argument_group("leaving sentences out", "The output says which were dropped, and why.")
    group.add_argument(
        "--drop-unrelated", action="store_true", help="those that probably do not belong with the rest"
    )
    group.add_argument("--drop-duplicates", action="store_true", help="those that only repeat another")
    group = parser.add_argument_group("more than the order")
    group.add_argument(
        "--confidence", action="store_true", help="the probability of the order and of each sentence's place"
    )
    group.add_argument("--top-k", type=positive, metavar="K", help="K orders, with their probabilities")
    group.add_argument(
        "--min-confidence",
        type=float,
        metavar="P",
        help="keep the input order where the model's has a probability below P",
    )
    group.add_argument("--labels", action="store_true", help="answer an exercise by its labels, as in BDAC")
    group.add_argument(
        "--explain", action="store_true", help="what ties each sentence to the one before (lapata models)"
    )


def constraint_facts(arguments: argparse.Namespace) -> dict[str, str]:
    """What a page says of the flags that bound its orders."""
    ends = {"first": arguments.first, "last": arguments.last}
    listed = [f"{index} {end}" for end, index in ends.items() if index is not None]
    listed += [f"{earlier} before {later}" for earlier, later in arguments.before or ()]
    listed += [f"{index} at position {position}" for index, position in arguments.pins or ()]
    if arguments.sources or arguments.merge or arguments.source_column:
        listed.append("each source in its own order")
    return {"Constraints": ", ".join(listed)} if listed else {}


def _two_numbers(mark: str, expected: str, text: str) -> tuple[int, int]:
    if text.count(mark) != 1:
        raise argparse.ArgumentTypeError(f"expected {expected}, as in 0{mark}2, not {text!r}")
    one, other = map(non_negative, text.split(mark))
    return one, other


_pair = partial(_two_numbers, ",", "two indices")
_pin = partial(_two_numbers, ":", "an index and a position")


def read_request(arguments: argparse.Namespace, *, confidence: bool) -> Request:
    """The command line's request, if its flags go together."""
    given = {name: value for name in _CONSTRAINTS if (value := getattr(arguments, name)) is not None}
    if arguments.insert is not None:
        searching = {"merge": arguments.merge, "decoder": arguments.decoder != "auto"}
        searching["decoder-option"] = arguments.decoder_option
        searching |= {"source-column": arguments.source_column, "labels": arguments.labels}
        searching["min-confidence"] = arguments.min_confidence is not None
        flags = ["pin" if name == "pins" else name for name in given]
        if others := [*flags, *(name for name, value in searching.items() if value)]:
            raise OptionError(f"--insert keeps the order and tries every place, so it takes no --{others[0]}")
        if not arguments.insert.strip():
            raise OptionError("--insert needs a sentence")
        try:
            Paragraph((arguments.insert,))
        except InputError:
            raise OptionError("--insert was given bytes that are not text in this locale") from None
    if arguments.unit and (arguments.merge or arguments.insert is not None):
        flag = "--merge" if arguments.merge else "--insert"
        raise OptionError(f"--unit moves a text's own units and adds none, unlike {flag}; leave one out")
    return Request(
        Constraints.read(**given),
        confidence=confidence,
        top_k=arguments.top_k or 1,
        new_sentence=arguments.insert,
        explain=arguments.explain,
        pair_probabilities=arguments.report is not None,
        min_confidence=arguments.min_confidence,
        source_field=arguments.source_column,
        position_field=arguments.order_by if arguments.source_column else None,
        exercise=arguments.labels,
        dates=arguments.dates,
        drop_unrelated=arguments.drop_unrelated,
        drop_duplicates=arguments.drop_duplicates,
    )
