"""Print the tables of docs/answers.md: how good advised moves are, and what abstaining buys."""

import argparse
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np
from model_rows import row_file
from scipy.stats import binomtest

from pairwise_plugins import Orderer, list_models
from pairwise_plugins.answers.coherence import needed_objective, placements
from pairwise_plugins.answers.confidence import Confidence
from pairwise_plugins.answers.moves import FAULT_ODDS, probable_move
from pairwise_plugins.answers.request import temperature
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.evaluation.metrics import exact_match, kendall_tau
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.host import Scores
from pairwise_plugins.reading.units import read_text

RECIPES = Path(__file__).parent.parent / "recipes"
MOVES = 4  # for each passage
DRAFT_SENTENCES, PARAGRAPH = 16, 4
BANDS = (0.5, 0.6, 0.7, 0.8, 1.0)
THRESHOLDS = (0, 0.1, 0.25, 0.5, 0.75, 0.9)
NEWS = ("bbc", "open/wikinews-en", "open/wikinews-ru", "open/ntrex")
# The card reads fewer passages than this only of texts that take seconds each.
FEWEST_IN_CARD = 20
Item = TypeVar("Item")


class Kind(NamedTuple):
    """A row of the first table: one news corpus, or the other corpora of a table in the model's card."""

    name: str
    is_news: bool


class Advice(NamedTuple):
    """What `score` says of one version of a passage. With no move advised, `probability` is 0."""

    probability: float
    improves: bool
    restores: bool


class Trial(NamedTuple):
    """One passage: the advice on its versions, and the order that the model gives it. A draft gets none."""

    sentences: int
    untouched: Advice
    moved: list[Advice]
    probability: float = 0
    match: float = 0
    tau: float = 0


def passages(name: str, corpora: Path, most: int, most_news: int) -> Iterator[tuple[Kind, list[Paragraph]]]:
    """The first validation passages of each corpus in the model's card."""
    card = tomllib.loads((RECIPES / name / "card.toml").read_text(encoding="utf-8"))
    for title, row in ((table["title"], row) for table in card["tables"] for row in table["rows"]):
        if "derive" not in row and row["validation"] >= FEWEST_IN_CARD:
            languages, is_news = row.get("languages"), row["corpus"] in NEWS
            path = Path(row.get("data_dir", corpora), row_file(row, "validation"))
            limit = most_news if is_news else most
            read = load_corpus(path, split="validation", limit=None if languages else limit)
            wanted = (text for text in read if not languages or text.annotations["language"] in languages)
            yield Kind(row["name"] if is_news else title, is_news), list(islice(wanted, limit))


def advice(scores: Scores, heat: float, text: list[str], truth: list[str]) -> Advice:
    """The model sees sentences in hash order, so one set of `scores` serves every version of a passage."""
    move = probable_move(*placements(scores, Slots(Paragraph(tuple(text))), heat))
    if move is None:
        return Advice(0, False, False)
    return outcome(move.probability, text, moved(text, move.sentence, move.position), truth)


def trial(orderer: Orderer, slots: Slots, scores: Scores, rng: np.random.Generator) -> Trial:
    """Check a passage as it is and after random moves, and order it."""
    truth, heat = list(slots.given.sentences), temperature(orderer, slots)
    versions: list[list[str]] = []
    while len(versions) < MOVES:
        version = moved(truth, *rng.choice(len(truth), 2, replace=False))
        if version != truth:
            versions.append(version)
    order = search(scores, orderer.decoder, slots)
    answer = [truth[index] for index in slots.restore(order)]
    return Trial(
        len(truth),
        advice(scores, heat, truth, truth),
        [advice(scores, heat, version, truth) for version in versions],
        Confidence(needed_objective(scores, slots), slots, order, heat).probability,
        exact_match(answer, truth),
        kendall_tau(answer, truth),
    )


def drafts(texts: Iterable[Paragraph]) -> Iterator[list[list[str]]]:
    """The start of each text that is long enough, cut into three or four paragraphs."""
    for text in texts:
        sentences = text.sentences[:DRAFT_SENTENCES]
        parts = [list(sentences[at : at + PARAGRAPH]) for at in range(0, len(sentences), PARAGRAPH)]
        # The reader must find the corpus's sentences, or a restored text could not be recognised.
        if len(parts) > 2 and read_text(prose(parts), "sentence").sentences == sentences:
            yield parts


def prose(parts: list[list[str]]) -> str:
    """Running text with a blank line between its paragraphs."""
    return "\n\n".join(" ".join(part) for part in parts if part)


def draft_advice(orderer: Orderer, parts: list[list[str]], truth: list[str]) -> Advice:
    """What `score` says of a draft, which it must read anew, as the paragraphs have changed."""
    rating, text = orderer.score(prose(parts), unit="sentence"), list(chain.from_iterable(parts))
    if rating.most_out_of_place is None or rating.better_position is None:
        return Advice(0, False, False)
    if rating.sentences != text:  # the moved sentence has run into its new neighbour
        return Advice(rating.move_probability or 0, False, False)
    after = moved(text, rating.most_out_of_place, rating.better_position)
    return outcome(rating.move_probability or 0, text, after, truth)


def draft_trial(orderer: Orderer, parts: list[list[str]], rng: np.random.Generator) -> Trial:
    """Check a draft as it is, and after random moves. A moved sentence joins the paragraph where it lands."""
    truth = list(chain.from_iterable(parts))
    owners = [number for number, part in enumerate(parts) for _ in part]
    found = []
    for _ in range(MOVES):
        index, position = rng.choice(len(truth), 2, replace=False)
        version: list[list[str]] = [[] for _ in parts]
        for at in moved(list(range(len(truth))), index, position):
            version[owners[position if at == index else at]].append(truth[at])
        found.append(draft_advice(orderer, version, truth))
    return Trial(len(truth), draft_advice(orderer, parts, truth), found)


