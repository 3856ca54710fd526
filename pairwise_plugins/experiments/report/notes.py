"""What a caption must say: what was resampled, what was overridden, and what is special about a row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.config import TRAINING_OPTIONS
from pairwise_plugins.experiments.overrides import settings_in_commands
from pairwise_plugins.experiments.report.results import JobResult, Results
from pairwise_plugins.views.paper_table import resampling_note
from pairwise_plugins.views.wording import SETTLED

_UNKNOWN_DOCUMENTS = (
    "The run did not record which paragraphs share a document. If any do, intervals are too narrow and p is "
    "too small; to correct that, run it again with its data, which trains nothing."
)


def method_note(results: Results, jobs: Sequence[JobResult], *, bootstrapped_seeds: bool = False) -> str:
    """What was resampled for these jobs' figures. Version 1 `bootstrapped_seeds` in only some tables."""
    seeds = [len(results.jobs_of(job.model, job.corpus)) for job in jobs]
    if not seeds:
        return ""
    if results.resampling == "bootstrap":
        units = "and seeds" if bootstrapped_seeds and max(seeds) > 1 else "but not seeds"
        return f"Resampled by the percentile bootstrap: paragraphs, whatever their documents, {units}."
    corpora = [results.corpora[job.corpus] for job in jobs]
    note = resampling_note((corpus.test_documents for corpus in corpora), seeds)
    return note if all(corpus.documents_known for corpus in corpora) else f"{note} {_UNKNOWN_DOCUMENTS}"


def verdicts_note(results: Results) -> str:
    """How a run's claims were tested, if any was."""
    claims = [claim for claim in results.claims if claim.tests]
    if not claims:
        return ""
    corrected = any(test.p_holm is not None for claim in claims for test in claim.tests)
    jobs = [job for job in results.jobs if any(claim.corpus == job.corpus for claim in claims)]
    note = method_note(results, jobs, bootstrapped_seeds=corrected)
    if corrected:
        return f"{note} A verdict needs p < 0.05 after Holm's correction for all the tests on its corpus."
    return f"{note} There is no correction for the number of claims."


def override_note(results: Results, jobs: Sequence[JobResult]) -> str:
    """The settings of these jobs that are not those of the config which the run started from."""
    settings = results.overridden
    if settings is None:
        settings = settings_in_commands((job.command for job in jobs), TRAINING_OPTIONS)
    listed = [f"{key}={value}" for key, value in settings.items() if any(_applies(key, job) for job in jobs)]
    return f"Overridden in this run: {', '.join(listed)}." if listed else ""


def _applies(setting: str, job: JobResult) -> bool:
    match setting.split("."):
        case ["models", model, *_]:
            return model in (job.model, *(earlier.model for earlier in job.inherited))
        case ["corpora", corpus, *_]:
            return corpus in (job.train_on or [job.corpus])
        case ["decoders", *_]:
            return True
    return job.source is None


def row_notes(results: Results, jobs: Iterable[JobResult], *, name_corpora: bool = False) -> list[str]:
    """A sentence for each sweep, share of invalid answers, or test set that a model has met.

    One that holds on every corpus names none.
    """
    facts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    corpora = defaultdict(set)
    for job in jobs:
        label = results.corpora[job.corpus].label
        corpora[job.model].add(label)
        for fact in _facts(results.jobs_of(job.model, job.corpus)):
            facts[job.model, fact][label] = None
    notes = []
    for (model, fact), labels in facts.items():
        is_general = not name_corpora or len(labels) == len(corpora[model]) > 1
        notes.append(f"{results.models[model]}{'' if is_general else ' on ' + ' and '.join(labels)}: {fact}.")
    return notes


def _facts(seeds: list[JobResult]) -> Iterator[str]:
    if sweep := seeds[0].sweep:
        names = (name.rpartition(".")[2].replace("_", " ") for name in sweep.chosen)
        chosen = ", ".join(map("{} {}".format, names, sweep.chosen.values()))
        count = sum(candidate.seeds > 0 for candidate in sweep.tried)
        yield f"{chosen}, the best of {count} by validation {METRICS[sweep.metric].label}"
    if uses := [job.overlap for job in seeds if job.overlap]:
        yield f"this test set is not held out, since the model was {uses[0]}"
    counts = [job.invalid for job in seeds if job.invalid]
    if any(one["count"] for one in counts):
        rate = 100 * sum(one["rate"] for one in counts) / len(counts)
        yield f"{rate:.1f}% of answers invalid, {SETTLED[counts[0]['policy']]}"
