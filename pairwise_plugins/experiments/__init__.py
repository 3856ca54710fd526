"""The papers' tables and figures, ablations, and the benchmark."""

#: The shipped configs that `--scale` names.
SCALES = ("smoke", "small", "paper")
