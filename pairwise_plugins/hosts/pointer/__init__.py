"""The `pointer` host's parts, and the beam and stepper of any model that places one sentence at a time."""
