"""A system from outside: start with the shortest sentence, then take the one that shares most words.

It reads the questions of `pairwise shuffle --labels`, and answers in letters, as a language model might.
"""

import json
import re
import sys

for item in map(json.loads, sys.stdin):
    words = {
        label: set(re.findall(r"\w{4,}", sentence.lower()))
        for label, sentence in zip(item["labels"], item["sentences"], strict=True)
    }
    order = [min(words, key=lambda label: len(words[label]))]
    while rest := [label for label in words if label not in order]:
        order.append(max(rest, key=lambda label: len(words[label] & words[order[-1]])))
    print(json.dumps({"id": item["id"], "response": f"The order is {', '.join(order)}."}))
