"""Which of a record's fields is its context: the title or question that is read but not ordered."""

from dataclasses import replace

from pairwise_plugins.data.records import Reading, excerpt
from pairwise_plugins.data.rows.columns import key, listing, named
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.json_values import is_missing
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph, PerSentence, with_context


def with_its_context(paragraph: Paragraph, reading: Reading) -> Paragraph:
    """`paragraph` with the context that the user gave or named, or else with its "context" field."""
    if reading.context is not None:
        return with_context(paragraph, reading.context)
    column, fields = reading.context_column, paragraph.annotations
    if column is None:
        # A field that nobody named may hold anything, such as a list of passages.
        texts = [text for name in named(list(fields), {"context"}) for text in _values(fields[name])]
        return (
            with_context(paragraph, texts[0]) if len(texts) == 1 and isinstance(texts[0], str) else paragraph
        )
    if not len(paragraph):
        return paragraph
    names = [column] if column in fields else named(list(fields), {key(column)})
    if len(names) != 1:
        raise InputError(
            f"{spell('context_column', column)} must name one field beside the sentences; "
            f"the record has {listing(list(fields))}"
        )
    texts = _values(fields[names[0]])
    if len(texts) > 1:
        raise InputError(
            f"the rows of one paragraph differ in {excerpt(column)}, so it cannot be the context"
        )
    text = texts[0] if texts else None
    if not isinstance(text, str | None):
        raise InputError(f"the context in {excerpt(column)} is {excerpt(text)}, not text")
    return with_context(replace(paragraph, context=paragraph.heading), text)


def _values(field: object) -> list[object]:
    """A field's different values. Rows of one sentence each may state it only once."""
    found: list[object] = []
    for value in field if isinstance(field, PerSentence) else [field]:
        if not is_missing(value) and str(value).strip() and value not in found:
            found.append(value)
    return found
