"""Join each paragraph of some corpora into prose, split it again, and print boundary F1 by language.

    python scripts/compare_splitters.py CORPUS [CORPUS ...] [--paragraphs N]

docs/formats.md has the results. Records name their language in a `language` field, or are English.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate

import nupunkt
import sentencex
import yasbd

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.reading.splitting import split_prose
from pairwise_plugins.text.stops import is_finished

SPLITTERS: dict[str, Callable[[str, str], Iterable[str]]] = {
    "sentencex": lambda text, language: sentencex.segment(language, text),
    "yasbd": lambda text, language: yasbd.BoundaryDetector(lang=language).segment(text),
    "nupunkt": lambda text, language: nupunkt.sentences(text),
    "ours": lambda text, language: split_prose([text], language),
}


def boundaries(sentences: Iterable[str]) -> set[int]:
    """Where each sentence but the last ends, counted in characters other than spaces."""
    return set(list(accumulate(len("".join(sentence.split())) for sentence in sentences))[:-1])


def boundary_f1(paragraphs: list[list[str]], language: str, splitter: str) -> float:
    """Pooled over the paragraphs."""
    glue = "" if language in ("ja", "zh") else " "
    right = total = 0
    for sentences in paragraphs:
        gold, found = boundaries(sentences), boundaries(SPLITTERS[splitter](glue.join(sentences), language))
        right, total = right + len(gold & found), total + len(gold) + len(found)
    return 2 * right / total


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--paragraphs", type=int, default=40, help="at most, of each corpus and language")
    arguments = parser.parse_args()
    by_language: dict[str, list[list[str]]] = defaultdict(list)
    for corpus in arguments.corpora:
        taken: Counter[str] = Counter()
        for paragraph in read_paragraphs(corpus):
            language = paragraph.annotations.get("language", "en")
            # No splitter can find the end of a heading or a list item that has no full stop.
            if taken[language] < arguments.paragraphs and all(map(is_finished, paragraph.sentences)):
                taken[language] += 1
                by_language[language].append(list(paragraph.sentences))
    print("| Language | Sentences |", " | ".join(SPLITTERS), "|\n" + "|---" * (len(SPLITTERS) + 2) + "|")
    for language, paragraphs in sorted(by_language.items()):
        if language in yasbd.get_supported_langs():
            scores = (f"{boundary_f1(paragraphs, language, splitter):.3f}" for splitter in SPLITTERS)
            print(f"| {language} | {sum(map(len, paragraphs))} |", " | ".join(scores), "|")


if __name__ == "__main__":
    main()
