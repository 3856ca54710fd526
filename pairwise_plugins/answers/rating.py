"""Rating texts in their given order: each paragraph alone, and then its section for a misplaced sentence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pairwise_plugins.answers.coherence import Placements, coherence, placements
from pairwise_plugins.answers.dates import DATES, dating, sure_moves
from pairwise_plugins.answers.groups import by_text, groups_of, joined_coherence
from pairwise_plugins.answers.moves import FAULT_ODDS, Move, probable_move
from pairwise_plugins.answers.request import temperature
from pairwise_plugins.answers.results import Coherence
from pairwise_plugins.answers.scoring import BATCH_SIZE, Model, OnBatch, noting_context, scored, verdict_of
from pairwise_plugins.decoders.arrays import Flags
from pairwise_plugins.reading.units import read_texts
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike

#: A longer run of paragraphs is more likely a corpus than a section, and is costly to score whole.
MAX_SECTION_SENTENCES = 60


class _Rated(NamedTuple):
    """A paragraph as the model reads it alone."""

    rating: Coherence
    moves: Placements
    #: [N,N]: by its date, sentence i comes before j.
    dated: Flags | None


def ratings(
    model: Model,
    paragraphs: Iterable[ParagraphLike],
    batch_size: int = BATCH_SIZE,
    on_batch: OnBatch = None,
    *,
    unit: str | None = None,
    language: str | None = None,
    context: str | None = None,
    dates: str = "off",
) -> Iterator[Coherence]:
    """Rate each paragraph in its given order, lazily."""
    check_choice("dates", dates, DATES)
    rate = partial(_rate_groups, model, batch_size, on_batch, dates)
    texts = read_texts(paragraphs, unit, language, context)
    return noting_context(model, by_text(texts, groups_of, rate, joined_coherence))


def _rate_groups(
    model: Model, batch_size: int, on_batch: OnBatch, dates: str, groups: Iterator[Paragraph]
) -> Iterator[Coherence]:
    alone = _rate_alone(model, batch_size, on_batch, dates, groups)
    return (rating for section in _sections(alone) for rating in _with_advice(model, section))


def _rate_alone(
    model: Model, batch_size: int, on_batch: OnBatch, dates: str, groups: Iterator[Paragraph]
) -> Iterator[_Rated]:
    decoder, calibrated = create_decoder("auto"), model.calibration is not None
    for slots, scores in scored(model, groups, decoder, None, batch_size, on_batch):
        heat = temperature(model, slots)
        moves = placements(scores, slots, heat)
        rating = coherence(scores, slots, moves, decoder, heat, calibrated)
        if (verdict := verdict_of(model, scores, slots)) is not None:
            rating = replace(
                rating,
                unrelated=verdict.unrelated,
                unrelated_probabilities=verdict.probabilities,
                unrelated_calibrated=model.calibration is not None
                and model.calibration.unrelated is not None,
                is_scattered=verdict.is_scattered,
            )
        found = dating(slots.given, dates)
        yield _Rated(found.shown_in(rating), moves, found.precedes)


def _sections(groups: Iterable[_Rated]) -> Iterator[list[_Rated]]:
    section: list[_Rated] = []
    for rated in groups:
        section.append(rated)
        document = rated.rating.document
        if document is None or not any(group.has_sequel for group in document.groups):
            yield section
            section = []
    if section:
        yield section


def _with_advice(model: Model, section: list[_Rated]) -> list[Coherence]:
    """The paragraphs' ratings with their moves. They share one prior, or each would add its false alarms."""
    if len(section) == 1:
        return [_advised_alone(section[0], FAULT_ODDS)]
    is_short = sum(len(one.rating.sentences) for one in section) <= MAX_SECTION_SENTENCES
    if is_short and all(one.dated is None for one in section):
        return _advised_together(model, section)
    shares = (min(len(one.rating.sentences) / MAX_SECTION_SENTENCES, 1) for one in section)
    return [_advised_alone(one, FAULT_ODDS * share) for one, share in zip(section, shares, strict=True)]


