"""Rating texts in their given order: each paragraph alone, and then its section for a better place."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from pairwise_plugins.answers.coherence import coherence, fits_and_move
from pairwise_plugins.answers.groups import by_text, groups_of, joined_coherence
from pairwise_plugins.answers.moves import Move
from pairwise_plugins.answers.request import temperature
from pairwise_plugins.answers.results import Coherence
from pairwise_plugins.answers.scoring import BATCH_SIZE, Model, OnBatch, scored
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike
from pairwise_plugins.text.units import read_texts

#: A longer run of paragraphs is more likely a corpus than a section, and is costly to score whole.
MAX_SECTION_SENTENCES = 60


def ratings(
    model: Model,
    paragraphs: Iterable[ParagraphLike],
    batch_size: int = BATCH_SIZE,
    on_batch: OnBatch = None,
    *,
    unit: str | None = None,
    language: str | None = None,
) -> Iterator[Coherence]:
    """Rate each paragraph in its given order, lazily."""
    rate = partial(_rate_groups, model, batch_size, on_batch)
    return by_text(read_texts(paragraphs, unit, language), groups_of, rate, joined_coherence)


def _rate_groups(
    model: Model, batch_size: int, on_batch: OnBatch, groups: Iterator[Paragraph]
) -> Iterator[Coherence]:
    decoder, calibrated = create_decoder("auto"), model.calibration is not None
    alone = (
        coherence(scores, slots, decoder, temperature(model, slots), calibrated)
        for slots, scores in scored(model, groups, decoder, None, batch_size, on_batch)
    )
    return (rating for section in _sections(alone) for rating in _with_section_advice(model, section))


def _sections(groups: Iterable[Coherence]) -> Iterator[list[Coherence]]:
    section: list[Coherence] = []
    for rating in groups:
        section.append(rating)
        document = rating.document
        if document is None or not any(group.has_sequel for group in document.groups):
            yield section
            section = []
    if section:
        yield section


def _with_section_advice(model: Model, section: list[Coherence]) -> list[Coherence]:
    """The paragraphs' ratings, of which one may now advise a move to another paragraph."""
    places = [(number, at) for number, rating in enumerate(section) for at in range(len(rating.sentences))]
    if len(section) < 2 or len(places) > MAX_SECTION_SENTENCES:
        return section
    move = _best_move(model, section)
    if move is None:
        return section
    (source, index), (target, position) = places[move.sentence], places[move.position]
    if source == target:
        return section
    # This replaces the paragraph's own advice, which could only push a stranger to one of its ends.
    advised = replace(
        section[source],
        most_out_of_place=index,
        better_position=position + 1 if target > source else position,
        better_paragraph=section[target].id,
        move_probability=move.probability,
    )
    return [*section[:source], advised, *section[source + 1 :]]


def _best_move(model: Model, section: list[Coherence]) -> Move | None:
    sentences = tuple(sentence for rating in section for sentence in rating.sentences)
    context = None if section[0].given is None else section[0].given.context
    [(slots, scores)] = scored(model, [Paragraph(sentences, context=context)], None)
    return fits_and_move(scores, slots, temperature(model, slots))[2] if slots.texts.any() else None
