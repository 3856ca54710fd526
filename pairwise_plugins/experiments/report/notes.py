"""What a table must say of a row: its sweep, its invalid answers, or that it has met the test data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.config import Spec
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.views.wording import SETTLED


def row_notes(results: Results, jobs: Iterable[Spec], *, name_corpora: bool = False) -> list[str]:
    """A sentence for each such fact about the rows of `jobs`. One that holds on every corpus names none."""
    facts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    corpora = defaultdict(set)
    for job in jobs:
        label = results.corpora[job["corpus"]]["label"]
        corpora[job["model"]].add(label)
        for fact in _facts(results.jobs_of(job["model"], job["corpus"])):
            facts[job["model"], fact][label] = None
    notes = []
    for (model, fact), labels in facts.items():
        is_general = not name_corpora or len(labels) == len(corpora[model]) > 1
        notes.append(f"{results.models[model]}{'' if is_general else ' on ' + ' and '.join(labels)}: {fact}.")
    return notes


def _facts(seeds: list[Spec]) -> Iterator[str]:
    if sweep := seeds[0].get("sweep"):
        names = (name.rpartition(".")[2].replace("_", " ") for name in sweep["chosen"])
        chosen = ", ".join(map("{} {}".format, names, sweep["chosen"].values()))
        count = sum(one["seeds"] > 0 for one in sweep["tried"])
        yield f"{chosen}, the best of {count} by validation {METRICS[sweep['metric']].label}"
    if uses := [job["overlap"] for job in seeds if job.get("overlap")]:
        yield f"this test set is not held out, since the model was {uses[0]}"
    counts = [job["invalid"] for job in seeds if "invalid" in job]
    if any(one["count"] for one in counts):
        rate = 100 * sum(one["rate"] for one in counts) / len(counts)
        yield f"{rate:.1f}% of answers invalid, {SETTLED[counts[0]['policy']]}"
