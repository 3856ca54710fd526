"""Several workers on one machine, each a process of its own with one GPU in view."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from pydantic import TypeAdapter

from pairwise_plugins.errors import is_out_of_memory
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.jobs import JobSettings, Worker
from pairwise_plugins.experiments.run.plan import Job
from pairwise_plugins.experiments.run.process_group import ProcessGroup
from pairwise_plugins.experiments.run.records import FailureRecord

logger = logging.getLogger(__name__)


def run_workers(jobs: Sequence[Job], settings: JobSettings, folder: OutputFolder) -> None:
    """Do the jobs in `settings.workers` processes; then, one by one, those that ran out of memory."""
    _run(jobs, replace(settings, workers=min(settings.workers, len({job.key for job in jobs}))))
    failures = ((job, folder.failure(job.key)) for job in jobs)
    again = [
        job for job, path in failures if path.exists() and is_out_of_memory(FailureRecord.read(path).error)
    ]
    if again:
        logger.info("%d job(s) ran out of memory; trying each again alone", len(again))
        _run(again, replace(settings, workers=1, started=time.time()))


def worker_environments(count: int, gpus: Sequence[str]) -> list[dict[str, str]]:
    """What each worker's environment adds: its GPU, assigned in turn, and its share of the cores."""
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, (os.cpu_count() or 1) // count))
    shared = {"OMP_NUM_THREADS": threads, "RAYON_NUM_THREADS": threads, "TQDM_DISABLE": "1"}
    return [
        shared | ({"CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)]} if gpus else {}) for index in range(count)
    ]


def _visible_gpus() -> list[str]:
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in listed.split(",") if name.strip()]
    import torch

    return [str(index) for index in range(torch.cuda.device_count())]


def _run(jobs: Sequence[Job], settings: JobSettings) -> None:
    request = json.dumps([asdict(settings), [asdict(job) for job in jobs]]).encode()
    processes = []
    try:
        for environment in worker_environments(settings.workers, _visible_gpus()):
            # A pipe would make each worker's start wait for the last one's.
            with tempfile.TemporaryFile() as stream:
                stream.write(request)
                stream.seek(0)
                command = [sys.executable, "-m", "pairwise_plugins.experiments.run.workers"]
                processes.append(subprocess.Popen(command, stdin=stream, env=os.environ | environment))
        for number, process in enumerate(processes, 1):
            if code := process.wait():
                logger.warning("worker %d ended with status %d", number, code)
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def _serve() -> None:
    settings, jobs = TypeAdapter(tuple[JobSettings, list[Job]]).validate_python(json.load(sys.stdin))
    logging.basicConfig(format="pairwise: %(message)s")
    logging.getLogger("pairwise_plugins.experiments").setLevel(logging.INFO)
    try:
        Worker(settings, ProcessGroup()).work(jobs)
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    _serve()
