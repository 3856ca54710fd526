"""Paragraphs, the files they come in, and the order in which models see them."""

from pairwise_plugins.data.readers import read_paragraphs
from pairwise_plugins.text.paragraph import Paragraph

__all__ = ["Paragraph", "read_paragraphs"]
