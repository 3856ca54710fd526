"""How long a run lasts and what its learning rate is, as plain functions of the step and the clock."""

import math
from dataclasses import dataclass

from pairwise_plugins.training.config import TrainingConfig

DEFAULT_EPOCHS = 3


@dataclass(frozen=True)
class Schedule:
    """`step` counts finished updates. Whichever budget runs out first ends the run."""

    config: TrainingConfig
    paragraphs: int

    @property
    def steps_per_epoch(self) -> int:
        """Updates in one pass over the corpus; the last may be short."""
        return math.ceil(self.paragraphs / (self.config.batch_size * self.config.accumulation_steps))

    @property
    def validate_every(self) -> int:
        """Updates between validations. The last update is validated too."""
        return self.config.validate_every or self.steps_per_epoch

    @property
    def total_steps(self) -> int | None:
        """The budget in updates; None if only minutes limit the run."""
        config = self.config
        epochs = config.epochs or (None if config.max_steps or config.max_minutes else DEFAULT_EPOCHS)
        limits = [config.max_steps, epochs and epochs * self.steps_per_epoch]
        return min((limit for limit in limits if limit), default=None)

    def spent(self, step: int, seconds: float) -> float:
        """The share of the budget that is used; the run ends at 1."""
        by_steps = step / self.total_steps if self.total_steps else 0.0
        by_time = seconds / (60 * self.config.max_minutes) if self.config.max_minutes else 0.0
        return max(by_steps, by_time)

    def is_out_of_patience(self, kept_step: int, judged_step: int) -> bool:
        """Whether enough regular validations, up to that of `judged_step`, have not beaten `kept_step`."""
        since = judged_step // self.validate_every - kept_step // self.validate_every
        return self.config.patience is not None and since >= self.config.patience

    def factor(self, step: int, seconds: float) -> float:
        """The next update's rate, as a share of the peak."""
        config, spent = self.config, self.spent(step, seconds)
        if spent < config.warmup:
            # Measured at the end of the update, so that the first is not wasted at a rate of zero.
            return min(self.spent(step + 1, seconds) / config.warmup, 1.0)
        if config.schedule == "linear":
            decayed = (1 - spent) / (1 - config.warmup)
        elif config.schedule == "epoch":
            decayed = config.epoch_decay ** (step // self.steps_per_epoch)
        else:
            decayed = 1.0
        return max(decayed, config.min_learning_rate / config.peak_rate)
