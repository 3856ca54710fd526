"""The papers' tables and figures, and ablations."""

#: The shipped configs of Manku and Paul's experiments, by size.
SCALES = ("smoke", "small", "paper")
