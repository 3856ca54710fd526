"""A comparison as one table for a paper: systems as rows, and corpora as groups of columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pairwise_plugins.evaluation.comparison import Comparison, MetricComparison
from pairwise_plugins.evaluation.intervals import ALPHA
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.views.tables import (
    BEST,
    BETTER,
    TABLE_FORMATS,
    WORSE,
    Entry,
    Number,
    Table,
    check_label,
    sentence,
)
from pairwise_plugins.views.wording import counted

SPREADS = ("sd", "interval", "none")


@dataclass(frozen=True)
class Column:
    """A metric on a corpus. `texts` fill the rows that `compared` lacks."""

    group: str
    metric: str
    compared: MetricComparison | None
    texts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PaperTable:
    """`rows` maps each system's key to its name. The first `published` of them stand apart."""

    rows: Mapping[str, str]
    columns: Sequence[Column]
    caption: str = ""
    label: str | None = None
    spread: str = "sd"
    against: str | None = None
    notes: Sequence[str] = ()
    published: int = 0

    def text(self, ending: str) -> str:
        """The content of a file with this ending."""
        return TABLE_FORMATS[ending]([self._for_analysis() if ending == "csv" else self.for_reading()])

    def for_reading(self) -> Table:
        """A row for each system."""
        return Table(
            ["System", *(METRICS[column.metric].label for column in self.columns)],
            [
                [name, *(self._entry(column, row) for column in self.columns)]
                for row, name in self.rows.items()
            ],
            notes=[sentence(self.caption), *self._legend(), *self.notes],
            groups=["", *(column.group for column in self.columns)],
            rows_apart=self.published,
            label=self.label,
        )

    def _for_analysis(self) -> Table:
        """A row for each system, corpus and metric, with every statistic whatever the `spread`."""
        statistics = ["mean", "seed_sd", "low", "high"]
        rows = []
        for row, name in self.rows.items():
            for column in self.columns:
                entry, figures = self._entry(column, row), list[Entry]()
                if isinstance(entry, Number) and column.compared:
                    score = column.compared.scores[row]
                    values = (getattr(score, statistic) for statistic in statistics)
                    figures += ["" if value is None else Number(column.metric, value) for value in values]
                    figures += [str(score.seeds), str(int(entry.bold)), entry.mark, ""]
                else:
                    figures += ["", "", "", "", "", "0", "", entry]
                rows.append([name, column.group, column.metric, *figures])
        return Table(["system", "corpus", "metric", *statistics, "seeds", "best", "mark", "text"], rows)

    def _entry(self, column: Column, row: str) -> Entry:
        if column.compared is None or row not in column.compared.scores:
            return column.texts.get(row, "-")
        scores, metric = column.compared.scores, column.metric
        score = scores[row]
        best = max((one.mean for one in scores.values()), key=lambda mean: METRICS[metric].direction * mean)
        return Number(
            metric,
            score.mean,
            interval=(score.low, score.high) if self.spread == "interval" else None,
            sd=score.seed_sd if self.spread == "sd" else None,
            # Figures that print alike are bold alike.
            bold=len(scores) > 1 and str(Number(metric, score.mean)) == str(Number(metric, best)),
            mark=self._mark(row, column.compared.wins(metric), [other for other in scores if other != row]),
        )

    def _mark(self, row: str, wins: set[tuple[str, str]], others: list[str]) -> str:
        if self.against is None:
            return BEST if others and all((row, other) in wins for other in others) else ""
        if (row, self.against) in wins:
            return BETTER
        return WORSE if (self.against, row) in wins else ""

    def _legend(self) -> list[str]:
        compared = [column.compared for column in self.columns if column.compared]
        parts = []
        if seeds := {score.seeds for one in compared for score in one.scores.values()} - {1}:
            count = str(min(seeds)) if len(seeds) == 1 else f"{min(seeds)} to {max(seeds)}"
            shown = "Mean \u00b1 standard deviation" if self.spread == "sd" else "Means"
            parts.append(f"{shown} over {count} seeds, for the systems that have several.")
        if self.spread == "interval":
            parts.append("Brackets hold 95% intervals.")
        if any(len(one.scores) > 1 for one in compared):
            parts.append("The best in each column is bold.")
        if any(one.tests for one in compared):
            test = f"(paired test, p < {ALPHA} after Holm's correction in each column)"
            if self.against is None:
                parts.append(f"{BEST}: better than every other system {test}.")
            else:
                parts.append(f"{BETTER}, {WORSE}: better or worse than {self.rows[self.against]} {test}.")
        return parts


def corpus_size(paragraphs: int, documents: int | None) -> str:
    """Such as "200 paragraphs in 10 documents"."""
    size = counted(paragraphs, "paragraph")
    return f"{size} in {documents:,} documents" if documents else size


def resampling_note(documents: Iterable[int | None], seeds: Iterable[int]) -> str:
    """What was resampled, given each corpus's number of `documents` and each system's number of `seeds`."""
    documents, seeds = list(documents), list(seeds)
    if not any(documents):
        units = "paragraphs"
    elif all(documents):
        units = "documents"
    else:
        units = "documents (paragraphs where there are none)"
    if any(count > 1 for count in seeds):
        units += " and seeds"
    note = f"Resampled by the jackknife: {units}."
    if 1 in seeds:
        note += " A system with one run is taken as fixed."
    return note


def comparison_table(
    comparison: Comparison,
    *,
    by: str | None = None,
    caption: str = "",
    label: str | None = None,
    spread: str = "sd",
) -> PaperTable:
    """A table for a paper, whose `text("tex")`, `text("md")` or `text("csv")` is the content of a file.

    Args:
        comparison: From `compare_systems`.
        by: The field that it was made by. With "corpus", the files' names are shortened to titles.
        caption: As in a system's name, only `\\(...\\)` is mathematics.
        label: For LaTeX's references.
        spread: Beside each mean: "sd" over the seeds, "interval" or "none".
    """
    check_label(label, spell("label"))
    check_choice("spread", spread, SPREADS)
    titles = _titles([group.name or "" for group in comparison.groups], by)
    columns, sizes = [], []
    for title, group in zip(titles, comparison.groups, strict=True):
        columns += [Column(title, metric, compared) for metric, compared in group.metrics.items()]
        sizes.append(f"{title} {corpus_size(group.paragraphs, group.documents)}".strip())
    documents = (group.documents for group in comparison.groups)
    return PaperTable(
        rows={name: name for name in comparison.systems},
        columns=columns,
        caption=caption,
        label=label,
        spread=spread,
        against=comparison.against,
        notes=[
            f"Test: {', '.join(sizes)}.",
            resampling_note(documents, map(len, comparison.systems.values())),
        ],
    )


def _titles(names: list[str], by: str | None) -> list[str]:
    """Corpora are named by their files. Where those differ only in their folders, the folder is the title."""
    paths = [Path(name.removesuffix(".gz")) for name in names] if by == "corpus" else []
    shorter = ([path.stem for path in paths], [path.parent.name for path in paths])
    return next((titles for titles in shorter if len(set(titles) - {""}) == len(names)), names)
