"""Rendering the pages in `templates/`. Every value is escaped, so users' text stays text."""

from typing import Any

from pairwise_plugins.answers.display import UNSHOWABLE
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.version import __version__
from pairwise_plugins.views import wording
from pairwise_plugins.views.terminal import escape


def render_page(template: str, **values: Any) -> str:
    """A self-contained page. Besides `values`, a template can use `metrics`, `wording` and `version`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("pairwise_plugins.views")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals.update(metrics=METRICS, wording=wording, version=__version__)
    return UNSHOWABLE.sub(escape, templates.get_template(template).render(values)) + "\n"
