import logging

import pytest

from pairwise_plugins.errors import OptionError
from pairwise_plugins.training import TrainingConfig, loop

# Steps 4 and 8 are the best so far. A tie is no improvement.
TAUS = {2: 0.1, 4: 0.3, 6: 0.3, 8: 0.5, 10: 0.4, 12: 0.5, 14: 0.2, 16: 0.9, 18: 0.1, 20: 0.1}


@pytest.fixture
def scripted(run, make_corpus, monkeypatch):
    """Runs of 20 steps whose validations give `TAUS`."""
    checkpoint, validate, steps = loop.Trainer._checkpoint, loop.validate, []

    def noting(self, *arguments, **options):
        steps.append(self.progress.step)
        checkpoint(self, *arguments, **options)

    monkeypatch.setattr(loop.Trainer, "_checkpoint", noting)
    monkeypatch.setattr(loop, "validate", lambda *given: validate(*given) | {"tau": TAUS[steps[-1]]})
    common = {"validation": make_corpus(2, seed=1), "validate_every": 2, "max_steps": 20}
    return lambda name="run", **options: run(name, **common | options)


@pytest.mark.parametrize(("patience", "steps", "kept"), [(1, 6, 4), (2, 12, 8), (3, 14, 8), (4, 20, 16)])
def test_a_run_stops_after_that_many_validations_without_a_gain(scripted, caplog, patience, steps, kept):
    with caplog.at_level(logging.INFO, "pairwise_plugins"):
        result = scripted(patience=patience).result
    assert (result.steps, result.kept_step) == (steps, kept)
    assert (f"stopped early at step {steps}" in caplog.text) == (steps < 20)


def test_the_count_survives_an_interruption(scripted, monkeypatch):
    whole, update = scripted("whole", patience=3), loop.Trainer._update

    def interrupted(self, *arguments):
        if self.progress.step == 13:
            raise KeyboardInterrupt
        update(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "_update", interrupted)
        scripted(patience=3)
    resumed = scripted(patience=3, resume=True)
    assert (resumed.result.steps, resumed.result.kept_step) == (14, 8)
    assert resumed.column("train", "loss") == whole.column("train", "loss")


def test_a_stopped_run_goes_on_only_with_more_patience(scripted):
    assert scripted(patience=1).result.steps == 6
    assert scripted(patience=1, resume=True).result.steps == 6
    assert scripted(patience=2, resume=True).column("validation", "step") == [2, 4, 6, 8, 10, 12]


def test_patience_needs_validation():
    with pytest.raises(OptionError, match="counts validations"):
        TrainingConfig(train="x", output="o", patience=2)
