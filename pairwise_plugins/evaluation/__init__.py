"""How good an order is. Nothing here needs torch."""

from pairwise_plugins.evaluation.evaluate_module import load_metric
from pairwise_plugins.evaluation.report import evaluate, evaluate_orders

__all__ = ["evaluate", "evaluate_orders", "load_metric"]
