"""The frame of a letter: the greeting with the addresses above it, and the closing with the names below."""

import re
from collections.abc import Iterator, Sequence

from pairwise_plugins.reading.blocks import Block, Line, Stretch
from pairwise_plugins.reading.fixed_lines import is_name, is_salutation, runs_on
from pairwise_plugins.reading.lists import starts_with_marker
from pairwise_plugins.text.stops import is_finished

_LONGEST_LINE, _MOST_LINES, _LINES_TO_A_SENTENCE = 80, 16, 8
# A comma shows a greeting or a closing in any language. These words show one without it.
_GREETING = re.compile(
    r"(?:Dear|Sehr geehrte[rs]?|Liebe[rs]?|Ch[eè]re?s?|Estimad[oa]s?|Querid[oa]s?|Gentile|Egregio"
    r"|Prezad[oa]s?|Geachte|Уважаем\w+|Дорог(?:ой|ая|ие))(?: \S+){0,5} \S*[^\s.?]"
    r"|(?:Hi|Hello|Hey|Hallo|Hola|Bonjour|Ciao|Good (?:morning|afternoon|evening)|Guten Tag)"
    r"(?: \S+){0,3}(?<![.!?])"
    r"|(?i:to whom it may concern)[,:]?|.{1,30}(?:(?<![模同仕多])様|御中|各位|さんへ|님께)|拝啓|謹啓|前略"
    r"|(?:尊敬|亲爱|親愛)的.{1,15}[^。]"
)
_CLOSING = re.compile(
    r"(?=[^a-z])(?i:(?:with )?(?:(?:my|our|all|very|the|best|kind(?:est)?|warm(?:est)?|many|much|lots of"
    r"|thanks (?:and|&)) ){0,3}(?:regards|wishes|thanks|love|best)|thank you|cheers|warmly|take care"
    r"|(?:yours )?(?:sincerely|faithfully|truly|respectfully|cordially)(?: yours)?|yours"
    r"|(?:mit )?(?:\w+e[nrm]? )?gr[uü](?:ß|ss)(?:en?)?|hochachtungsvoll|(?:bien )?cordialement|amicalement"
    r"|(?:un )?(?:cordial )?saludos?(?: cordiales)?|atentamente|atenciosamente|(?:cordiali|distinti) saluti"
    r"|met vriendelijke groet(?:en)?|\u0441 уважением|敬具|敬白|謹白|草々|かしこ|此致|敬礼|祝好|감사합니다"
    r"|.{0,12}(?:よろしく|宜しく)お願い.{2,8}?)"
    r"(?:[,.!\uff0c。\uff01]|, [A-Z]\w+(?: [A-Z]\w+)?)?"
)
#: What opens its paragraph in a letter, whichever sentence comes first.
POSTSCRIPT = re.compile(r"(?:(?:P\.? ?){1,3}S(?:\.:?|:)|P{1,3}S(?= [A-Z])|追伸[:\uff1a]?)\s*(?=\S)")


def is_closing(line: str) -> bool:
    """Whether `line` is like "Best regards"."""
    return _CLOSING.fullmatch(line) is not None


def find_frames(lines: Sequence[Line]) -> Iterator[Stretch]:
    """The greetings, which are their letters' context, and the other lines that frame a letter."""
    at = done = 0
    is_in_letter = False
    while at < len(lines):
        if (top := _head_start(lines, at, done)) is not None:
            if top < at:
                yield Stretch(top, at, Block("rule"))
            yield Stretch(at, at + 1, Block("fixed", [lines[at].span]))
            at = done = at + 1
            is_in_letter = True
        elif (end := _signature_end(lines, at, is_in_letter)) is not None:
            yield Stretch(at, end, Block("rule"))
            at = done = end
            is_in_letter = False
        else:
            at += 1


def _head_start(lines: Sequence[Line], at: int, done: int) -> int | None:
    """If line `at` is a greeting, the first line of the addresses, date and subject above it."""
    text = lines[at].span.text
    if len(text) > _LONGEST_LINE or at + 1 == len(lines):
        return None
    if not _GREETING.fullmatch(text):
        is_alone = _starts_paragraph(lines, at) and _starts_paragraph(lines, at + 1)
        if not is_alone or not is_salutation(text) or is_closing(text) or _is_detail(lines[at + 1].span.text):
            return None
    elif (
        text[-1].isalpha() and lines[at + 1].span.text[:1].islower() and not _starts_paragraph(lines, at + 1)
    ):
        return None  # a wrapped sentence
    if all(_is_detail(line.span.text) for line in lines[at + 1 : at + 1 + _LINES_TO_A_SENTENCE]):
        return None
    top = at
    while top > max(done, at - _MOST_LINES) and _is_detail(lines[top - 1].span.text):
        top -= 1
    return next(
        (start for start in range(top, at + 1) if start == done or _starts_paragraph(lines, start)), None
    )


def _signature_end(lines: Sequence[Line], at: int, is_in_letter: bool) -> int | None:
    """If a signature starts at line `at`, the line after its last."""
    text = lines[at].span.text
    if not 0 < len(text) <= _LONGEST_LINE:
        return None
    follows_text = _starts_paragraph(lines, at) or is_finished(lines[at - 1].span.text)
    has_closing = is_closing(text) or is_salutation(text)
    if not follows_text or not (has_closing or is_in_letter):
        return None
    end = at + 1
    while end < min(at + _MOST_LINES, len(lines)) and _is_in_signature(lines[end].span.text):
        end += 1
    below = [line.span.text for line in lines[at + 1 : end]]
    following = lines[end].span.text if end < len(lines) else ""
    is_last = end == len(lines) or POSTSCRIPT.match(following) is not None
    if not is_last and not _starts_paragraph(lines, end):
        return None
    is_signed = any(is_name(line.rstrip(",")) for line in below[:2])
    if has_closing:
        is_bare_closing = is_in_letter and is_closing(text) and not is_finished(text)
        return end if is_signed or is_bare_closing or (is_in_letter and is_last and below) else None
    # In any language, a letter ends in short lines with a name among them.
    is_apart = _starts_paragraph(lines, at) and _is_detail(text) and not starts_with_marker(text)
    is_list = text.endswith(":") or any(is_closing(line) or is_salutation(line) for line in below)
    return end if is_last and is_apart and not is_list and (is_signed or is_name(text)) else None


def _is_in_signature(line: str) -> bool:
    return (
        (_is_detail(line) or is_closing(line))
        and not POSTSCRIPT.match(line)
        and not _GREETING.fullmatch(line)
    )


def _is_detail(line: str) -> bool:
    """Whether `line` is like a name, an address or a date, and no sentence. "Acme Ltd." is one."""
    if not 0 < len(line) <= _LONGEST_LINE:
        return False
    if is_finished(line):
        return line.endswith(".") and " " in line and is_name(line[:-1])
    return not runs_on(line)


def _starts_paragraph(lines: Sequence[Line], at: int) -> bool:
    return at == 0 or lines[at].paragraph != lines[at - 1].paragraph
