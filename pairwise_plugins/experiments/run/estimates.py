"""How long the jobs of a run would take on this machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pairwise_plugins import registry
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import PairwiseError, first_line
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.plan import Job
from pairwise_plugins.host import capabilities_of
from pairwise_plugins.training.config import TrainingConfig

_ENCODER_OPTIONS = ("encoder", "backbone", "encoder_options", "encoder_defaults")


@dataclass(frozen=True)
class Estimate:
    """The seconds that a `job` still needs for `training` and `scoring`, or the `reason` for not knowing.

    A model that several jobs share, or that a job inherits from, counts in the first job that needs it.
    """

    job: Job
    training: float = 0
    scoring: float = 0
    reason: str | None = None


def estimate_jobs(jobs: Sequence[Job], folder: OutputFolder) -> Iterator[Estimate]:
    """Time a few steps and a few test paragraphs of each job that is not done, one job after another."""
    timer = _Timer(folder)
    seen: set[str] = set()
    counted: set[str] = set()
    for job in jobs:
        if job.key in seen or folder.is_scored(job.key):
            continue
        seen.add(job.key)
        if job.source or _fits_itself(job):
            yield Estimate(job, reason="it takes no training steps")
            continue
        trainings = [
            one
            for one in (job, *job.ancestors())
            if one.training_key not in counted and not folder.training_record(one.training_key).exists()
        ]
        try:
            training = sum(timer.seconds(one)[0] for one in trainings)
            scoring = timer.seconds(job)[1]
        except PairwiseError as error:
            yield Estimate(job, reason=first_line(error))
            continue
        counted |= {one.training_key for one in trainings}
        yield Estimate(job, training, scoring)


class _Timer:
    """Jobs that differ only in their seed are timed once, unless one of them has begun."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder = folder
        self._known: dict[str, tuple[float, float]] = {}

    def seconds(self, job: Job) -> tuple[float, float]:
        """For training, and for scoring."""
        from pairwise_plugins.training.timing import estimate_seconds

        output, options = self._folder.model(job.training_key), dict(job.options)
        resuming = output.exists() and job.parent is None
        if job.parent is not None:
            # The parent may not be trained yet, and an untrained encoder of its kind is as fast.
            origin = job.ancestors()[-1].options
            options |= {name: origin[name] for name in _ENCODER_OPTIONS if name in origin}
        key = digest([options | {"seed": job.training_key if resuming else None}, job.test.hash])
        if key not in self._known:
            test = [one for one in load_corpus(job.test.path, split="test", **job.test.reading) if len(one)]
            config = TrainingConfig(**options, output=output, resume=resuming)
            training, a_paragraph = estimate_seconds(config, test)
            self._known[key] = training, a_paragraph * len(test)
        return self._known[key]


def _fits_itself(job: Job) -> bool:
    return "host" in job.options and capabilities_of(registry.hosts.factory(job.options["host"])).fitting
