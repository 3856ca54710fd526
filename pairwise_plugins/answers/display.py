"""How a result shows itself in a notebook, and the words that it shares with the other views."""

import html
import re
from collections.abc import Iterable, Sequence

# With one possible order, the probability is 1 but for rounding.
_CERTAIN = 1 - 1e-12
#: Characters that HTML forbids or hides, and the overrides that reverse the direction of text.
UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def percent(probability: float) -> str:
    """A probability that is never rounded up to a certainty, nor down to nothing."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if 0.99 < probability < _CERTAIN else f"{probability:.0%}"


def notebook_table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table in which everything is text. Its classes keep MathJax from reading dollar signs."""

    def cells(tag: str, values: Iterable[object]) -> str:
        texts = (html.escape(UNSHOWABLE.sub(lambda one: ascii(one[0])[1:-1], str(value))) for value in values)
        return "".join(f'<{tag} dir="auto" style="text-align:start">{text}</{tag}>' for text in texts)

    body = "".join(f"<tr>{cells('td', row)}</tr>" for row in rows)
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">{cells("caption", [caption])}'
        f"<thead><tr>{cells('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
    )
