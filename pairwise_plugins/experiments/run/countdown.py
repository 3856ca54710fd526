"""What a worker's log says of the whole command: which job of how many, and the time left."""

import logging
import time
from collections.abc import Sequence

from tqdm import tqdm

from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.plan import Job

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 60


class Countdown:
    """Numbers the `pending` jobs as the last of `total`, and scales this worker's pace by their `cost`."""

    def __init__(self, pending: Sequence[Job], total: int, folder: OutputFolder, workers: int) -> None:
        keys = list(dict.fromkeys(job.key for job in pending))
        self._numbers = {key: number for number, key in enumerate(keys, total - len(keys) + 1)}
        self._total, self._folder, self._workers = total, folder, workers
        self._costs = {
            one.training_key: one.cost for job in pending for one in (job, *job.ancestors()) if not one.source
        }
        # For each training of this worker's, the share that it had at first and the share that it has now.
        self._first: dict[str, float] = {}
        self._latest: dict[str, float] = {}
        self._ended: set[str] = set()
        self._started = self._logged = time.monotonic()

    def name(self, job: Job) -> str:
        """Such as "job 2 of 9, berson on acl, seed 0". A parent that is not itself a job has no number."""
        number = self._numbers.get(job.key)
        return str(job) if number is None else f"job {number} of {self._total}, {job}"

    def advance(self, job: Job, share: float) -> None:
        """Note the share of a job's training that is done, and log it now and then."""
        if not self._first:  # imports and downloads say nothing of the pace
            self._started = self._logged = time.monotonic()
        self._note(job, share)
        if time.monotonic() - self._logged >= _SECONDS_BETWEEN_LINES:
            self._logged = time.monotonic()
            logger.info("%s: %.0f%% trained%s", self.name(job), 100 * share, self.time_left())

    def finish(self, job: Job) -> None:
        """Note that a job's training has ended."""
        self._first.setdefault(job.training_key, 0)
        self._note(job, 1)

    def drop(self, job: Job) -> None:
        """Expect no more training for a job that is scored or has failed."""
        self._ended.add(job.training_key)

    def time_left(self) -> str:
        """A clause for the end of a line, once there is a pace to go by and training left to do."""
        done = sum(self._costs[key] * (self._latest[key] - first) for key, first in self._first.items())
        left = sum(
            cost * (1 - self._latest.get(key, 0))
            for key, cost in self._costs.items()
            if key not in self._ended and not self._folder.training_record(key).exists()
        )
        if not done or not left:
            return ""
        seconds = (time.monotonic() - self._started) * left / done / self._workers
        return f"; about {tqdm.format_interval(seconds)} left for all jobs"

    def _note(self, job: Job, share: float) -> None:
        self._first.setdefault(job.training_key, share)
        self._latest[job.training_key] = share
