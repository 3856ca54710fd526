"""CoNLL-U: a paragraph for each document, with the parse of each sentence."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from pairwise_plugins.data.lines import Line, Lines, checked, non_blank
from pairwise_plugins.data.records import LineError, Reading, Records, Row, excerpt, to_records
from pairwise_plugins.text.limits import MAX_SENTENCE_CHARACTERS, MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph, Word

_COLUMNS = 10
_FIRST_WORD = re.compile(r"\s*1(-\d+)? *\t([^\t]*\t){5} *(\d+|_) *(\t[^\t]*){3}\s*$")
_COMMENT = re.compile(r"#\s*(newdoc(\b|_id)|sent_id\s*=|global\.columns\s*=)")
_START = re.compile(r"\s*#\s*(newdoc|newpar)(?:[ _]+id\s*=(.*)|\b)", re.IGNORECASE)
_TEXT = re.compile(r"\s*#\s*text\s*=(.*)", re.IGNORECASE)
_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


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
    if len(block) == MAX_SENTENCE_CHARACTERS:
        raise LineError("the sentence has too many lines; put a blank line after each sentence", block[0][0])
    text, surface, covered = None, "", 0
    words: list[Word] = []
    for number, line in block:
        if _is_comment(checked(line)):
            text = found[1].strip() if (found := _TEXT.match(line)) else text
            continue
        cells = [cell.strip() for cell in line.strip().split("\t")]
        if len(cells) != _COLUMNS:
            raise LineError(
                f"a word's row has {_COLUMNS} columns with tabs between, not {len(cells)}", number
            )
        index = _ID.fullmatch(cells[0])
        if index is not None and index[2] == ".":  # an empty node is not part of the text
            continue
        if index is None or int(index[1]) != len(words) + 1:
            raise LineError(f"expected word {len(words) + 1}, not {excerpt(cells[0])}", number)
        # A range row, such as "don't", spells the words that follow it.
        if int(index[1]) > covered:
            surface += cells[1] + " " * ("SpaceAfter=No" not in cells[9].split("|"))
        if index[2] == "-":
            covered = int(index[3])
        else:
            words.append(_word(cells, number))
    if not words:
        raise LineError("the sentence has no words; is the file whole?", block[0][0])
    if (head := max(word.head for word in words)) > len(words):
        raise LineError(f"a word's head is {head}, but the sentence ends at word {len(words)}", block[0][0])
    return text or surface.strip(), tuple(words)


def _word(cells: list[str], number: int) -> Word:
    _, form, lemma, upos, xpos, feats, head, relation, _, misc = cells
    if not re.fullmatch("[0-9]{1,9}|_", head):
        raise LineError(f"the head is {excerpt(head)}; it must be a word's number, 0 or _", number)
    return Word(form, lemma, upos, xpos, feats, 0 if head == "_" else int(head), relation, misc)
