"""Choosing among the values of a sweep, by validation scores alone."""

import json
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.experiments.report.results import Candidate, Sweep
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.plan import Job
from pairwise_plugins.experiments.run.records import JobRecord


def settle_sweeps(
    jobs: Sequence[Job], folder: OutputFolder
) -> tuple[list[Job], dict[tuple[str, str], Sweep]]:
    """`jobs` less those of the values that lost, and by model and corpus the record of each sweep."""
    sweeps: dict[tuple[str, str], dict[str, list[Job]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        if job.choice:
            sweeps[job.model, job.corpus][json.dumps(job.choice)].append(job)
    records = {}
    for row, candidates in sweeps.items():
        tried = [_tried(seeds, folder) for seeds in candidates.values()]
        # A value that failed or was stopped with some seed must not win on the remaining seeds.
        best = max(tried, key=lambda one: (one.seeds, one.score or 0))
        metric = next(iter(candidates.values()))[0].options.get("metric", "tau")
        records[row] = Sweep(metric=metric, chosen=best.options, tried=tried)
    kept = [job for job in jobs if not job.choice or job.choice == records[job.model, job.corpus].chosen]
    return kept, records


def _tried(jobs: Sequence[Job], folder: OutputFolder) -> Candidate:
    scores = []
    for job in (job for job in jobs if folder.is_scored(job.key)):
        record = JobRecord.read(path := folder.job_record(job.key))
        if record.validation_score is None:
            raise CheckpointError(f"{path} has no validation score for the sweep of {job}; use a new folder")
        scores.append(record.validation_score)
    return Candidate(options=jobs[0].choice, seeds=len(scores), score=fmean(scores) if scores else None)
