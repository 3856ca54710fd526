"""The papers' tables and figures, ablations, and the benchmark."""

#: The shipped configs of Manku and Paul's experiments, by size.
SCALES = ("smoke", "small", "paper")
