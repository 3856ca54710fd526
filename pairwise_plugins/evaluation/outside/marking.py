"""Marking answers: finding each one's item, and settling those that are not an order of its sentences."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.data.records import excerpt
from pairwise_plugins.data.rows.answer_keys import SHUFFLED
from pairwise_plugins.data.rows.columns import as_digits, key
from pairwise_plugins.data.rows.items import Item
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.outside.answer_files import Answer, id_text
from pairwise_plugins.evaluation.outside.notation import Named, Question, first_number
from pairwise_plugins.evaluation.references import score_references
from pairwise_plugins.evaluation.report import field_value, score_order
from pairwise_plugins.evaluation.score_table import ParagraphScore
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph

logger = logging.getLogger(__name__)

ON_INVALID = ("stop", "wrong", "repair")
#: What can be wrong with an answer. It is counted under the first that applies.
FAULTS = {
    "missing": "is missing",
    "unreadable": "gives no order, or several",
    "unknown": "names something that is not one of the sentences",
    "repeated": "repeats a sentence",
    "dropped": "drops a sentence",
}


@dataclass(frozen=True)
class Mark:
    """A marked answer. `order` lists true positions, and is whole even if the answer had a `fault`."""

    corpus: str
    paragraph: Paragraph
    answer: Answer
    order: list[int]
    fault: str | None
    score: ParagraphScore

    def record(self, **extra: str) -> dict[str, Any]:
        """As a line of a predictions file."""
        sentences, fields = [self.paragraph.sentences[at] for at in self.order], self.paragraph.annotations
        ordering = Ordering(self.order, sentences, self.paragraph.id, annotations=fields)
        return {**ordering.record(None, **extra, invalid=self.fault), "metrics": self.score.values}


def settle(named: Named | None, size: int, seed: int) -> tuple[list[int], str | None]:
    """A whole order from the true positions that an answer names, and the answer's fault if it has one.

    The first mention of each sentence counts. The others follow at random, so that the gold cannot leak.
    """
    kept = [position for position in dict.fromkeys(named or ()) if position is not None]
    found = (named is None, not kept, None in (named or ()), len(kept) < len(named or ()), len(kept) < size)
    fault = next((name for name, applies in zip(FAULTS, found, strict=True) if applies), None)
    rng = random.Random(seed)
    rest = sorted(sorted(set(range(size)) - set(kept)), key=lambda _: rng.random())
    return kept + rest, fault if size > 1 else None  # one sentence has one order, whatever was said


def positions_in(order: Sequence[Hashable], gold: Sequence[Hashable]) -> Named:
    """Where each item of `order` stands in `gold`. Equal items take their places in turn."""
    places = defaultdict(list)
    for position, item in reversed(list(enumerate(gold))):
        places[item].append(position)
    first = {item: positions[-1] for item, positions in places.items()}
    return [places[item].pop() if places[item] else first.get(item) for item in order]


def lowest(values: Mapping[str, float]) -> dict[str, float]:
    """What a wrong answer scores. The references' agreement does not depend on the answer."""
    return {
        name: value if name == "reference_agreement" else METRICS[name].worst
        for name, value in values.items()
    }


def count_faults(faults: Sequence[str | None], policy: str) -> dict[str, Any]:
    """A report's `invalid`."""
    counts, total = Counter(faults), sum(fault is not None for fault in faults)
    return {
        "policy": policy,
        "count": total,
        "rate": total / len(faults),
        **{one: counts[one] for one in FAULTS},
    }


