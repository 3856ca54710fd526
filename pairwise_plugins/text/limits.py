"""The sizes beyond which input is refused. All lie far above real use; docs/formats.md states them."""

from pairwise_plugins.errors import InputError
from pairwise_plugins.text.paragraph import Paragraph

MAX_SENTENCES = 1_000
MAX_SENTENCE_CHARACTERS = 50_000
#: Running text is refused before it is split, which takes time.
MAX_PROSE_CHARACTERS = 500_000
MAX_COLUMNS = 2_000
MAX_LINE_BYTES = 16 * 2**20
MAX_BLANK_LINES = 100_000
MAX_WORKBOOK_BYTES = 2**30
#: A JSON array or object is parsed whole, and may well stand on one line.
MAX_JSON_CHARACTERS = 2**30
MAX_JSON_DEPTH = 64
MAX_BEAM_WIDTH = 10_000
#: `top_k` times a paragraph's sentences, which the memory of finding alternatives grows with.
MAX_ALTERNATIVE_SENTENCES = 1_000_000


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
