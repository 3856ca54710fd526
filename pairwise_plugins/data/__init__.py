"""Paragraphs, the files they come in, and the order in which models see them."""

from pairwise_plugins.data.paragraph import Paragraph
from pairwise_plugins.data.readers import read_paragraphs

__all__ = ["Paragraph", "read_paragraphs"]