def mark_answers(
    corpora: Mapping[str, Sequence[Paragraph]],
    answers: Sequence[Answer],
    on_invalid: str = "stop",
    *,
    by: str | None = None,
    is_part: bool = False,
) -> list[Mark]:
    """Mark every answer, and every item that lacks one, in the order of the items.

    If `by` is a field that tells several answers to an item apart, each of its values owes an answer to every
    item. With `is_part`, the corpora were cut short, so answers to other items are expected.
    """
    check_choice("on_invalid", on_invalid, ON_INVALID)
    items = [(name, at, Question(one)) for name, corpus in corpora.items() for at, one in enumerate(corpus)]
    given = _by_item(items, answers, on_invalid, is_part)
    pairs = [(item[2], one) for item, found in zip(items, given, strict=True) for one in found]
    first = first_number((question, one.value) for question, one in pairs if one.key is None)
    _check_numbering(pairs, first)
    _check_copies(pairs)
    respondents = _respondents(items, given, by)
    _check_repeats(items, given, by if respondents else None)
    # An item that nobody answered counts as missing once for each respondent.
    fewest = min((len(found) for found in given if found), default=1)
    column = next((name for one in answers for name in one.fields if by and key(name) == key(by)), "")
    is_shuffled = 2 * sum(item[2].positions != sorted(item[2].positions) for item in items) > len(items)
    marks = []
    for (corpus, seed, question), found in zip(items, given, strict=True):
        answered = {_field(answer, by) for answer in found}
        absent = [Answer(f"{by} {excerpt(who)}", None, None, {column: who}) for who in respondents - answered]
        expected = [*found, *sorted(absent, key=str)]
        if not expected:
            expected = [Answer(corpus, None, None)] * fewest
        for answer in expected:
            named = _positions(question, answer, first)
            # An abstention keeps the order of its input, which is an answer only if that was the shuffle.
            if _has_abstained(answer) and not (is_shuffled and named == question.positions):
                answer, named = replace(answer, where=f"{answer.where}, an abstention", value=None), None
            order, fault = settle(named, question.size, seed)
            if fault and on_invalid == "stop":
                shown = "" if answer.value is None else f" ({excerpt(answer.value)})"
                raise InputError(
                    f"{answer.where}: the answer to item {question.paragraph.id!r}{shown} {FAULTS[fault]}; "
                    f"to go on, pass {spell('on_invalid', 'wrong')} or {spell('on_invalid', 'repair')}"
                )
            marks.append(_mark(corpus, question.paragraph, answer, order, fault, on_invalid, by))
    return marks


def _mark(
    corpus: str,
    gold: Paragraph,
    answer: Answer,
    order: list[int],
    fault: str | None,
    policy: str,
    by: str | None,
) -> Mark:
    sentences = [gold.sentences[position] for position in order]
    values = score_order(sentences, gold.sentences) | score_references(sentences, gold)
    values = lowest(values) if fault and policy == "wrong" else values
    # The answer's fields go into its record, but not what it says about the order or was marked as before.
    skipped = ("sentences", "indices", "metrics", "key", "invalid", "format_version", "truncated", "corpus")
    fields = {name: value for name, value in answer.fields.items() if name not in (*skipped, SHUFFLED)}
    fields |= {by: who} if by and (who := _field(answer, by)) else {}
    paragraph = replace(gold, annotations=fields | dict(gold.annotations))
    score = ParagraphScore(values, len(gold), document=field_value(gold, "document"))
    return Mark(corpus, paragraph, answer, order, fault, score)


def _positions(question: Question, answer: Answer, first: int) -> Named | None:
    if answer.value is None:
        return None
    if answer.key is not None:
        return positions_in(answer.value, answer.key)
    return [None if at is None else question.positions[at] for at in question.read(answer.value, first)]


def _has_abstained(answer: Answer) -> bool:
    return str(answer.fields.get("abstained")).lower() == "true"


def _field(answer: Answer, name: str | None) -> str | None:
    """A field of an answer, in any spelling of its name."""
    found = (value for field, value in answer.fields.items() if name and key(field) == key(name))
    return next((as_digits(value) for value in found if value not in (None, "")), None)


def _respondents(
    items: Sequence[tuple[str, int, Question]], given: Sequence[Sequence[Answer]], by: str | None
) -> set[str]:
    if by is None or max(map(len, given)) < 2 or any(field_value(item[2].paragraph, by) for item in items):
        return set()
    return {who for found in given for answer in found if (who := _field(answer, by))}


