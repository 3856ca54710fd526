"""The results page, made from result files alone. Its text and layout are in templates/."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import jinja2

from pairwise_plugins.errors import CheckpointError, InputError, OptionError, PairwiseError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.entries import Options
from pairwise_plugins.experiments.report.claims import INCONCLUSIVE
from pairwise_plugins.experiments.report.figures import draw_figure
from pairwise_plugins.experiments.report.notes import override_note, verdicts_note
from pairwise_plugins.experiments.report.results import FigureResult, Results
from pairwise_plugins.experiments.report.table_kinds import difference_entry
from pairwise_plugins.experiments.report.tables import KINDS, build_table, was_run
from pairwise_plugins.support.files import atomic_text
from pairwise_plugins.support.outputs import check_outputs
from pairwise_plugins.views.escaping import markdown_text, one_line
from pairwise_plugins.views.scores import format_p
from pairwise_plugins.views.tables import Number, markdown

logger = logging.getLogger(__name__)


def write_page(
    sources: Sequence[Path], path: Path, *, split: bool = False, overwrite: bool = False
) -> list[Path]:
    """Write the page for these result files, and its figures beside it, and give the figures' paths.

    A `split` page keeps the verdicts and each run's `headline` tables, or else its first. The rest, and the
    figures, go in a folder named as the page without its suffix.
    """
    check_outputs({"output": path}, sources, overwrite=overwrite)
    runs = [Results.read(source) for source in sources]
    if len({run.name for run in runs}) < len(runs):
        raise InputError("two result files have the same name; report one again under another")
    prefix = f"{path.stem}/" if split else f"{path.stem}-"
    try:
        runs.sort(key=_precedence)
        links = {run.name: f"{prefix}{quote(run.name, safe='')}.md" for run in runs if split}
        figures = {
            f"{prefix}figure-{quote(one.key, safe='')}.png": one for run in runs for one in run.figures
        }
        for name in (*links.values(), *figures):
            check_outputs({"output": path.parent / name}, sources, overwrite=overwrite)
        images = _draw_figures(runs, figures, path.parent)
        pages = {path: _render("results", runs=runs, images=images, links=links, differs=_data_differs(runs))}
        if split:
            for run in runs:
                pages[path.parent / links[run.name]] = _render("run", run=run, overview=f"../{path.name}")
    except OptionError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, jinja2.UndefinedError) as error:
        names = ", ".join(map(str, sources))
        raise CheckpointError(f"a result file is damaged ({error!r}): {names}") from error
    for page, text in pages.items():
        with atomic_text(page) as stream:
            stream.write(text)
    return [path.parent / name for name in images]


def _precedence(run: Results) -> tuple[bool, int, str]:
    """Runs with headline tables lead, then those that judge the most claims, whatever the files' order."""
    has_headline = any(table.headline for table in run.tables)
    return not has_headline, -len({one.claim for one in run.claims if one.verdict}), run.name


def _draw_figures(runs: Sequence[Results], figures: dict[str, FigureResult], folder: Path) -> dict[str, str]:
    """Draw `figures`, given by file name, and return each one's title by that name."""
    images = {}
    try:
        for name, figure in figures.items():
            draw_figure(runs, figure, folder / name)
            images[name] = figure.title
    except PairwiseError as error:
        logger.warning("the page has no figures: %s", error)
    return images


def _data_differs(runs: Sequence[Results]) -> bool:
    """Whether any corpus has other sizes than those of the published figures."""
    return any(
        [job.train_paragraphs, run.corpora[job.corpus].test_paragraphs] != published
        for run in runs
        for job in run.jobs
        if (published := run.corpora[job.corpus].published_sizes)
    )


def _render(template: str, **values: object) -> str:
    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.add_extension("jinja2.ext.do")
    environment.filters.update(text=markdown_text, one_line=one_line, markdown=markdown, options=_options)
    environment.filters["verdict"] = lambda word: "inconclusive" if word == INCONCLUSIVE else word
    environment.globals.update(metrics=METRICS, Number=Number, format_p=format_p)
    environment.globals.update(build_table=build_table, was_run=was_run, difference=difference_entry)
    environment.globals.update(kinds=KINDS, override_note=override_note, verdicts_note=verdicts_note)
    text = environment.get_template(f"{template}.md.jinja").render(values)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def _options(options: Options) -> str:
    def text(value: object) -> str:
        if isinstance(value, dict):
            return f"({_options(value)})"
        return " + ".join(map(text, value)) if isinstance(value, list) else str(value)

    return ", ".join(f"{name.replace('_', ' ')} {text(value)}" for name, value in options.items())
