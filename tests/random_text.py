"""Random documents that can write themselves in any order, with no help from the library's reader."""

from itertools import count

FIXED_BLOCKS = [
    "```\nGo on.\n\nStop.\n```",
    "$$\na\n\nb\n$$",
    ":::note\nGo. Run.\n:::",
    "<details>\n<summary>More</summary>\n\nGo. Run.\n\n</details>",
    "| Go. Run. | x |\n|---|---|\n| Stop. | y |",
    "![A plan](plan.png)",
    ">>> door = find()\n>>> door.open()",
]


class RandomText:
    """A text of mixed kinds. Each part is a function from its units, in any order, to its text.

    text:   the text as it was made
    groups: by group, the units' numbers. Each unit has one of three digits, and nothing else has
    """

    def __init__(self, rng):
        self._rng, self._numbers = rng, iter(rng.sample(range(100, 1000), 60))
        self._is_markdown = rng.random() < 0.6
        self._parts, self.groups = [], []
        if rng.random() < 0.1 and not self._is_markdown:
            self._add(self._prose, "Dear Mr Okoro,\n\n", "\n\nKind regards,\nIda Berg")
        else:
            self._add_sections(is_sheet=rng.random() < 0.2)
        self._start, self._end = rng.choice(["", "\ufeff"]), rng.choice(["", "\n", "\n\n"])
        self._newline = rng.choice(["\n", "\r\n", "\r"])
        self.text = self.written(range(sum(map(len, self.groups))))

    def written(self, order):
        """The text with its units in this order, which counts through all the groups."""
        units = [unit for own, _, _, _ in self._parts for unit in own]
        moved = iter([units[index] for index in order])
        texts = [above + join([next(moved) for _ in own]) + below for own, join, above, below in self._parts]
        return (self._start + "\n\n".join(texts) + self._end).replace("\n", self._newline)

    def _add_sections(self, *, is_sheet):
        rng = self._rng
        for floor in range(rng.randint(1, 4)):
            kinds = [self._prose, self._wrapped, self._lines, self._steps, self._bullets, self._lettered]
            # A short line above lone sentences could be one of them, except at the top.
            if self._is_markdown or floor == 0:
                kinds.append(self._paragraphs)
            if self._is_markdown:
                kinds.append(self._quoted)
            title = f"## Floor {floor}\n\n" if self._is_markdown else f"Floor {floor}\n\n"
            has_block = self._is_markdown and rng.random() < 0.5
            below = f"\n\n***\n\n{rng.choice(FIXED_BLOCKS)}" if has_block else ""
            self._add(self._with_choices if is_sheet else rng.choice(kinds), title, below)

    def _add(self, kind, above, below):
        numbers = [str(next(self._numbers)) for _ in range(self._rng.randint(3, 4))]
        endings = ["here", "by the café", "*shut*", "on [the plan](plan.md)"]
        self.groups.append(numbers)
        units, join = kind([f"Room {number} is {self._rng.choice(endings)}." for number in numbers])
        self._parts.append((units, join, above, below))

    def _prose(self, sentences):
        gaps = [self._rng.choice([" ", "  "]) for _ in sentences[1:]]
        return sentences, lambda units: "".join(map(str.__add__, units, [*gaps, ""]))

    def _wrapped(self, sentences):
        return [sentences[0].replace(" is ", "\nis ", 1), *sentences[1:]], " ".join

    def _lines(self, sentences):
        return sentences, self._rng.choice(["\n", " \n"]).join

    def _paragraphs(self, sentences):
        return sentences, self._rng.choice(["\n\n", "\n\n\n"]).join

    def _quoted(self, sentences):
        return sentences, lambda units: "> " + " ".join(units)

    def _steps(self, sentences):
        notes = ["", "\nMind the step."]
        if self._is_markdown:
            notes += ["\n\n![A door](door.png)", "\n- left\n- right", "\n\n```\nopen\n\nshut\n```"]
        # In Markdown, what stands under item 10 needs one more space than under item 9.
        first, gap = self._rng.choice([1, 8] if self._is_markdown else [1]), self._rng.choice(["\n", "\n\n"])

        def item(number, unit):
            margin, (top, *others) = " " * len(f"{number}. "), unit.split("\n")
            return "\n".join([f"{number}. {top}", *(line and margin + line for line in others)])

        units = [sentence + self._rng.choice(notes) for sentence in sentences]
        return units, lambda units: gap.join(map(item, count(first), units))

    def _bullets(self, sentences):
        units = [f"{sentence} Knock first." for sentence in sentences]
        return units, lambda units: "\n".join(f"- {unit}" for unit in units)

    def _lettered(self, sentences):
        units = [f"{label}. {sentence}" for label, sentence in zip("ABCD", sentences, strict=False)]
        return units, self._rng.choice(["\n", "\n\n", " "]).join

    def _with_choices(self, sentences):
        labels = self._rng.choice(["PQRS", "ABCD", "1234"])[: len(sentences)]
        rising = "".join(label for _, label in sorted(zip(sentences, labels, strict=True)))
        orders = self._rng.sample([rising, rising[::-1], rising[1:] + rising[0]], 3)
        gap = self._rng.choice([" ", "\n", "\n\n"])
        choices = gap.join(f"({label}) {order}" for label, order in zip("abc", orders, strict=True))
        below = self._rng.choice(["\n", "\n\n", "\nWhich order is right?\n"]) + choices
        units = [f"{label}. {sentence}" for label, sentence in zip(labels, sentences, strict=True)]
        return units, lambda units: "\n".join(units) + below
