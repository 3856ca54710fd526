"""Evaluation on corpus files, which are read and checked before any model loads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.answers.scoring import check_paragraph
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.outside.marking import ON_INVALID, Mark
from pairwise_plugins.evaluation.outside.reports import mark_file, report_marks
from pairwise_plugins.evaluation.overlap import overlap, overlap_records
from pairwise_plugins.evaluation.references import reference_orders
from pairwise_plugins.evaluation.report import OnPrediction, OrderMany, evaluate_with
from pairwise_plugins.evaluation.rows import check_corpora, evaluate_rows_with
from pairwise_plugins.host import history_of
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph


@dataclass(frozen=True)
class Evaluation:
    """A `report` as `evaluate` or `evaluate_rows` gives it, its `warnings`, and any answers' `marks`."""

    report: dict[str, Any]
    warnings: list[str]
    marks: Sequence[Mark] = ()


class CorpusFiles:
    """Test sets that are read once, to score any number of models or files of orders.

    Args:
        files: Corpus files or hub data sets, with paragraphs in their true order. Several get a row each.
        limit: Use each file's first paragraphs.
        decoder: Refuse now any paragraph that this decoder cannot order.
        reading: As for `read_paragraphs`.

    Raises:
        InputError: A file has a bad record, or no sentence.
    """

    def __init__(
        self,
        files: Iterable[StrPath],
        *,
        limit: int | None = None,
        decoder: Decoder | None = None,
        **reading: Any,
    ) -> None:
        def check(paragraph: Paragraph) -> None:
            check_paragraph(paragraph, decoder)
            reference_orders(paragraph)

        names = [str(file) for file in files]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise OptionError(f"{repeated[0]} is named twice, and would count twice in the mean")
        self._limit, self._reading = limit, reading
        self.corpora = {
            name: load_corpus(name, split="test", limit=limit, check=check, **reading) for name in names
        }
        check_corpora(self.corpora, None)

    def evaluate(
        self,
        orderer: Orderer,
        *,
        by: str | None = None,
        on_prediction: OnPrediction | None = None,
        order_many: OrderMany | None = None,
    ) -> Evaluation:
        """Score a model, as `evaluate_rows` does. To share the work, pass `Workers.order_many`."""
        history = history_of(orderer.scorer)
        seen = {
            name: overlap(history, paragraphs, name, limit=self._limit, **self._reading)
            for name, paragraphs in self.corpora.items()
        }
        warnings = [
            f"{name}: the model was {use}, so these scores overstate how it does on new text"
            for name, use in seen.items()
            if use
        ]
        sizes = [len(one) for paragraphs in self.corpora.values() for one in paragraphs if len(one)]
        tally, decoder, model = Tally(), orderer.decoder, orderer.signature_name

        def order(paragraphs: list[Paragraph]) -> Iterable[Ordering]:
            if order_many is None:
                return tally.counting(Request().orderings(orderer, paragraphs))
            return tally.counting(order_many(paragraphs))

        with tqdm(total=len(sizes), unit="paragraph", disable=None, leave=False) as bar:

            def record(prediction: dict[str, Any]) -> None:
                bar.update()
                if on_prediction is not None:
                    on_prediction(prediction)

            if len(self.corpora) > 1 or by is not None:
                report = evaluate_rows_with(order, decoder, self.corpora, by, record, model)
            else:
                [paragraphs] = self.corpora.values()
                report = evaluate_with(order, decoder, paragraphs, record, model)
        report["overlap"] = overlap_records(seen)
        return Evaluation(report, warnings + tally.messages() + _size_warnings(report, sizes))

    def evaluate_orders(
        self,
        orders: StrPath,
        *,
        on_invalid: str = "stop",
        by: str | None = None,
        answer_column: str | None = None,
        on_prediction: OnPrediction | None = None,
    ) -> Evaluation:
        """Score a file of answers, with the options of the function `evaluate_orders`."""
        check_choice("on_invalid", on_invalid, ON_INVALID)
        marks = mark_file(
            self.corpora,
            orders,
            on_invalid,
            column=answer_column,
            encoding=self._reading.get("encoding"),
            by=by,
            is_part=self._limit is not None,
        )
        report = report_marks(marks, on_invalid, by)
        report["empty_paragraphs"] = sum(len(one) == 0 for corpus in self.corpora.values() for one in corpus)
        if on_prediction is not None:
            for mark in marks:
                on_prediction(mark.record(corpus=mark.corpus) if len(self.corpora) > 1 else mark.record())
        warnings = []
        if count := report["invalid"]["count"]:
            warnings.append(
                f"invalid answers: {count:,} of {len(marks):,}, under {spell('on_invalid', on_invalid)}"
            )
        warnings += _size_warnings(report, [len(mark.paragraph) for mark in marks])
        return Evaluation(report, warnings, marks)


def _size_warnings(report: dict[str, Any], sizes: list[int]) -> list[str]:
    warnings = []
    if report["empty_paragraphs"]:
        warnings.append(f"paragraphs left out for having no sentence: {report['empty_paragraphs']}")
    if single := sizes.count(1):
        warnings.append(
            f"paragraphs of one sentence, which count as perfect: {single} of {report['paragraphs']}"
        )
    return warnings
