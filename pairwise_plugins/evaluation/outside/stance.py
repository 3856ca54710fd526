"""Whether an English reply stands by an order that it mentions, judged by the clause around it."""

import re

_NOT = r"n['\u2019]t\b|\b(?:not|cannot|never|no(?! doubt)|neither|nor|unable|impossible)\b"
_WRONG = r"(?:wrong|incorrect|tempting|a mistake)\b"
_CLAUSE_END = re.compile(r"[.,;!?\n]|\b(?:but|so|because|therefore|thus|hence)\b")
_DENIAL = re.compile(
    rf"{_NOT}|\b{_WRONG}|\b(?:if|suppose|whether|rejected|ruled? out|example)\b|\b(?:than|instead of)\W*$"
)
#: Before "order" or "answer", these make it another than the reply's own.
_OTHER = re.compile(
    r"\b(?:alternative\w*|another|other|possible|initial|original|current|given|shuffled|reversed?|common|"
    r"some|many|students)\b"
)
_ASIDE = re.compile(r"\b(?:also|even)\b")
_CLOSE = r"""[ *_"')\]]*"""
_TAKEN_BACK = r"\b(?:wait\W+no|scratch that|I was wrong|my mistake)\b"
_VERDICT = re.compile(
    rf"(?i){_CLOSE}(?:(?:is|was|would be|seems) {_WRONG}|fails\b"
    rf"|[.,?]?\s*(?:[\w ,]{{0,15}} )?(?:that|this|which) (?:is|was|would be) {_WRONG}"
    rf"|\W*{_TAKEN_BACK}|[.,?]\s*no[.,!])"
)
_NEGATED = re.compile(rf"(?i){_CLOSE}(?:\w+(?:n['\u2019]t| not)|cannot)\b")
_SECOND_THOUGHT = re.compile(r"(?i)\b(?:wait|actually|however|but|instead|correction|reflection|sorry)\b")
_CHOICE = re.compile(r"\b(?:keep|think|choose|pick|say|go (?:for|with)|is|be)\W*$")
_PRAISE = re.compile(rf"(?i){_CLOSE}(?:is|seems|reads|fits) (?:the )?(?:correct|right|best|better|fine)\b")
_SENTENCE_END = re.compile(rf"(?m){_CLOSE}(?:[.!]|$)")
_RELUCTANCE = re.compile(rf"(?i){_NOT}|\b(?:sorry|please|unrelated)\b|\?")


def lead(text: str, start: int) -> str:
    """The words of a clause up to `start`, in lower case."""
    return _CLAUSE_END.split(text[max(start - 80, 0) : start].lower())[-1]


def is_own(text: str, start: int) -> bool:
    """Whether the word at `start`, such as "answer", announces the reply's own."""
    words = lead(text, start)
    # In "from the given sentences the answer is", "given" does not describe the answer.
    return not _DENIAL.search(words) and not _OTHER.search(re.split(r"\b(?:the|my)\b", words)[-1])


def is_rejected(text: str, start: int, end: int) -> bool:
    """Whether the order from `start` to `end` is denied, merely supposed, or taken back at once."""
    return bool(_DENIAL.search(lead(text, start)) or _NEGATED.match(text, end)) or is_called_wrong(text, end)


def is_called_wrong(text: str, end: int) -> bool:
    """Whether the words after an order say that it is wrong."""
    return _VERDICT.match(text, end) is not None


def is_taken_back(text: str, since: int) -> bool:
    """Whether the reply goes on to withdraw what it said at `since`."""
    return re.search(f"(?i){_TAKEN_BACK}", text[since:]) is not None


def may_replace(text: str, since: int, start: int, end: int) -> bool:
    """Whether an order may be meant instead of one that was given at `since`, and is not just discussed."""
    if _SECOND_THOUGHT.search(text, since, start) or _PRAISE.match(text, end):
        return True
    words = lead(text, start)
    is_conclusion = _SENTENCE_END.match(text, end) or _CHOICE.search(words) or text.startswith(",", end)
    return bool(is_conclusion) and not _OTHER.search(words) and not _ASIDE.search(words)


def is_chosen(text: str, start: int, end: int) -> bool:
    """Whether labels are put forward as an order, and not just mentioned as in "A, B, C and D differ"."""
    words = lead(text, start)
    is_alone = not re.search(r"\w", words) and _SENTENCE_END.match(text, end)
    is_chained = re.search("[>\u2192\u21d2]|then", text[start:end])
    return bool(is_alone or is_chained or _CHOICE.search(words) or _PRAISE.match(text, end))


def is_reluctant(text: str, quoted: str) -> bool:
    """Whether a reply denies, apologises or asks, other than in the sentences that it may have `quoted`."""
    return len(_RELUCTANCE.findall(text)) > len(_RELUCTANCE.findall(quoted))
