"""CoNLL-U: a paragraph for each document, with the parse of each sentence."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from operator import getitem
from typing import Any

from pairwise_plugins.data.lines import Line, Lines, checked, non_blank
from pairwise_plugins.data.records import LineError, Reading, Records, Row, to_records
from pairwise_plugins.errors import first_line
from pairwise_plugins.text.limits import MAX_SENTENCE_CHARACTERS, MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph, Word

_FIRST_WORD = re.compile(r"\s*1(-\d+)? *\t([^\t]*\t){5} *(\d+|_) *(\t[^\t]*){3}\s*$")
_COMMENT = re.compile(r"#\s*(newdoc(\b|_id)|sent_id\s*=|global\.columns\s*=)")
_START = re.compile(r"\s*#\s*(newdoc|newpar)(?:[ _]+id\s*=(.*)|\b)", re.IGNORECASE)
_TEXT = re.compile(r"\s*#\s*text\s*=(.*)", re.IGNORECASE)


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether a file's first lines hold CoNLL-U's comments or the row of a first word."""
    return any(_COMMENT.match(line) or _FIRST_WORD.match(line) for _, line in head)


def read(lines: Lines, reading: Reading) -> Records:
    """`# newdoc` starts a paragraph. Until there is one, `# newpar` does."""
    return to_records(_documents(lines), lambda document: _paragraph(*document))


def _documents(lines: Lines) -> Iterator[Row]:
    blocks: list[list[Line]] = []
    identifier, has_documents = None, False
    for _, run in groupby(lines, key=lambda item: not item[1].strip()):
        block = list(islice(non_blank(run), MAX_SENTENCE_CHARACTERS))
        starts = {found[1].lower(): found[2] for _, line in block if (found := _START.match(line))}
        has_documents = has_documents or "newdoc" in starts
        marker = "newdoc" if has_documents else "newpar"
        if marker in starts:
            if blocks:
                yield blocks[0][0][0], (blocks, identifier)
            blocks, identifier = [], (starts[marker] or "").strip() or None
        has_sentence = any(_TEXT.match(line) or not _is_comment(line) for _, line in block)
        if has_sentence and len(blocks) <= MAX_SENTENCES:
            blocks.append(block)
    if blocks:
        yield blocks[0][0][0], (blocks, identifier)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _paragraph(blocks: list[list[Line]], identifier: str | None) -> Paragraph:
    texts, parses = zip(*map(_sentence, blocks), strict=True)
    return Paragraph(texts, identifier, parses=parses)


def _sentence(block: list[Line]) -> tuple[str, tuple[Word, ...]]:
    import conllu

    start = block[0][0]
    if len(block) == MAX_SENTENCE_CHARACTERS:
        raise LineError("the sentence has too many lines; put a blank line after each sentence", start)
    # A `Word` keeps these columns as they are written.
    verbatim: dict[str, Any] = dict.fromkeys(("xpos", "feats", "deps", "misc"), getitem)
    lines = [re.sub(" *\t *", "\t", checked(line)) for line in block]
    try:
        tokens = conllu.parser.parse_token_and_metadata("\n".join(lines), field_parsers=verbatim)
    except (conllu.exceptions.ParseException, ValueError) as error:
        raise LineError(f"this sentence is not CoNLL-U: {first_line(error)}", start) from None
    surface, covered = "", 0
    words: list[Word] = []
    numbers = (number for number, line in block if not _is_comment(line))
    for number, token in zip(numbers, tokens, strict=True):
        if "misc" not in token:
            raise LineError(f"a word's row has 10 columns with tabs between, not {len(token)}", number)
        first, kind, last = token["id"] if isinstance(token["id"], tuple) else (token["id"], "", 0)
        if kind == ".":  # an empty node is not part of the text
            continue
        if first != len(words) + 1:
            raise LineError(f"expected word {len(words) + 1}, not {first}", number)
        # A range row, such as "don't", spells the words that follow it.
        if first > covered:
            surface += token["form"] + ("" if "SpaceAfter=No" in token["misc"].split("|") else " ")
        if kind == "-":
            covered = last
        else:
            form, lemma, upos, xpos, feats, head, relation, _, misc = list(token.values())[1:]
            words.append(Word(form, lemma, upos, xpos, feats, head or 0, relation, misc))
    if not words:
        raise LineError("the sentence has no words; is the file whole?", start)
    for word in words:
        if not 0 <= word.head <= len(words):
            raise LineError(
                f"a word's head is {word.head}, but the sentence ends at word {len(words)}", start
            )
    return tokens.metadata.get("text") or surface.strip(), tuple(words)