def _check_numbering(pairs: Sequence[tuple[Question, Answer]], first: int) -> None:
    """Say what labels are taken to mean, where that could be other than the user thinks."""
    for question, answer in pairs:
        entries = answer.value if isinstance(answer.value, list) else [answer.value]
        text = "".join(filter(str.isalnum, "".join(map(str, entries))))
        if answer.key is not None or question.size < 2 or entries == [*question.paragraph.sentences]:
            continue
        is_plain = not isinstance(question.paragraph, Item)
        remedy = "if they answer shuffled items, give the file with the keys as the gold"
        if is_plain and sorted(text.upper()) == [chr(ord("A") + at) for at in range(question.size)]:
            if None in (named := question.read(answer.value)) or len(named) < question.size:
                raise InputError(f"{answer.where}: the answers are letters, but the gold has none; {remedy}")
        elif text.isdecimal():
            if is_plain:
                logger.warning("took the answers' numbers for true positions, from %d; %s", first, remedy)
            elif first and not question.is_numbered:
                logger.warning("took the answers' numbers to count from 1")
            return


def _check_copies(pairs: Sequence[tuple[Question, Answer]]) -> None:
    """A script may copy each item into its output, and put the answer in a field that is not recognised."""
    if pairs and all(
        isinstance(question.paragraph, Item) and answer.value == question.asked for question, answer in pairs
    ):
        logger.warning(
            "every answer is its item's sentences as they were shuffled; "
            f"if another field holds the answers, name it with {spell('answer_column')}"
        )


def _check_repeats(
    items: Sequence[tuple[str, int, Question]], given: Sequence[Sequence[Answer]], by: str | None
) -> None:
    """Where some answer once and others twice, a request was probably retried or a form sent again."""
    counts = Counter((at, _field(answer, by)) for at, found in enumerate(given) for answer in found)
    if 1 in counts.values() and (repeated := [pair for pair, count in counts.items() if count > 1]):
        at, who = repeated[0]
        logger.warning(
            "item %r has %d answers%s, and every answer counts; delete any that should not",
            items[at][2].paragraph.id,
            counts[at, who],
            f" from {by} {excerpt(who)}" if who else "",
        )


def _by_item(
    items: Sequence[tuple[str, int, Question]], answers: Sequence[Answer], policy: str, is_part: bool
) -> list[list[Answer]]:
    if all(answer.id is None for answer in answers):
        return _by_position([item[2] for item in items], answers, is_part)
    places = defaultdict(list)
    for place, (_, _, question) in enumerate(items):
        places[id_text(question.paragraph.id)].append(place)
    given: list[list[Answer]] = [[] for _ in items]
    strays: list[Answer] = []
    for answer in answers:
        found = places.get(answer.id or "", [])
        if (
            len(found) > 1
            and len(found := [at for at in found if items[at][0] == _field(answer, "corpus")]) != 1
        ):
            raise InputError(
                f"{answer.where}: several paragraphs have the id {answer.id!r}; give each an id of its own, "
                'or name the gold file in a field "corpus"'
            )
        (given[found[0]] if found else strays).append(answer)
    if strays and (not any(given) or not is_part):
        cause = f"{strays[0].where}: no item has the id {strays[0].id!r}"
        if not any(given):
            raise InputError(
                f"{cause}, nor any other answer's; the first item is {items[0][2].paragraph.id!r}"
            )
        if policy == "stop":
            raise InputError(
                f"{cause}; to leave such answers out, pass {spell('on_invalid', 'wrong')} or repair"
            )
        logger.warning("%s; answers left out for that: %d", cause, len(strays))
    return given


def _by_position(
    questions: Sequence[Question], answers: Sequence[Answer], is_part: bool
) -> list[list[Answer]]:
    """Answers without ids. One gap would shift all that follow, so a wrong count is always an error."""
    given: list[list[Answer]] = []
    waiting = list(reversed(answers))
    for question in questions:
        slots = waiting[-1].key if waiting else None
        if question.size == 1 and slots is not None and len(slots) > 1:
            given.append([])  # some scripts write no line for a single sentence
            continue
        if slots is not None and len(slots) != question.size:
            raise InputError(
                f"{waiting[-1].where}: the line has {len(slots)} sentences and paragraph "
                f"{question.paragraph.id!r} has {question.size}; the lines must follow the gold's paragraphs"
            )
        given.append([waiting.pop()] if waiting else [])
    is_short = any(question.size > 1 and not found for question, found in zip(questions, given, strict=True))
    if is_short or (waiting and not is_part):
        raise InputError(
            f"{answers[-1].where}: there are {len(answers)} answers for {len(questions)} paragraphs; "
            "without ids, there must be one for each, in their order"
        )
    return given