def _advised_alone(rated: _Rated, odds: float) -> Coherence:
    gains, texts = rated.moves
    if rated.dated is not None:
        mended = sure_moves(rated.dated)
        if mended.max() > 0:
            best = np.where(mended == mended.max(), gains, -np.inf).argmax()
            return _advised(rated.rating, Move(*divmod(int(best), len(texts)), 1.0))
        gains = np.where(mended < 0, -np.inf, gains)
    # No place is right for a sentence that does not belong, and no other sentence is wrong for passing it.
    gains = np.where(_only_concerns(rated.rating.unrelated, len(texts)), -np.inf, gains)
    move = probable_move(gains, texts, odds) if texts.any() else None
    return rated.rating if move is None else _advised(rated.rating, move)


def _only_concerns(unrelated: list[int], count: int) -> Flags:
    """[N,N]: whether moving sentence i to position j leaves all but the `unrelated` ones in their order."""
    belongs = ~np.isin(np.arange(count), unrelated)
    through = belongs.cumsum()
    before = through - belongs
    passed = np.where(np.tri(count, dtype=bool), before[:, None] - before, through - through[:, None])
    idle: Flags = ~belongs[:, None] | (passed == 0)
    return idle


def _advised_together(model: Model, section: list[_Rated]) -> list[Coherence]:
    """The likeliest move in the section, then that among the paragraphs that it spares, and so on."""
    found = [one.rating for one in section]
    places = [(number, at) for number, rating in enumerate(found) for at in range(len(rating.sentences))]
    owners = np.array([number for number, _ in places])
    gains, texts = _section_placements(model, section)
    untouched = set(range(len(found)))
    while (move := probable_move(gains, texts)) is not None:
        (source, index), (target, position) = places[move.sentence], places[move.position]
        if target > source:  # it passes the sentence at that position, which has not moved up
            position += 1
        if target != source:
            sentence = found[source].sentences[index]
            others = {number: found[number].sentences for number in untouched - {source}}
            target, position = _side_of_break(model, sentence, others, target, position)
        untouched -= {source, target}
        paragraph = None if target == source else found[target].id
        found[source] = _advised(found[source], Move(index, position, move.probability), paragraph)
        touched = (owners == source) | (owners == target)
        gains[touched] = gains[:, touched] = -np.inf
    return found


def _side_of_break(
    model: Model, sentence: str, paragraphs: dict[int, list[str]], target: int, position: int
) -> tuple[int, int]:
    """The paragraph and position for `sentence`. At a break it may close one paragraph or open the next."""
    upper = target - 1 if position == 0 else target
    is_at_break = position in (0, len(paragraphs[target])) and {upper, upper + 1} <= paragraphs.keys()
    if not is_at_break:
        return target, position
    readings = [Paragraph((*paragraphs[upper], sentence)), Paragraph((sentence, *paragraphs[upper + 1]))]
    fits = []
    for (slots, scores), at in zip(scored(model, readings, None), (-1, 0), strict=True):
        gains = placements(scores, slots, temperature(model, slots)).gains[at]
        # How much likelier it is at that end than at a place picked by chance.
        fits.append(gains[at] - np.logaddexp.reduce(gains) + np.log(len(gains)))
    return (upper, len(paragraphs[upper])) if fits[0] > fits[1] else (upper + 1, 0)


def _section_placements(model: Model, section: list[_Rated]) -> Placements:
    """The whole section's. A move within a paragraph gets the mean of its gains there and alone."""
    sentences = tuple(sentence for one in section for sentence in one.rating.sentences)
    first = section[0].rating.given
    [(slots, scores)] = scored(
        model, [Paragraph(sentences, context=None if first is None else first.context)], None
    )
    whole, start = placements(scores, slots, temperature(model, slots)), 0
    for one in section:
        own = slice(start, start + len(one.rating.sentences))
        # A sentence that is unrelated to its own paragraph may still belong in another.
        idle = _only_concerns(one.rating.unrelated, len(one.rating.sentences))
        whole.gains[own, own] = np.where(idle, -np.inf, (whole.gains[own, own] + one.moves.gains) / 2)
        start = own.stop
    return whole


def _advised(rating: Coherence, move: Move, paragraph: str | int | None = None) -> Coherence:
    return replace(
        rating,
        most_out_of_place=move.sentence,
        better_position=move.position,
        better_paragraph=paragraph,
        move_probability=move.probability,
    )
