"""Everyday abbreviations that the sentence splitters, which know those of news and papers, get wrong."""

import re

# These lead to another word, so no sentence ends in one.
_LEADING = r"(?i:app?rox|in[ck]l|ex[ck]l|zzgl|abzgl|ggf|evtl|bzw|attn)|esp|ca|(?:P\. ?){1,3}S"
# A capital after a measure is as likely a name: "2 tbsp. Dijon mustard".
_MEASURE = r"(?i:tbsps?|tbs|tbl|tsps?|fl|oz|lbs?|qts?|pkgs?|pkt|doz)|MwSt|USt|EL|TL|Pck|Stk"
# Any other word without a vowel is an abbreviation too.
_OTHER = r"(?i:mins?|max|secs?|temp|dept|avg|misc|appt|asst|qty|gal|med)|(?!pm)[A-Z]?[b-df-hj-np-tv-xz]{2,4}"
_ABBREVIATION = re.compile(
    rf"(?<![^\W\d])(?<![.'\u2019/])(?:(?P<leading>{_LEADING})|(?P<measure>{_MEASURE})|{_OTHER})\.\s+(?=\S)"
)
_OPENER = re.compile(
    r"(?:A|An|The|This|That|These|There|Then|It|I|We|You|He|She|They|If|When|In|For|But|After|Add|Stir|Mix|Pour"
    r"|Der|Die|Das|Den|Ein|Eine|Es|Er|Ich|Wir|Sie|Ihre?|Bitte|Dann|Danach|Dazu|Bei|Im|Für|Wenn)\b"
)


def with_abbreviations(text: str, starts: set[int]) -> set[int]:
    """`starts`, which are where a splitter begins sentences in `text`, corrected after each abbreviation."""
    starts = set(starts)
    for found in _ABBREVIATION.finditer(text):
        following = text[found.end()]
        if found["measure"] and _OPENER.match(text, found.end()):
            starts.add(found.end())
        elif found["leading"] or found["measure"] or following.islower() or following.isdigit():
            starts.discard(found.end())
    return starts
