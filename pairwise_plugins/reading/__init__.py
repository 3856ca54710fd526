"""Reading plain text and Markdown as a `Document`: its sentences, lists and fixed lines. No torch here."""
