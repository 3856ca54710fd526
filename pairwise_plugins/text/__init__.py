"""Paragraphs and documents, and the form in which a model reads them. No torch here."""
