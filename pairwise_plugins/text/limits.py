"""The sizes beyond which input is refused. All lie far above real use; docs/formats.md states them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pairwise_plugins.errors import InputError
from pairwise_plugins.text.paragraph import Paragraph

#: The lines from which a format is detected, in a file and in a string alike.
HEAD_LINES = 100
MAX_SENTENCES = 1_000
MAX_SENTENCE_CHARACTERS = 50_000
#: Running text is refused before it is split, which takes time.
MAX_PROSE_CHARACTERS = 500_000
#: The lines of one paragraph, and the sentences at which splitting it stops.
MAX_PROSE_PIECES = 20 * MAX_SENTENCES
MAX_COLUMNS = 2_000
MAX_LINE_BYTES = 16 * 2**20
MAX_BLANK_LINES = 100_000
MAX_WORKBOOK_BYTES = 2**30
#: A Parquet row group may expand to this many times the file's size, and always to the minimum.
MAX_PARQUET_EXPANSION = 1_000
MIN_PARQUET_GROUP_BYTES = 256 * 2**20
#: A JSON array or object is parsed whole, and may well stand on one line.
MAX_JSON_CHARACTERS = 2**30
MAX_JSON_DEPTH = 64
MAX_BEAM_WIDTH = 10_000
#: `top_k` times a paragraph's sentences, which the memory of finding alternatives grows with.
MAX_ALTERNATIVE_SENTENCES = 1_000_000


@dataclass(frozen=True)
class TextLimits:
    """What a whole text may hold. With `units` at None, only each of its paragraphs has a limit.

    The cost of parsing Markdown depends little on its length, so the parser counts its steps.
    """

    units: int | None
    lines: int
    markdown_steps: int

    def check(self, text: str) -> None:
        """Refuse a text that is too long, without parsing it."""
        if len(text) > MAX_LINE_BYTES:
            raise InputError("the text is above the limit of 16 MiB; split it into shorter ones")
        breaks = text.count("\n") + text.count("\r") - text.count("\r\n")
        if breaks + (not text.endswith(("\n", "\r"))) > self.lines:
            raise too_much_text(self.lines, "line")


FILE_LIMITS = TextLimits(units=None, lines=1_000_000, markdown_steps=2_000_000)
STRING_LIMITS = TextLimits(units=MAX_SENTENCES, lines=100_000, markdown_steps=500_000)


def check_prose(lines: Sequence[str]) -> None:
    """Refuse a paragraph of running text that is too long to split."""
    if sum(map(len, lines)) > MAX_PROSE_CHARACTERS:
        raise InputError(
            f"the paragraph has more than the limit of {MAX_PROSE_CHARACTERS:,} characters of running text; "
            "split it into shorter ones"
        )
    if len(lines) > MAX_PROSE_PIECES:
        raise InputError(
            f"the paragraph has more than the limit of {MAX_PROSE_PIECES:,} lines; split it into shorter ones"
        )


def check_limits(paragraph: Paragraph) -> None:
    """Refuse a paragraph with too many sentences, or with a sentence that is too long."""
    if len(paragraph) > MAX_SENTENCES:
        raise too_many_sentences()
    for number, sentence in enumerate(paragraph.sentences, 1):
        if len(sentence) > MAX_SENTENCE_CHARACTERS:
            raise InputError(
                f"sentence {number} has {len(sentence):,} characters, and the limit is "
                f"{MAX_SENTENCE_CHARACTERS:,}; split it into sentences"
            )


def too_many_sentences() -> InputError:
    """The error for a paragraph above `MAX_SENTENCES`. It has no count, as readers stop at the limit."""
    return InputError(
        f"the paragraph has more than the limit of {MAX_SENTENCES:,} sentences; split it into shorter ones"
    )


def too_much_text(limit: int, unit: str) -> InputError:
    """The error for a text with more than `limit` of a unit."""
    return InputError(f"the text has more than the limit of {limit:,} {unit}s; split it into shorter ones")
