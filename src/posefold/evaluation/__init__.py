"""Metrics, the protocols that apply them to a data set, and the report."""

from posefold.evaluation.evaluate import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
