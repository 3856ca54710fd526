"""Reading the files of predictions that `pairwise evaluate` writes, and pairing their paragraphs."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pairwise_plugins.answers.results import RECORD_FORMAT_VERSION
from pairwise_plugins.data.readers import read_paragraphs
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.report import field_value
from pairwise_plugins.evaluation.score_table import ParagraphScore
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.paragraph import Paragraph


class Predicted(NamedTuple):
    """A record with its number in the file, and its scores."""

    number: int
    record: Paragraph
    score: ParagraphScore


def read_paired(sources: Sequence[StrPath]) -> list[list[Predicted]]:
    """Each file's records, with the same paragraph at the same place in all."""
    files = [_read(source) for source in sources]
    for source, file in zip(sources, files, strict=True):
        if unpaired := [*sorted(files[0].keys() - file.keys()), *sorted(file.keys() - files[0].keys())]:
            has, lacks = (sources[0], source) if unpaired[0] in files[0] else (source, sources[0])
            identity, copy = unpaired[0]
            paragraph = f"the paragraph with id {json.loads(identity)[0]!r}"
            cause = f"{lacks} lacks {paragraph} in {has}, or has other sentences for it"
            if copy > 1:
                cause = f"{has} has more answers than {lacks} to {paragraph}"
            raise InputError(f"{cause}; a paired test needs the same paragraphs in both files")
    if not files[0]:
        raise InputError(f"{sources[0]} has no predictions")
    return [[file[key] for key in sorted(file)] for file in files]


def _read(source: StrPath) -> dict[tuple[str, int], Predicted]:
    """Records by the paragraph's id and sentences, and which copy of that paragraph it is."""
    records = {}
    copies: Counter[str] = Counter()
    for number, paragraph in enumerate(read_paragraphs(source, "jsonl"), 1):
        identity = json.dumps([paragraph.id, sorted(paragraph.sentences)])
        copies[identity] += 1
        score = _score(paragraph, f"{source}, record {number}")
        records[identity, copies[identity]] = Predicted(number, paragraph, score)
    # Several answers to one item are resampled together, as in the report of `evaluate`.
    for key, one in records.items():
        if copies[key[0]] > 1 and one.score.document is None:
            records[key] = one._replace(score=replace(one.score, document=key[0]))
    return records


def _score(record: Paragraph, where: str) -> ParagraphScore:
    version, values = record.annotations.get("format_version", 1), record.annotations.get("metrics")
    if type(version) is not int or version > RECORD_FORMAT_VERSION:
        raise InputError(f"{where} has format version {version!r}; upgrade pairwise-plugins")
    if not isinstance(values, dict):
        raise InputError(
            f"{where} has no metrics, so pairwise evaluate did not write it; only its files can be compared. "
            "To make one, evaluate the corpus with this file as the orders, "
            "and write the predictions under the name of a new file"
        )
    for name, value in values.items():
        if name in METRICS and (type(value) not in (int, float) or not -1 <= value <= 1):
            raise InputError(f"{where}: {name} must be a number from -1 to 1, not {value!r}")
    return ParagraphScore(values, len(record), document=field_value(record, "document"))
