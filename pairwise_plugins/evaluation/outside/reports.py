"""The report on orders that no model of ours made."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from pairwise_plugins.data.rows.items import gold_paragraphs
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.evaluation.outside.answer_files import answers_in, read_answers
from pairwise_plugins.evaluation.outside.marking import (
    ON_INVALID,
    Mark,
    count_faults,
    lowest,
    mark_answers,
    positions_in,
    settle,
)
from pairwise_plugins.evaluation.outside.shuffling import numbered
from pairwise_plugins.evaluation.references import as_plain
from pairwise_plugins.evaluation.report import field_value, score_order, summarize
from pairwise_plugins.evaluation.rows import NO_VALUE, check_corpora, report_rows
from pairwise_plugins.evaluation.score_table import ParagraphScore
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.text.paragraph import Paragraph


def mark_file(
    corpora: Mapping[str, Sequence[Paragraph]],
    source: StrPath,
    on_invalid: str,
    *,
    column: str | None = None,
    encoding: str | None = None,
    by: str | None = None,
    is_part: bool = False,
) -> list[Mark]:
    """Mark a file of answers. Empty paragraphs have none, and are left out."""
    kept = {name: [one for one in numbered(corpus) if len(one)] for name, corpus in corpora.items()}
    answers = read_answers(source, [one for corpus in kept.values() for one in corpus], column, encoding)
    return mark_answers(kept, answers, on_invalid, by=by, is_part=is_part)


def report_marks(marks: Sequence[Mark], on_invalid: str, by: str | None = None) -> dict[str, Any]:
    """The report of `evaluate`, or of `evaluate_rows` for several corpora or with `by`, and `invalid`."""
    items = [repr((mark.corpus, mark.paragraph.id, mark.paragraph.sentences)) for mark in marks]
    answers = Counter(items)
    # Answers to one item resemble each other, as paragraphs of a document do, and are resampled together.
    scores = [
        replace(mark.score, document=mark.score.document or item) if answers[item] > 1 else mark.score
        for mark, item in zip(marks, items, strict=True)
    ]
    paragraphs = [mark.paragraph for mark in marks]
    invalid = {"invalid": count_faults([mark.fault for mark in marks], on_invalid)}
    if by is None and len({mark.corpus for mark in marks}) == 1:
        return summarize(scores, paragraphs, None, invalid=on_invalid) | invalid
    check_corpora({"": paragraphs}, by)
    names = [mark.corpus if by is None else field_value(mark.paragraph, by) or NO_VALUE for mark in marks]
    faults = defaultdict(list)
    for name, mark in zip(names, marks, strict=True):
        faults[name].append(mark.fault)
    report = report_rows(names, scores, paragraphs, None, by, invalid=on_invalid)
    for row in report["rows"]:
        row["invalid"] = count_faults(faults[row["name"]], on_invalid)
    return report | invalid


def evaluate_orders(
    predictions: Iterable[Any] | StrPath,
    references: Iterable[Any],
    *,
    on_invalid: str = "stop",
    by: str | None = None,
    answer_column: str | None = None,
) -> dict[str, Any]:
    """The report of `evaluate` for orders from anywhere.

    Args:
        predictions: One order a paragraph, first to last, as indices or as sentences; None if it is missing.
            If the references are records, these may be anything that `pairwise evaluate` reads as orders:
            letters, a model's reply, records with ids, or the path of a file.
        references: The true orders of the same items. Or records, such as those of `pairwise shuffle`.
        on_invalid: For a prediction that is not an order of its items: "stop", "wrong" to give it the lowest
            scores, or "repair". The report's `invalid` counts them.
        by: With records: a field of theirs or of the answers, for a row each as in `evaluate_rows`.
        answer_column: With records: the field that holds the answers, where several could.

    Raises:
        InputError: A prediction does not hold exactly the items of its reference, and `on_invalid` is "stop".

    Example:
        >>> evaluate_orders([[1, 0, 2, 3]], [[0, 1, 2, 3]])["accuracy"]
        0.5
        >>> item = {"id": 1, "sentences": ["He ate it.", "Tom baked a cake."], "key": [1, 0]}
        >>> report = evaluate_orders(["The order is B, A.", "BB"], [item, item], on_invalid="wrong")
        >>> report["pmr"], report["invalid"]["rate"]
        (0.5, 0.5)
    """
    check_choice("on_invalid", on_invalid, ON_INVALID)
    references = _as_list(references)
    if references and all(isinstance(one, Paragraph | Mapping) for one in references):
        return _evaluate_answers(predictions, references, on_invalid, by, answer_column)
    if by is not None:
        raise OptionError("by needs references that are records")
    orders = _as_list(predictions)
    missing = [order is None and on_invalid != "stop" for order in orders]
    predicted, gold = paired_orders(
        [[] if gap else one for one, gap in zip(orders, missing, strict=True)], references
    )
    scores: list[ParagraphScore] = []
    faults = []
    for index, (order, reference) in enumerate(zip(predicted, gold, strict=True)):
        if not reference and (not order or on_invalid != "stop"):
            continue
        positions, fault = settle(positions_in(order, reference) or None, len(reference), len(scores))
        try:
            values = score_order(
                order if on_invalid == "stop" else [reference[at] for at in positions], reference
            )
        except InputError as error:
            raise InputError(f"prediction {index}: {error}") from None
        scores.append(
            ParagraphScore(lowest(values) if fault and on_invalid == "wrong" else values, len(reference))
        )
        faults.append(fault)
    paragraphs = [Paragraph(tuple(map(str, reference))) for reference in gold if reference]
    policy = None if on_invalid == "stop" else on_invalid
    report = summarize(scores, paragraphs, None, invalid=policy) | {
        "empty_paragraphs": len(gold) - len(scores)
    }
    return report | ({"invalid": count_faults(faults, policy)} if policy else {})


def _evaluate_answers(
    predictions: Any, records: list[Any], on_invalid: str, by: str | None, column: str | None
) -> dict[str, Any]:
    gold = numbered(gold_paragraphs(records))
    corpora = {"the references": [paragraph for paragraph in gold if len(paragraph)]}
    check_corpora(corpora, None)
    if isinstance(predictions, str | os.PathLike):
        marks = mark_file(corpora, predictions, on_invalid, column=column, by=by)
    elif rows := [(f"prediction {index}", row) for index, row in enumerate(_as_list(predictions))]:
        answers = answers_in(rows, corpora["the references"], column)
        marks = mark_answers(corpora, answers, on_invalid, by=by)
    else:
        raise InputError(f"got 0 predictions for {len(gold)} references")
    return report_marks(marks, on_invalid, by) | {"empty_paragraphs": sum(not len(one) for one in gold)}


def paired_orders(
    predictions: object, references: object
) -> tuple[list[list[Hashable]], list[list[Hashable]]]:
    """Lists, arrays or tensors of orders as plain lists, if there are as many of one as of the other."""
    predicted, gold = ([*map(_as_order, _as_list(orders))] for orders in (predictions, references))
    if len(predicted) != len(gold):
        raise InputError(f"got {len(predicted)} predictions for {len(gold)} references")
    return predicted, gold


def _as_list(values: Any) -> list[Any]:
    values = as_plain(values)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError("expected a list of orders, each a list of indices or of sentences")
    return [*map(as_plain, values)]


def _as_order(values: Any) -> list[Hashable]:
    order = _as_list(values)
    if others := [type(item).__name__ for item in order if not isinstance(item, int | float | str)]:
        raise InputError(f"an order must hold indices or sentences, not values of type {others[0]}")
    return order
