"""The beam search, stepper and teacher forcing of any model that places one sentence at a time."""