def outcome(probability: float, text: list[str], after: list[str], truth: list[str]) -> Advice:
    """Judge the advice that turns `text` into `after`."""
    return Advice(probability, kendall_tau(after, truth) > kendall_tau(text, truth), after == truth)


def moved(items: list[Item], index: int, position: int) -> list[Item]:
    """`items`, with the one at `index` put at `position`."""
    result = list(items)
    result.insert(position, result.pop(index))
    return result


def percent(values: Iterable[float], weights: Sequence[float] | None = None) -> str:
    """The mean, or nothing if there are no values."""
    listed = list(values)
    return f"{100 * fmean(listed, weights):.0f}" if listed else ""


def move_rows(kinds: dict[str, list[Trial]]) -> Iterator[Sequence[object]]:
    """False alarms and finds, by kind of text."""
    yield (
        *("Text", "Passages", "Mean sentences", "Untouched: false alarm, % (95% interval)"),
        *("One moved: right move, %", "One moved: restored, %", "One moved: wrong move, %"),
        "One moved: missed, %",
    )
    for name, trials in kinds.items():
        alarms = [one.untouched.probability > 0 for one in trials]
        low, high = binomtest(sum(alarms), len(alarms)).proportion_ci(method="wilson")
        given = [found for one in trials for found in one.moved]
        yield (
            name,
            len(trials),
            f"{fmean(one.sentences for one in trials):.0f}",
            f"{percent(alarms)} ({percent([low])} to {percent([high])})",
            percent(found.improves for found in given),
            percent(found.restores for found in given),
            percent(found.probability > 0 and not found.improves for found in given),
            percent(found.probability == 0 for found in given),
        )


def probability_rows(trials: list[Trial]) -> Iterator[Sequence[object]]:
    """`move_probability` against the outcome, with untouched and changed texts weighed as in the prior."""
    yield "`move_probability`", "Moves advised", "Mean probability, %", "Right, %"
    weighted = [(one.untouched, MOVES / FAULT_ODDS) for one in trials]
    weighted += [(found, 1) for one in trials for found in one.moved]
    for low, high in (*pairwise(BANDS), (BANDS[0], BANDS[-1])):
        band = [(found, weight) for found, weight in weighted if low < found.probability <= high]
        weights = [weight for _, weight in band]
        stated = percent((found.probability for found, _ in band), weights)
        yield f"{low} to {high}", len(band), stated, percent((found.improves for found, _ in band), weights)


def abstention_rows(kinds: dict[str, list[Trial]]) -> Iterator[Sequence[object]]:
    """Accuracy against the share answered, with the kinds of text side by side."""
    columns = ("answered, %", "exact match, %", "tau")
    yield "`min_confidence`", *(f"{name}: {column}" for name in kinds for column in columns)
    for threshold in THRESHOLDS:
        cells = []
        for trials in kinds.values():
            answered = [one for one in trials if one.probability >= threshold]
            tau = f"{fmean(one.tau for one in answered):.2f}" if answered else ""
            share = percent(one.probability >= threshold for one in trials)
            cells += [share, percent(one.match for one in answered), tau]
        yield threshold, *cells


def markdown(rows: Iterable[Sequence[object]]) -> str:
    """A table whose header is the first row."""
    header, *body = rows
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *body)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def report(kinds: dict[Kind, list[Trial]], of_drafts: list[Trial]) -> Iterator[str]:
    """The three tables."""
    news, others = (
        [one for kind, trials in kinds.items() if kind.is_news == wanted for one in trials]
        for wanted in (True, False)
    )
    rows = {kind.name: kinds[kind] for kind in sorted(kinds, key=lambda kind: not kind.is_news)}
    yield markdown(
        move_rows(rows | {"All passages": news + others, "Drafts of several paragraphs": of_drafts})
    )
    yield markdown(probability_rows(news + others))
    yield markdown(abstention_rows({"News": news, "Others": others}))


def main() -> None:
    """Measure the named model on the validation splits."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[model.name for model in list_models()])
    parser.add_argument("corpora", type=Path, help="the folder that the recipes' paths start from")
    parser.add_argument("--news", type=int, default=80, help="the most passages of each news corpus")
    parser.add_argument("--passages", type=int, default=20, help="the most of each other corpus")
    parser.add_argument("--drafts", type=int, default=10, help="the most of each corpus to cut into drafts")
    parser.add_argument("--model", type=Path, metavar="FOLDER", help="a candidate for the named model")
    arguments = parser.parse_args()
    if min(arguments.news, arguments.passages, arguments.drafts) < 1:
        parser.error("--news, --passages and --drafts must be at least 1")
    corpora = list(passages(arguments.name, arguments.corpora, arguments.passages, arguments.news))
    orderer = Orderer.from_pretrained(arguments.model or arguments.name, backend="onnx")
    rng = np.random.default_rng(0)
    kinds: dict[Kind, list[Trial]] = defaultdict(list)
    for kind, texts in corpora:
        found = scored(orderer, texts, orderer.decoder)
        kinds[kind] += [trial(orderer, slots, scores, rng) for slots, scores in found if slots.texts.any()]
    cut = (draft for _, texts in corpora for draft in islice(drafts(texts), arguments.drafts))
    of_drafts = [draft_trial(orderer, draft, rng) for draft in cut]
    print(
        f"`{arguments.name}` on {sum(map(len, kinds.values())):,} validation passages from {len(corpora)} "
        f"corpora, with ONNX Runtime on {hardware('cpu')}.",
        *report(kinds, of_drafts),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
