"""How good an order is. Nothing here needs torch."""

from pairwise_plugins.evaluation.evaluate_module import load_metric
from pairwise_plugins.evaluation.outside.reports import evaluate_orders
from pairwise_plugins.evaluation.report import evaluate
from pairwise_plugins.evaluation.rows import evaluate_rows

__all__ = ["evaluate", "evaluate_orders", "evaluate_rows", "load_metric"]
